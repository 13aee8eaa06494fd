import { Scanner } from './scanner.js';
import { decodeUtf8, encodeUtf8 } from './utf8.js';

/** Of an object's JSON, the members that have one of `keys`, or all, and how many there are in all. A key is decoded only if it may match. */
export function findMembers(source: string | Uint8Array, keys: string[] | undefined) {
  const members: { key: string; value: Uint8Array; start: number; end: number }[] = [];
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
      if (wanted?.has(key) ?? true) members.push({ key, value: bytes.subarray(valueStart, end), start, end });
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
