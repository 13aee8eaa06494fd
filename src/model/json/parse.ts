import { hasCode } from '../errors.js';
import { limitsFrom } from '../limits.js';
import { RawJson } from './raw.js';
import type { ReadOptions } from './reader.js';
import { JsonReader } from './reader.js';
import { decodeUtf8, encodeUtf8, withoutByteOrderMark } from './utf8.js';

/** The most values that a message may have outside its payloads. */
export const MAX_PROTOCOL_VALUES = 1_000_000;

/**
 * `JSON.parse`, except that integers beyond 2^53 become bigints and nesting is bounded.
 * Errors give a position but never quote the text, which may be someone's message.
 */
export function parseJson(source: string | Uint8Array, maxDepth = limitsFrom().maxDepth): unknown {
  return readJson(source, { maxDepth });
}

/** Called with the number of a text's values that take memory, and the number inside its payloads. */
export type OnValues = (values: number, inPayloads: number) => void;

export function readJson(source: string | Uint8Array, options: ReadOptions, onValues?: OnValues): unknown {
  const bytes = typeof source === 'string' ? encodeUtf8(source) : withoutByteOrderMark(source);
  try {
    const reader = new JsonReader(bytes, options);
    const value = reader.read();
    onValues?.(reader.builtValues, reader.scanned);
    return value;
  } catch (error) {
    // Text in another encoding is better called that than bad grammar.
    if (hasCode(error, 'PARSE_ERROR')) decodeUtf8(bytes);
    throw error;
  }
}

export function parseIfJson(body: string | Uint8Array | undefined): unknown {
  try {
    return body && readJson(body, limitsFrom());
  } catch {
    return undefined;
  }
}

/** Enough of a body, as text, to tell what kind it is. */
export function startOf(body: Uint8Array): string {
  return new TextDecoder().decode(body.subarray(0, 64));
}

/** A value that was left raw and turns out to be the protocol's, read as such. Any other value as it is. */
export function unfold(json: unknown): unknown {
  return json instanceof RawJson ? json.unfold() : json;
}

/** The value of JSON that has been checked. */
export function buildValue(source: string | Uint8Array, hasBigInteger: boolean): unknown {
  if (hasBigInteger) return readJson(source, { maxDepth: Infinity, buildsAll: true });
  return JSON.parse(typeof source === 'string' ? source : decodeUtf8(source));
}
