import type { JsonValue } from '../json.js';
import { readJson } from './parse.js';
import { decodeUtf8 } from './utf8.js';

/** What was noticed while it was checked. */
interface Traits {
  hasLineBreak?: boolean;
  hasBigInteger?: boolean;
  /** It is a string of standard, padded base64. */
  isBase64?: boolean;
}

/**
 * A user's value as it was written: valid JSON, on one line. Inside a server, one may stand in any `data` or
 * `metadata`, in a field that A2A does not define, and in a long `text` or `raw`. Users' own code never sees one.
 * `fields.ts` looks into one that is an object. One that is a string can be used as that string.
 */
export class RawJson {
  #source: string | Uint8Array;
  #hasLineBreak: boolean;
  readonly #traits: Traits;
  #json: string | undefined;
  #string: string | undefined;

  constructor(source: string | Uint8Array, traits: Traits = {}) {
    this.#source = source;
    this.#hasLineBreak = traits.hasLineBreak === true;
    this.#traits = traits;
  }

  /** Its JSON, as bytes if it is large and came as bytes. */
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

  /** A fresh copy of the value. */
  value(): JsonValue {
    if (this.type === 'string') return this.toString();
    const mayHaveBigInteger = this.#traits.hasBigInteger ?? /(^|[^\d.])\d{16}/.test(this.json);
    if (!mayHaveBigInteger) return JSON.parse(this.json);
    return readJson(this.#source, { maxDepth: Infinity, buildsAll: true }) as JsonValue;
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

/** Valid JSON can have a line break only as white space. */
function onOneLine(source: string | Uint8Array): string | Uint8Array {
  if (typeof source === 'string') return source.replace(/[\r\n]\s*/g, '');
  const copy = new Uint8Array(source);
  for (let at = 0; at < copy.length; at++) if ((copy[at] as number) < 32) copy[at] = 32;
  return copy;
}

/** Roughly how long a text or a payload is, with no need to decode it. */
export function sizeOf(value: unknown): number | undefined {
  return value instanceof RawJson ? value.source.length : typeof value === 'string' ? value.length : undefined;
}
