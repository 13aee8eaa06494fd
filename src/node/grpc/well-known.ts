/// <reference lib="es2024.string" />
import type { Reader, Writer } from 'protobufjs/minimal.js';
import { A2aError, hasCode } from '../../model/errors.js';
import { readJson } from '../../model/json/parse.js';
import { RawJson } from '../../model/json/raw.js';
import { isRounded } from '../../model/json/rounding.js';
import type { Loss } from '../../model/loss.js';
import type { ValueCounter } from './values.js';

// Protobuf's scalars, maps and well-known types, each between its bytes and its JSON form.

export interface ProtoContext {
  /** How much deeper users' data may nest. */
  depthLeft: number;
  onLoss?: ((loss: Loss) => void) | undefined;
  /** Counts the values that are built. Default: there is no limit. */
  values?: ValueCounter | undefined;
}

export interface ProtoType {
  wireType: number;
  /** It is written inside a length. `read` is then given where it ends. */
  isMessage?: true;
  write(json: unknown, writer: Writer, context: ProtoContext): void;
  read(reader: Reader, end: number, context: ProtoContext): unknown;
}

const [VARINT, FIXED_64] = [0, 1];
export const LENGTH_DELIMITED = 2;

export function tagOf(number: number, { wireType }: Pick<ProtoType, 'wireType'>): number {
  return (number << 3) | wireType;
}

export function writeField(tag: number, type: ProtoType, given: unknown, writer: Writer, context: ProtoContext): void {
  const json = typeof given === 'object' && given !== null ? jsonOf(given, context) : given;
  writer.uint32(tag);
  if (type.isMessage) writer.fork();
  type.write(json, writer, context);
  if (type.isMessage) writer.ldelim();
}

/** Protobuf's numbers are doubles, so a decimal with more digits than that is rounded. */
function jsonOf(raw: { toJSON?: unknown }, { onLoss, values }: ProtoContext): unknown {
  if (!(raw instanceof RawJson) || raw.type === 'string') return typeof raw.toJSON === 'function' ? raw.toJSON() : raw;
  const onLongDecimal = (literal: string) => isRounded(literal) && onLoss?.('long-decimal');
  try {
    return readJson(raw.source, { maxDepth: Infinity, maxValues: values?.left, onLongDecimal }, (count) =>
      values?.add(count),
    );
  } catch (error) {
    // The reader's error would name what was left of the limit.
    throw values && hasCode(error, 'TOO_LARGE') ? values.tooMany() : error;
  }
}

export function readField(type: ProtoType, reader: Reader, context: ProtoContext): unknown {
  return type.read(reader, type.isMessage ? reader.uint32() + reader.pos : 0, context);
}

/** Offers each field's tag to `take`, and skips the fields that it declines. */
export function readFields(reader: Reader, end: number, take: (tag: number) => boolean): void {
  while (reader.pos < end) {
    const tag = reader.uint32();
    if (!take(tag)) reader.skipType(tag & 7);
  }
  if (reader.pos !== end) throw new RangeError('A field runs past its message');
}

const string: ProtoType = {
  wireType: LENGTH_DELIMITED,
  // UTF-8 cannot hold half of a surrogate pair, and most readers refuse a whole message that has one.
  write(json: string, writer, { onLoss }) {
    const isBroken = typeof json === 'string' && !json.isWellFormed();
    if (isBroken) onLoss?.('lone-surrogate');
    writer.string(isBroken ? json.toWellFormed() : json);
  },
  read: (reader) => reader.string(),
};
const bool: ProtoType = {
  wireType: VARINT,
  write: (json: boolean, writer) => writer.bool(json),
  read: (reader) => reader.bool(),
};
const int32: ProtoType = {
  wireType: VARINT,
  write: (json: number, writer) => writer.int32(json),
  read: (reader) => reader.int32(),
};
const int64: ProtoType = {
  wireType: VARINT,
  write: (json: number, writer) => writer.int64(json),
  read: (reader) => Number(String(reader.int64())),
};

const bytes: ProtoType = {
  wireType: LENGTH_DELIMITED,
  write: (json: string, writer) => writer.bytes(Buffer.from(json, 'base64')),
  read: (reader) => (reader.bytes() as Buffer).toString('base64'),
};

const double: ProtoType = {
  wireType: FIXED_64,
  write(json: number | bigint, writer, { onLoss }) {
    if (typeof json === 'bigint') onLoss?.('big-integer');
    writer.double(Number(json));
  },
  read(reader) {
    const number = reader.double();
    if (!Number.isFinite(number))
      throw new A2aError('INVALID_REQUEST', 'A number in the message is not finite, so JSON cannot hold it');
    return number;
  },
};

export function enumType(names: readonly string[]): ProtoType {
  return {
    wireType: VARINT,
    write: (json: string, writer) => writer.int32(Math.max(names.indexOf(json), 0)),
    read(reader) {
      const number = reader.int32();
      return names[number] ?? number;
    },
  };
}

/** A message of two fields, as a pair. `fallback` makes the pair for one with neither. */
function pairType(
  first: ProtoType,
  second: ProtoType,
  fallback: (context: ProtoContext, reader: Reader) => [unknown, unknown],
): ProtoType {
  const tags = [tagOf(1, first), tagOf(2, second)] as const;
  return {
    wireType: LENGTH_DELIMITED,
    isMessage: true,
    write([one, other]: [unknown, unknown], writer, context) {
      writeField(tags[0], first, one, writer, context);
      writeField(tags[1], second, other, writer, context);
    },
    read(reader, end, context) {
      const pair = fallback(context, reader);
      readFields(reader, end, (tag) => {
        const index = tags.indexOf(tag);
        if (index !== -1) pair[index] = readField(index === 0 ? first : second, reader, context);
        return index !== -1;
      });
      return pair;
    },
  };
}

export function mapEntryType(value: ProtoType): ProtoType {
  return pairType(string, value, (context, reader) => [
    '',
    value.isMessage ? value.read(reader, reader.pos, context) : '',
  ]);
}

/** A message whose one field is repeated, as an array. It counts as a level of nesting. */
function listType(item: () => ProtoType): ProtoType {
  const tag = tagOf(1, { wireType: LENGTH_DELIMITED });
  return {
    wireType: LENGTH_DELIMITED,
    isMessage: true,
    write(json: unknown[], writer, context) {
      for (const each of json) writeField(tag, item(), each, writer, context);
    },
    read(reader, end, context) {
      if (context.depthLeft-- === 0) throw new A2aError('INVALID_REQUEST', 'Nesting in the message is past the limit');
      const items: unknown[] = [];
      readFields(reader, end, (found) => {
        if (found !== tag) return false;
        context.values?.add(1);
        items.push(readField(item(), reader, context));
        return true;
      });
      context.depthLeft++;
      return items;
    },
  };
}

/** `type` with its JSON in another form. */
function withJsonForm<From, To>(type: ProtoType, toJson: (read: From) => To, fromJson: (json: To) => From): ProtoType {
  return {
    ...type,
    write: (json: To, writer, context) => type.write(fromJson(json), writer, context),
    read: (reader, end, context) => toJson(type.read(reader, end, context) as From),
  };
}

const Struct = withJsonForm<[string, unknown][], object>(
  listType(() => structEntry),
  Object.fromEntries,
  (json) => Object.entries(json).filter(([, value]) => value !== undefined),
);

/** In the order of their field numbers in `Value`. */
const VALUE_KINDS = [
  withJsonForm(
    int32,
    () => null,
    () => 0,
  ),
  double,
  string,
  bool,
  Struct,
  listType(() => Value),
] as const;

const Value: ProtoType = {
  wireType: LENGTH_DELIMITED,
  isMessage: true,
  write(json: unknown, writer, context) {
    const type = typeof json;
    const index =
      json == null
        ? 0
        : type === 'number' || type === 'bigint'
          ? 1
          : type === 'string'
            ? 2
            : type === 'boolean'
              ? 3
              : Array.isArray(json)
                ? 5
                : 4;
    writeField(tagOf(index + 1, VALUE_KINDS[index]), VALUE_KINDS[index], json, writer, context);
  },
  read(reader, end, context) {
    let json: unknown = null;
    readFields(reader, end, (tag) => {
      const kind = VALUE_KINDS[(tag >>> 3) - 1];
      if (kind?.wireType !== (tag & 7)) return false;
      json = readField(kind, reader, context);
      return true;
    });
    return json;
  },
};

const structEntry = mapEntryType(Value);

const Timestamp = withJsonForm<[seconds: number, nanos: number], string>(
  pairType(int64, int32, () => [0, 0]),
  ([seconds, nanos]) => {
    const fraction = String(nanos)
      .padStart(9, '0')
      .replace(/(000){1,2}$/, '');
    return `${new Date(seconds * 1000).toISOString().slice(0, -4)}${fraction}Z`;
  },
  (json) => [Date.parse(`${json.slice(0, 19)}Z`) / 1000, Number(json.slice(20, -1).padEnd(9, '0'))],
);

export const WELL_KNOWN = { string, bool, int32, bytes, Struct, Value, Timestamp };
