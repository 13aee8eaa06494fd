import { A2aError } from '../errors.js';
import type { Fields } from '../json.js';
import { tooManyValues } from '../limits.js';
import type { Key } from './keys.js';
import { keyAt } from './keys.js';
import { buildValue } from './parse.js';
import type { RawReading } from './raw.js';
import type { ScanOptions } from './scanner.js';
import { Scanner } from './scanner.js';
import { endOfLiteral, invalidAt, isDigit } from './tokens.js';
import { decodeUtf8, notUtf8 } from './utf8.js';

export interface ReadOptions extends ScanOptions {
  /** The most values to build outside payloads. */
  maxProtocolValues?: number;
  /** The most values in all. Set it wherever payloads are built, now or later. */
  maxValues?: number;
  /** Leaves as `RawJson` all that is not the protocol's, and long strings. */
  keepsRaw?: RawReading;
  /** The only fields that may be left raw. Default: any, for a reader to unfold. */
  rawFields?: ReadonlySet<string | undefined>;
  /** Leaves nothing to `JSON.parse`, which would round a big integer. */
  buildsAll?: boolean;
}

/** From this many bytes on, a string is a payload. */
export const LONG_STRING = 1024;
/** From this size on, a payload is not decoded until someone needs its text. */
const LARGE_BYTES = 16_384;
/** How much is decoded at a time for the strings in it. */
const WINDOW_BYTES = 2048;
/** No object of the protocol has nearly so many. */
const MAX_KEYS = 1000;

/** Builds the protocol's objects from JSON's bytes. Each payload is only checked, and then left raw or parsed natively. */
export class JsonReader extends Scanner {
  declare readonly options: ReadOptions;
  /** Where the last value ended. */
  #at = 0;
  #values = 0;
  /** The text of the bytes from `#windowStart` to `#windowEnd`, if they are all ASCII. */
  #window: string | undefined;
  #windowStart = 0;
  #windowEnd = 0;

  /** How many values have been built, or will be. */
  get builtValues(): number {
    return this.#values + (this.options.maxValues === undefined ? 0 : this.scanned);
  }

  read(): unknown {
    const value = this.#value(this.endOfSpace(0), 0, undefined);
    const end = this.endOfSpace(this.#at);
    if (end < this.bytes.length) throw invalidAt(end);
    const { maxValues = Infinity } = this.options;
    if (this.builtValues > maxValues) throw tooManyValues(maxValues);
    return value;
  }

  /** The string that has just been scanned. */
  stringAt(start: number, end: number): string {
    return this.escape > start ? JSON.parse(this.#text(start, end)) : this.#text(start + 1, end - 1);
  }

  /** `key` is absent for a list's item. */
  #value(start: number, depth: number, key: Key | undefined): unknown {
    const { maxValues = Infinity, maxProtocolValues = maxValues, buildsAll } = this.options;
    if (++this.#values > maxProtocolValues) throw tooManyValues(maxProtocolValues);
    const byte = this.bytes[start] as number;
    if (byte === 34) return this.#string(start, key);
    if (byte === 123 || byte === 91) {
      if (key && key.kind !== 'structure' && !buildsAll)
        return this.#payload(start, this.endOfValue(start, depth), key);
      this.requireDepth(depth + 1);
      return byte === 123 ? this.#object(start, depth + 1, key) : this.#array(start, depth + 1);
    }
    if (byte <= 57) return this.#number(start, key);
    this.#at = endOfLiteral(this.bytes, start);
    return byte === 110 ? null : byte === 116;
  }

  #object(start: number, depth: number, ownKey: Key | undefined): unknown {
    const { bytes } = this;
    const object: Fields = {};
    let at = this.endOfSpace(start + 1);
    for (let keys = 1; keys > 1 || bytes[at] !== 125; keys++) {
      // JavaScript would put a key like "1" first. An object with one, or with very many, is likely a user's.
      if ((keys > MAX_KEYS || isDigit(bytes[at + 1] as number)) && this.options.keepsRaw) {
        if (depth > 1) return this.#payload(start, this.endOfValue(at, depth - 1, 125), ownKey);
        if (keys > MAX_KEYS) throw new A2aError('TOO_LARGE', `An object is past the limit of ${MAX_KEYS} fields`);
      }
      const keyEnd = this.endOfString(at);
      const key = keyAt(this.view, at, keyEnd, this);
      const value = this.#value(this.endOfColon(keyEnd), depth, key);
      if (key.name !== '__proto__') object[key.name] = value;
      else Object.defineProperty(object, key.name, { value, enumerable: true, writable: true, configurable: true });
      at = this.endOfSpace(this.#at);
      if (bytes[at] === 125) break;
      at = this.#endOfComma(at);
    }
    this.#at = at + 1;
    return object;
  }

  #array(start: number, depth: number): unknown[] {
    const { bytes } = this;
    const items: unknown[] = [];
    let at = this.endOfSpace(start + 1);
    while (items.length > 0 || bytes[at] !== 93) {
      items.push(this.#value(at, depth, undefined));
      at = this.endOfSpace(this.#at);
      if (bytes[at] === 93) break;
      at = this.#endOfComma(at);
    }
    this.#at = at + 1;
    return items;
  }

  #endOfComma(at: number): number {
    if (this.bytes[at] !== 44) throw invalidAt(at);
    return this.endOfSpace(at + 1);
  }

  #string(start: number, key: Key | undefined): unknown {
    const { keepsRaw } = this.options;
    const checked = keepsRaw && key?.kind === 'file' ? keepsRaw.endOfBase64(this.view, start + 1) : start + 1;
    const end = this.endOfString(start, checked);
    if (keepsRaw && (end - start >= LONG_STRING || (this.oddEscape > start && key?.kind !== 'word')))
      return this.#payload(start, end, key, end === checked + 1);
    this.#at = end;
    return this.stringAt(start, end);
  }

  #number(start: number, key: Key | undefined): unknown {
    this.#at = this.endOfNumber(start);
    const literal = this.#text(start, this.#at);
    const value = this.bigInteger === start ? BigInt(literal) : Number(literal);
    return this.options.keepsRaw && String(value) !== literal ? this.#payload(start, this.#at, key) : value;
  }

  #payload(start: number, end: number, key: Key | undefined, isBase64 = false): unknown {
    const { keepsRaw, rawFields, maxValues = Infinity } = this.options;
    if (this.#values + this.scanned > maxValues) throw tooManyValues(maxValues);
    const bytes = end - start >= LARGE_BYTES ? this.bytes.subarray(start, end) : undefined;
    if (bytes && !isBase64 && keepsRaw?.isUtf8(bytes) === false) throw notUtf8();
    const source = bytes ?? this.#text(start, end);
    const hasBigInteger = this.bigInteger >= start;
    this.#at = end;
    if (!keepsRaw) return buildValue(source, hasBigInteger);
    const raw = keepsRaw.create(source, { hasLineBreak: this.lineBreak > start, hasBigInteger, isBase64 });
    return rawFields?.has(key?.name) !== false ? raw : raw.value();
  }

  /** Decoding costs as much for a word as for a page, so where the bytes are ASCII a string is cut from a page. */
  #text(start: number, end: number): string {
    const { bytes } = this;
    if (start >= this.#windowEnd && end - start < WINDOW_BYTES) {
      let windowEnd = Math.min(start + WINDOW_BYTES, bytes.length);
      while (windowEnd < bytes.length && (bytes[windowEnd] as number) >> 6 === 2) windowEnd++;
      const text = decodeUtf8(bytes.subarray(start, windowEnd));
      this.#window = text.length === windowEnd - start ? text : undefined;
      this.#windowStart = start;
      this.#windowEnd = windowEnd;
    }
    const isInWindow = start >= this.#windowStart && end <= this.#windowEnd;
    return (
      (isInWindow && this.#window?.slice(start - this.#windowStart, end - this.#windowStart)) ||
      decodeUtf8(bytes.subarray(start, end))
    );
  }
}
