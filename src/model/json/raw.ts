import type { JsonValue } from '../json.js';
import { parseJson } from './parse.js';
import type { Span } from './scanner.js';
import { decodeUtf8 } from './utf8.js';

/**
 * A user's value as it was written: valid JSON, on one line. Inside a server, one may stand in any `data` or
 * `metadata`, in a field that A2A does not define, and in a long `text` or `raw`. Users' own code never sees one.
 * `fields.ts` looks into one that is an object. One that is a string can be used as that string.
 */
export class RawJson {
  readonly #source: string | Uint8Array;
  readonly #traits: Partial<Span>;
  #json: string | undefined;
  #string: string | undefined;

  constructor(source: string | Uint8Array, traits: Partial<Span> = {}) {
    // Valid JSON can have a line break only as white space.
    this.#source = !traits.hasLineBreak
      ? source
      : typeof source === 'string'
        ? source.replace(/[\r\n]\s*/g, '')
        : source.map((byte) => (byte === 10 || byte === 13 ? 32 : byte));
    this.#traits = traits;
  }

  /** Its JSON, as bytes if it is large and came as bytes. */
  get source(): string | Uint8Array {
    return this.#source;
  }

  get json(): string {
    this.#json ??= typeof this.#source === 'string' ? this.#source : decodeUtf8(this.#source);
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

  /** A fresh copy of the value. */
  value(): JsonValue {
    if (this.type === 'string') return this.toString();
    const { json } = this;
    if (this.#traits.hasBigInteger === false) return JSON.parse(json);
    if (this.type !== 'other') return parseJson(this.#source, Infinity) as JsonValue;
    return /^-?\d+$/.test(json) && !Number.isSafeInteger(Number(json)) ? BigInt(json) : JSON.parse(json);
  }

  toJSON(): JsonValue {
    return this.value();
  }

  toString(): string {
    if (this.type !== 'string') return this.json;
    this.#string ??= this.json.includes('\\') ? (JSON.parse(this.json) as string) : this.json.slice(1, -1);
    return this.#string;
  }

  valueOf(): string {
    return this.toString();
  }

  get length(): number {
    return this.toString().length;
  }
}

// The methods of a string work on anything that has `toString`.
Object.setPrototypeOf(RawJson.prototype, String.prototype);

/** Roughly how long a text or a payload is, with no need to decode it. */
export function sizeOf(value: unknown): number | undefined {
  return value instanceof RawJson ? value.source.length : typeof value === 'string' ? value.length : undefined;
}
