import { RawJson } from './raw.js';

/** Text, whole or in pieces that need not be joined before they are sent. Bytes are UTF-8. */
export type TextBody = string | (string | Uint8Array)[];

/** From this length on, a value is not copied into the text around it. */
const LONG_PIECE = 16_384;

/** `JSON.stringify`, except that it writes bigints. A large number that is not one is written with an exponent. */
export function stringifyJson(value: unknown, indent?: number): string {
  const json = write(value, undefined) as string;
  return indent ? indented(json, ' '.repeat(indent)) : json;
}

/** The same text, with what is long left as it is. */
export function stringifyInPieces(value: unknown): TextBody {
  const long: RawJson[] = [];
  const json = write(value, long) as string;
  if (long.length === 0) return json;
  return json.split(GAP).flatMap((text, index) => (long[index] ? [text, long[index].source] : text));
}

/** Holds the place of a long value. JSON text cannot have it. */
const GAP = '\0';
const NEEDS_ESCAPE = /[^ !#-[\]-\ud7ff\ue000-\uffff]/;

/** Long values go to `long`, if that is given. For the protocol's small objects, this is faster than the native writer. */
function write(value: unknown, long: RawJson[] | undefined): string | undefined {
  if (typeof value === 'string') {
    const json = NEEDS_ESCAPE.test(value) ? JSON.stringify(value) : `"${value}"`;
    return long && json.length >= LONG_PIECE ? write(new RawJson(json), long) : json;
  }
  if (typeof value === 'bigint' || typeof value === 'boolean') return String(value);
  // With all its digits, a double would be read back as a bigint.
  if (isBigDouble(value)) return value.toExponential();
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) {
    let json = '';
    for (const item of value) json += (json ? ',' : '[') + (write(item, long) ?? 'null');
    return json ? `${json}]` : '[]';
  }
  if (value instanceof RawJson) return long && value.source.length >= LONG_PIECE && long.push(value) ? GAP : value.json;
  const { toJSON } = value as { toJSON?: unknown };
  return typeof toJSON === 'function'
    ? write(toJSON.call(value), long)
    : writeFields(value as Record<string, unknown>, long);
}

function writeFields(fields: Record<string, unknown>, long: RawJson[] | undefined): string {
  let json = '';
  for (const key in fields) {
    const value = fields[key];
    if (value === undefined || !isOwn.call(fields, key)) continue;
    const { first, later, isPayload } = labels.get(key) ?? labelOf(key);
    // Users' data may be large, and there the native writer is faster.
    const written =
      isPayload && typeof value === 'object' && isOrdinary(value) ? JSON.stringify(value) : write(value, long);
    if (written !== undefined) json += (json ? later : first) + written;
  }
  return json ? `${json}}` : '{}';
}

/** In a `for…in` loop this costs nothing, where `Object.hasOwn` does. */
const isOwn = Object.prototype.hasOwnProperty;
const MAX_LABELS = 500;
const labels = new Map<string, { first: string; later: string; isPayload: boolean }>();

function labelOf(key: string) {
  const quoted = JSON.stringify(key);
  const label = { first: `{${quoted}:`, later: `,${quoted}:`, isPayload: key === 'data' || key === 'metadata' };
  if (labels.size === MAX_LABELS) labels.clear();
  if (key.length < 40) labels.set(key, label);
  return label;
}

function isBigDouble(value: unknown): value is number {
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER && Number.isFinite(value);
}

/** Whether `JSON.stringify` would write all of it rightly. */
function isOrdinary(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return typeof value !== 'bigint' && !isBigDouble(value);
  if (Array.isArray(value)) return value.every(isOrdinary);
  for (const key in value) if (!isOrdinary((value as Record<string, unknown>)[key])) return false;
  return !(value instanceof RawJson);
}

function indented(json: string, step: string): string {
  let depth = 0;
  const line = () => `\n${step.repeat(depth)}`;
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\}|\[\]|[{}[\],:\s]/g, (token) => {
    if (token.length > 1) return token;
    depth += '{['.includes(token) ? 1 : '}]'.includes(token) ? -1 : 0;
    return token === ':' ? ': ' : '}]'.includes(token) ? line() + token : token.trim() && token + line();
  });
}
