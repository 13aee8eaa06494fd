import type { JsonObject, JsonValue } from '../json.js';
import { withoutFields } from './fields.js';
import { findMembers } from './members.js';
import { buildValue, MAX_PROTOCOL_VALUES, readJson } from './parse.js';
import { RawJson, type RawReading, type Traits } from './raw.js';
import { stringifyJson } from './stringify.js';
import { endOfBase64 } from './tokens.js';
import { decodeUtf8 } from './utf8.js';

/** For the option `keepsRaw`. */
export function rawReading(isUtf8: RawReading['isUtf8']): RawReading {
  return { isUtf8, endOfBase64, create: (source, traits) => new RawText(source, traits) };
}

/** For text that is known to be UTF-8. */
export const ALREADY_CHECKED = rawReading(() => true);

/** A `RawJson` that holds its text. */
export class RawText extends RawJson {
  #source: string | Uint8Array;
  #hasLineBreak: boolean;
  readonly #traits: Traits;
  #json: string | undefined;
  #string: string | undefined;

  constructor(source: string | Uint8Array, traits: Traits = {}) {
    super();
    this.#source = source;
    this.#hasLineBreak = traits.hasLineBreak === true;
    this.#traits = traits;
  }

  get source(): string | Uint8Array {
    if (this.#hasLineBreak) this.#source = onOneLine(this.#source);
    this.#hasLineBreak = false;
    return this.#source;
  }

  get json(): string {
    const { source } = this;
    this.#json ??= typeof source === 'string' ? source : decodeUtf8(source);
    return this.#json;
  }

  get type(): 'object' | 'array' | 'string' | 'other' {
    const source = this.#source;
    const first = typeof source === 'string' ? source.charCodeAt(0) : source[0];
    return first === 123 ? 'object' : first === 91 ? 'array' : first === 34 ? 'string' : 'other';
  }

  get isBase64(): boolean {
    return this.#traits.isBase64 === true;
  }

  value(): JsonValue {
    if (this.type === 'string') return this.toString();
    const mayHaveBigInteger = this.#traits.hasBigInteger ?? /(^|[^\d.])\d{16}/.test(this.json);
    return buildValue(mayHaveBigInteger ? this.#source : this.json, mayHaveBigInteger) as JsonValue;
  }

  boundedValue(): unknown {
    return readJson(this.source, { maxDepth: Infinity, maxValues: MAX_PROTOCOL_VALUES });
  }

  unfold(): unknown {
    return this.type === 'object' || this.type === 'array'
      ? readJson(this.source, { maxDepth: Infinity, maxProtocolValues: MAX_PROTOCOL_VALUES, keepsRaw: ALREADY_CHECKED })
      : this.value();
  }

  field(key: string): unknown {
    const found = findMembers(this.source, [key]).members.at(-1);
    return found && new RawText(found.value).boundedValue();
  }

  onlyField(key: string): unknown {
    const { members, count } = findMembers(this.source, [key]);
    return count === 1 && members[0] ? new RawText(members[0].value) : undefined;
  }

  without(keys: string[]): JsonObject | undefined {
    const { members, bytes } = findMembers(this.source, keys);
    if (members.length === 0) return /^\{\s*\}$/.test(this.json) ? undefined : asObject(this);
    // Each run of members that stay lies between two that go, less the commas beside those.
    const starts = [1, ...members.map(({ end }) => end)];
    const runs = starts.map((start, index) => decodeUtf8(bytes.subarray(start, members[index]?.start ?? -1)).trim());
    const inner = runs
      .map((run) => run.slice(run.startsWith(',') ? 1 : 0, run.endsWith(',') ? -1 : undefined))
      .filter(Boolean);
    return inner.length > 0 ? asObject(new RawText(`{${inner.join()}}`)) : undefined;
  }

  merge(earlier: object, added: object): JsonObject {
    const keys =
      added instanceof RawJson
        ? findMembers(added.source, undefined).members.map(({ key }) => key)
        : Object.keys(added);
    const inners = [withoutFields(earlier, keys) ?? {}, added].map((part) => stringifyJson(part).slice(1, -1).trim());
    return asObject(new RawText(`{${inners.filter(Boolean).join(',')}}`));
  }

  toJSON(): JsonValue {
    return this.value();
  }

  override toString(): string {
    if (this.type !== 'string') return this.json;
    this.#string ??= this.json.includes('\\') ? (JSON.parse(this.json) as string) : this.json.slice(1, -1);
    return this.#string;
  }

  override valueOf(): string {
    return this.toString();
  }

  get length(): number {
    return this.toString().length;
  }
}

// The methods of a string work on anything that has `toString`.
Object.setPrototypeOf(RawJson.prototype, String.prototype);

/** Valid JSON can have a line break only as white space. */
function onOneLine(source: string | Uint8Array): string | Uint8Array {
  if (typeof source === 'string') return source.replace(/[\r\n]\s*/g, '');
  const copy = new Uint8Array(source);
  for (let at = 0; at < copy.length; at++) if ((copy[at] as number) < 32) copy[at] = 32;
  return copy;
}

function asObject(raw: RawJson): JsonObject {
  return raw as unknown as JsonObject;
}
