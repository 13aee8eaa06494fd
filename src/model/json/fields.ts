import { type Fields, isObject, type JsonObject } from '../json.js';
import { MAX_PROTOCOL_VALUES, readJson } from './parse.js';
import { RawJson } from './raw.js';
import { Scanner } from './scanner.js';
import { stringifyJson } from './stringify.js';
import { decodeUtf8, encodeUtf8 } from './utf8.js';

// Looking into a user's object and changing it, whether it is plain or raw. The rest of a raw one stays as written.

export function isUserObject(value: unknown): value is JsonObject {
  return value instanceof RawJson ? value.type === 'object' : isObject(value);
}

/** A field's plain value. */
export function fieldOf(holder: object | undefined, key: string): unknown {
  const found = holder instanceof RawJson ? find(holder, [key]).members.at(-1)?.value : (holder as Fields)?.[key];
  return found instanceof RawJson
    ? readJson(found.source, { maxDepth: Infinity, maxValues: MAX_PROTOCOL_VALUES })
    : found;
}

/** The value of an object that has this field and no other. */
export function onlyFieldOf(holder: unknown, key: string): unknown {
  if (!isUserObject(holder)) return undefined;
  if (!(holder instanceof RawJson)) return Object.keys(holder).length === 1 ? holder[key] : undefined;
  const { members, count } = find(holder, [key]);
  return count === 1 ? members[0]?.value : undefined;
}

/** Nothing if no field is left. */
export function withoutFields(holder: object | undefined, keys: string[]): JsonObject | undefined {
  if (!(holder instanceof RawJson)) {
    const kept = Object.entries(holder ?? {}).filter(([key]) => !keys.includes(key));
    return kept.length > 0 ? Object.fromEntries(kept) : undefined;
  }
  const { members, bytes } = find(holder, keys);
  if (members.length === 0) return /^\{\s*\}$/.test(holder.json) ? undefined : asObject(holder);
  // Each run of members that stay lies between two that go, less the commas beside those.
  const starts = [1, ...members.map(({ end }) => end)];
  const runs = starts.map((start, index) => decodeUtf8(bytes.subarray(start, members[index]?.start ?? -1)).trim());
  const inner = runs
    .map((run) => run.slice(run.startsWith(',') ? 1 : 0, run.endsWith(',') ? -1 : undefined))
    .filter(Boolean);
  return inner.length > 0 ? asObject(new RawJson(`{${inner.join()}}`)) : undefined;
}

/** As `{ ...earlier, ...added }`. */
export function mergeFields(earlier: object | undefined, added: object | undefined): JsonObject | undefined {
  if (!earlier || !added) return (earlier ?? added) as JsonObject | undefined;
  if (!(earlier instanceof RawJson || added instanceof RawJson)) return { ...earlier, ...added } as JsonObject;
  const keys = added instanceof RawJson ? find(added, undefined).members.map(({ key }) => key) : Object.keys(added);
  const inners = [withoutFields(earlier, keys) ?? {}, added].map((part) => stringifyJson(part).slice(1, -1).trim());
  return asObject(new RawJson(`{${inners.filter(Boolean).join(',')}}`));
}

function asObject(raw: RawJson): JsonObject {
  return raw as unknown as JsonObject;
}

/** The members that have one of `keys`, or all, and how many there are in all. A key is decoded only if it may match. */
function find({ source }: RawJson, keys: string[] | undefined) {
  const members: { key: string; value: RawJson; start: number; end: number }[] = [];
  const [only] = keys?.length === 1 ? keys : [];
  const isAbsent = only && typeof source === 'string' && !source.includes(only) && !source.includes('\\');
  const bytes = isAbsent ? NO_BYTES : typeof source === 'string' ? encodeUtf8(source) : source;
  let count = 0;
  if (isAbsent) return { members, count, bytes };
  const wanted = keys && new Set(keys);
  const hashes = new Set(keys?.map((key) => hashOf(encodeUtf8(key), 0, Infinity)));
  const scanner = new Scanner(bytes, { maxDepth: Infinity });
  for (let start = scanner.endOfSpace(1); bytes[start] === 34; count++) {
    const keyEnd = scanner.endOfString(start);
    const isEscaped = scanner.escape > start;
    const valueStart = scanner.endOfColon(keyEnd);
    const end = scanner.endOfValue(valueStart, 0);
    if (!wanted || isEscaped || hashes.has(hashOf(bytes, start + 1, keyEnd - 1))) {
      const key: string = JSON.parse(decodeUtf8(bytes.subarray(start, keyEnd)));
      if (wanted?.has(key) ?? true)
        members.push({ key, value: new RawJson(bytes.subarray(valueStart, end)), start, end });
    }
    start = scanner.endOfSpace(scanner.endOfSpace(end) + 1);
  }
  return { members, count, bytes };
}

const NO_BYTES = new Uint8Array();

function hashOf(bytes: Uint8Array, start: number, end: number): number {
  let hash = 0;
  for (let at = start; at < Math.min(end, bytes.length); at++) {
    hash = (hash * 31 + (bytes[at] as number)) & 0xffffff;
  }
  return hash;
}
