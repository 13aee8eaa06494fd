import protobuf from 'protobufjs/minimal.js';
import { A2aError } from '../../model/errors.js';
import type { Fields } from '../../model/json.js';
import type { Loss } from '../../model/loss.js';
import { type ProtoSchema, parseFieldType } from '../../wire/protobuf.js';
import { joinSplitPairs } from './surrogates.js';
import type { ValueCounter } from './values.js';
import {
  enumType,
  LENGTH_DELIMITED,
  mapEntryType,
  type ProtoType,
  readField,
  readFields,
  tagOf,
  WELL_KNOWN,
  writeField,
} from './well-known.js';

const MAX_SPARE_BYTES = 64 * 1024;

/** What to write for a map or a list. */
type ItemsOf = (value: unknown) => unknown[];

/** Protobuf bytes to their JSON form and back, in one pass, for the messages of one schema. */
export class ProtoJson {
  readonly #types = new Map<string, ProtoType>(Object.entries(WELL_KNOWN));
  /** A new writer copies its buffer several times as it grows. One that failed, or grew large, is not kept. */
  #spareWriter: protobuf.Writer | undefined;

  constructor(private readonly schema: ProtoSchema) {}

  /** The bytes begin after `headroom` others, which the caller must fill. */
  encode(message: string, json: unknown, onLoss?: (loss: Loss) => void, headroom = 0, values?: ValueCounter): Buffer {
    const writer = this.#spareWriter ?? protobuf.Writer.create();
    this.#spareWriter = undefined;
    this.#typeOf(message).write(json === undefined ? {} : json, writer, { onLoss, depthLeft: 0, values });
    const bytes = Buffer.allocUnsafe(headroom + writer.pos);
    writer.finishInto(bytes, headroom);
    if (bytes.length <= MAX_SPARE_BYTES) this.#spareWriter = writer.reset();
    return bytes;
  }

  decode(message: string, bytes: Uint8Array, maxDepth: number, values?: ValueCounter): Fields {
    try {
      return this.#typeOf(message).read(protobuf.Reader.create(bytes), bytes.length, {
        onLoss: undefined,
        depthLeft: maxDepth,
        values,
      }) as Fields;
    } catch (error) {
      throw error instanceof A2aError ? error : new A2aError('PARSE_ERROR', 'The message is not valid protobuf');
    }
  }

  #typeOf(name: string): ProtoType {
    const names = this.schema.enums[name];
    const type = this.#types.get(name) ?? (names ? enumType(names) : this.#messageType(name));
    this.#types.set(name, type);
    return type;
  }

  #messageType(name: string): ProtoType {
    const declared = this.schema.messages[name];
    if (!declared) throw new TypeError(`No protobuf type ${name}`);
    const fields = Object.entries(declared).map(([key, [number, spec]]) => {
      const { name: typeName, isMap, isList, keepsDefault } = parseFieldType(spec);
      const type = isMap ? mapEntryType(this.#typeOf(typeName)) : this.#typeOf(typeName);
      const itemsOf = (isMap ? Object.entries : typeName === 'Part' ? joinSplitPairs : undefined) as
        | ItemsOf
        | undefined;
      return { key, type, tag: tagOf(number, type), isMap, isList, keepsDefault, itemsOf };
    });
    const byTag = new Map(fields.map((field) => [field.tag, field]));

    return {
      wireType: LENGTH_DELIMITED,
      isMessage: true,
      write(json: Fields, writer, context) {
        for (const { key, type, tag, isMap, isList, keepsDefault, itemsOf } of fields) {
          const value = json[key];
          if (value === undefined) continue;
          if (isMap || isList)
            for (const item of itemsOf ? itemsOf(value) : (value as unknown[]))
              writeField(tag, type, item, writer, context);
          else if (value || keepsDefault || type.isMessage) writeField(tag, type, value, writer, context);
        }
      },
      read(reader, end, context) {
        const json: Fields = {};
        readFields(reader, end, (tag) => {
          const field = byTag.get(tag);
          if (!field) return false;
          context.values?.add(1);
          const value = readField(field.type, reader, context);
          if (field.isList || field.isMap) {
            json[field.key] ??= [];
            (json[field.key] as unknown[]).push(value);
          } else {
            json[field.key] = value;
          }
          return true;
        });
        for (const { key, isMap } of fields)
          if (isMap && json[key]) json[key] = Object.fromEntries(json[key] as [string, unknown][]);
        return json;
      },
    };
  }
}
