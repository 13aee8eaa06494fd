import type { JsonObject, JsonValue } from '../json.js';

/** What was noticed while it was checked. */
export interface Traits {
  hasLineBreak?: boolean;
  hasBigInteger?: boolean;
  /** It is a string of standard, padded base64. */
  isBase64?: boolean;
}

/** How a reader leaves payloads raw. `rawReading` makes it. */
export interface RawReading {
  /** What is large stays as bytes, so it is checked by this. */
  isUtf8(bytes: Uint8Array): boolean;
  endOfBase64(view: DataView, start: number): number;
  create(source: string | Uint8Array, traits: Traits): RawJson;
}

/**
 * A user's value as it was written: valid JSON, on one line. Inside a server, one may stand in any `data` or
 * `metadata`, in a field that A2A does not define, and in a long `text` or `raw`. Users' own code never sees one.
 * `fields.ts` looks into one that is an object. One that is a string can be used as that string.
 * `RawText` is its one implementation, which a client never loads.
 */
export abstract class RawJson {
  /** Its JSON, as bytes if it is large and came as bytes. */
  abstract readonly source: string | Uint8Array;
  abstract readonly json: string;
  abstract readonly type: 'object' | 'array' | 'string' | 'other';
  /** It is a string of standard, padded base64. */
  abstract readonly isBase64: boolean;
  abstract readonly length: number;
  /** A fresh copy of the value. */
  abstract value(): JsonValue;
  /** Like `value`, but it throws if there is too much to build. */
  abstract boundedValue(): unknown;
  /** The value, read as the protocol's own. */
  abstract unfold(): unknown;
  abstract field(key: string): unknown;
  abstract onlyField(key: string): unknown;
  abstract without(keys: string[]): JsonObject | undefined;
  /** As `{ ...earlier, ...added }`, of which it is one. */
  abstract merge(earlier: object, added: object): JsonObject;
}

/** Roughly how long a text or a payload is, with no need to decode it. */
export function sizeOf(value: unknown): number | undefined {
  return value instanceof RawJson ? value.source.length : typeof value === 'string' ? value.length : undefined;
}
