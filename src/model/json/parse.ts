import { limitsFrom } from '../limits.js';
import { RawJson } from './raw.js';
import type { ScanOptions, Span } from './scanner.js';
import { scan } from './scanner.js';
import { decodeUtf8, encodeUtf8, notUtf8, withoutByteOrderMark } from './utf8.js';

export interface ReadOptions extends ScanOptions {
  /**
   * Reads only the protocol's fields, and leaves the rest as `RawJson`. What is large then stays as bytes, which this
   * function must find to be UTF-8.
   */
  keepsRaw?(bytes: Uint8Array): boolean;
  /** The only fields that may be left so. Default: any, for a reader to unfold. */
  rawFields?: ReadonlySet<string | number>;
}

/** From this size on, a span is not decoded until someone needs its text. */
const LARGE_BYTES = 16_384;

/**
 * `JSON.parse`, except that integers beyond 2^53 become bigints and nesting is bounded.
 * Errors give a position but never quote the text, which may be someone's message.
 */
export function parseJson(source: string | Uint8Array, maxDepth = limitsFrom().maxDepth): unknown {
  return readJson(source, { maxDepth });
}

/** The scanner lifts some values out, `JSON.parse` builds what is left, and they are put back in their places. */
export function readJson(source: string | Uint8Array, options: ReadOptions): unknown {
  const bytes = typeof source === 'string' ? encodeUtf8(source) : withoutByteOrderMark(source);
  const { keepsRaw, rawFields } = options;
  let spans: Span[];
  try {
    spans = scan(bytes, options, keepsRaw !== undefined);
  } catch (error) {
    // Text in another encoding is better called that than bad grammar.
    if ((error as { code?: string }).code === 'PARSE_ERROR') decodeUtf8(bytes);
    throw error;
  }
  const isSmall = spans.every(({ start, end }) => end - start < LARGE_BYTES);
  const whole = typeof source === 'string' ? source : isSmall ? decodeUtf8(bytes) : undefined;
  if (spans.length === 0) return JSON.parse(whole as string);

  const isAscii = whole?.length === bytes.length;
  const textOf = (start: number, end: number) =>
    isAscii ? whole.slice(start, end) : decodeUtf8(bytes.subarray(start, end));
  let rest = '';
  let copied = 0;
  const lifted = spans.map((span, index) => {
    const { start, end } = span;
    rest += `${textOf(copied, start)}"\\u0000${index}"`;
    copied = end;
    const large = end - start >= LARGE_BYTES ? bytes.subarray(start, end) : undefined;
    if (large && keepsRaw && whole === undefined && !span.isBase64 && !keepsRaw(large)) throw notUtf8();
    return new RawJson(large ?? textOf(start, end), span);
  });

  function putBack(value: unknown, key: string | number): unknown {
    if (typeof value === 'string' && value.charCodeAt(0) === 0) {
      const raw = lifted[Number(value.slice(1))] as RawJson;
      return keepsRaw && rawFields?.has(key) !== false ? raw : raw.value();
    }
    if (typeof value !== 'object' || value === null) return value;
    const holder = value as Record<string | number, unknown>;
    for (const name of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      const item = putBack(holder[name], name);
      if (item !== holder[name]) holder[name] = item;
    }
    return value;
  }
  return putBack(JSON.parse(rest + textOf(copied, bytes.length)), '');
}

export function parseIfJson(body: string | Uint8Array | undefined): unknown {
  try {
    return body && parseJson(body);
  } catch {
    return undefined;
  }
}

/** Enough of a body, as text, to tell what kind it is. */
export function startOf(body: Uint8Array): string {
  return new TextDecoder().decode(body.subarray(0, 64));
}

/** The most values that a message may have outside its payloads. */
export const MAX_PROTOCOL_VALUES = 1_000_000;

/** For JSON that has been checked already, by us or for its sender. */
const TRUSTED: ReadOptions = { maxDepth: Infinity, keepsRaw: () => true };

const MODEL_READING: ReadOptions = { ...TRUSTED, rawFields: new Set(['data', 'metadata', 'text', 'raw']) };

/** Reads the model's own JSON, as a store has kept it, with no need of a reader. */
export function parseStored(json: string): unknown {
  return readJson(json, MODEL_READING);
}

/** A value that was lifted out and turns out to be the protocol's, read as such. Any other value as it is. */
export function unfold(json: unknown): unknown {
  if (!(json instanceof RawJson)) return json;
  return json.type === 'object' || json.type === 'array'
    ? readJson(json.source, { ...TRUSTED, maxValues: MAX_PROTOCOL_VALUES })
    : json.value();
}
