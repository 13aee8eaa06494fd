import { A2aError } from '../errors.js';
import {
  endOfBase64,
  endOfDigits,
  endOfEscape,
  endOfLiteral,
  endOfPlainText,
  hashOfKey,
  invalidAt,
  isDigit,
} from './tokens.js';
import { encodeUtf8 } from './utf8.js';

// Checks JSON's grammar over its bytes, and builds nothing. https://www.rfc-editor.org/rfc/rfc8259

/** A value that `JSON.parse` is not to read along with the rest. */
export interface Span {
  start: number;
  end: number;
  hasLineBreak: boolean;
  hasBigInteger: boolean;
  /** It is a file's bytes in standard, padded base64. */
  isBase64: boolean;
}

export interface ScanOptions {
  maxDepth: number;
  /** The most values to leave for `JSON.parse`. */
  maxValues?: number;
  /** Shown each number that has a fraction or an exponent, and more digits than every double keeps. */
  onLongDecimal?(literal: string, position: number): void;
  /** Shown each member of the outermost object. */
  onMember?(keyStart: number, keyEnd: number, valueStart: number, end: number): void;
}

/** From this many bytes on, a string is kept apart from the JSON around it. */
export const LONG_STRING = 1024;
/** No object of the protocol has nearly so many. */
const MAX_KEYS = 1000;
/** Reading a bigint takes more than linear time. */
const MAX_DIGITS = 1000;

const KEYS = {
  /** Their objects and lists are built at once, as a list's items are. A reader that needs another unfolds it. */
  structure:
    'result params message msg request task tasks status update statusUpdate artifactUpdate artifact artifacts history parts content file configuration',
  /** Their short strings are built at once, however they are escaped. */
  word: 'text kind method jsonrpc',
  file: 'raw bytes fileWithBytes',
};
const KINDS_OF_KEY = new Map(
  Object.entries(KEYS).flatMap(([kind, names]) =>
    names
      .split(' ')
      .map((name) => [
        hashOfKey(new DataView(encodeUtf8(`"${name}"`).buffer), 0, name.length + 2),
        kind as keyof typeof KEYS,
      ]),
  ),
);

// A scan never begins inside another, so all share these.
/** For each open container, the byte that closes the one around it. */
const closers: number[] = [];
/** For each open object of the protocol, where it begins and how many keys it has had. */
const objects = [0, 0];

/**
 * Throws unless the bytes are one JSON value. Whether they are UTF-8 is not checked. It gives the spans of long strings
 * and of what `JSON.parse` would get wrong and, if it `liftsPayloads`, of all that parsing and writing could change.
 * It is one loop with its state in local variables, which is three times as fast as a method for each kind of value.
 */
export function scan(bytes: Uint8Array, options: ScanOptions, liftsPayloads: boolean): Span[] {
  const { maxDepth, maxValues = Infinity, onLongDecimal, onMember } = options;
  const { length } = bytes;
  const view = new DataView(bytes.buffer, bytes.byteOffset, length);
  const spans: Span[] = [];
  let at = 0;
  let depth = 0;
  let values = 0;
  let closer = 0;
  let expectsKey = false;
  let kindOfKey: keyof typeof KEYS | undefined = 'structure';
  /** The depth and start of the container that is being lifted. */
  let liftDepth = -1;
  let liftStart = 0;
  /** Where each of these was last seen. */
  let lineBreak = -1;
  let bigInteger = -1;
  let memberStart = 0;
  let memberKeyEnd = 0;
  let memberValue = 0;

  for (;;) {
    let byte = bytes[at] as number;
    for (; byte <= 32; byte = bytes[++at] as number) if (isLineBreak(byte, at)) lineBreak = at;
    let start = at;
    let isLifted = false;
    let isBase64 = false;
    if (liftDepth === -1 && !expectsKey && ++values > maxValues)
      throw new A2aError('TOO_LARGE', `The JSON is past the limit of ${maxValues} values`);

    if (byte === 34) {
      const mayBeFile = !expectsKey && liftDepth === -1 && kindOfKey === 'file';
      at = mayBeFile ? endOfBase64(view, at + 1) : at + 1;
      isBase64 = mayBeFile && bytes[at] === 34;
      let hasOddEscape = false;
      for (at = endOfPlainText(view, at); bytes[at] !== 34; at = endOfPlainText(view, endOfEscape(bytes, at)))
        hasOddEscape ||= bytes[at + 1] === 117 || bytes[at + 1] === 47;
      at++;
      if (expectsKey) {
        if (liftDepth === -1) kindOfKey = KINDS_OF_KEY.get(hashOfKey(view, start, at));
        const keyEnd = at;
        expectsKey = false;
        if (liftsPayloads && liftDepth === -1) {
          const hasTooMany = ++(objects[depth * 2 + 1] as number) > MAX_KEYS;
          if (hasTooMany && depth === 1)
            throw new A2aError('TOO_LARGE', `An object of the protocol is past the limit of ${MAX_KEYS} fields`);
          // JavaScript would put a key like "1" first. Such an object is likely a user's, so it is lifted whole.
          if (depth > 1 && (hasTooMany || isDigit(bytes[start + 1] as number))) {
            liftDepth = depth - 1;
            liftStart = objects[depth * 2] as number;
            while ((spans.at(-1)?.start ?? 0) > liftStart) spans.pop();
          }
        }
        for (byte = bytes[at] as number; byte !== 58; byte = bytes[++at] as number)
          if (isLineBreak(byte, at)) lineBreak = at;
        at++;
        if (depth === 1) {
          memberStart = start;
          memberKeyEnd = keyEnd;
          memberValue = at;
        }
        continue;
      }
      // A string that begins with U+0000 would look like the place of a span.
      const needsLifting =
        hasOddEscape && liftDepth === -1 && ((liftsPayloads && kindOfKey !== 'word') || beginsWithNul(bytes, start));
      isLifted = needsLifting || at - start >= LONG_STRING;
    } else if (expectsKey) {
      throw invalidAt(at);
    } else if (byte === 123 || byte === 91) {
      if (depth >= maxDepth) throw new A2aError('INVALID_REQUEST', `JSON nesting is past the limit of ${maxDepth}`);
      if (liftsPayloads && liftDepth === -1) {
        if (kindOfKey !== 'structure') {
          liftDepth = depth;
          liftStart = at;
        }
        objects[depth * 2 + 2] = at;
        objects[depth * 2 + 3] = 0;
      }
      closers[depth++] = closer;
      closer = byte + 2;
      for (byte = bytes[++at] as number; byte <= 32; byte = bytes[++at] as number)
        if (isLineBreak(byte, at)) lineBreak = at;
      kindOfKey = 'structure';
      expectsKey = closer === 125 && byte !== closer;
      if (byte !== closer) continue;
    } else if (byte === 45 || isDigit(byte)) {
      const first = byte === 45 ? at + 1 : at;
      const wholeEnd = bytes[first] === 48 ? first + 1 : endOfDigits(bytes, first);
      const mantissaEnd = wholeEnd < length && bytes[wholeEnd] === 46 ? endOfDigits(bytes, wholeEnd + 1) : wholeEnd;
      at = mantissaEnd;
      if (at < length && ((bytes[at] as number) | 32) === 101)
        at = endOfDigits(bytes, bytes[at + 1] === 45 || bytes[at + 1] === 43 ? at + 2 : at + 1);
      // 2^53 has 16 digits, and the largest double 309.
      const mayOverflow = at - first > 200 || at - mantissaEnd > 3;
      const isLong = mayOverflow || mantissaEnd - first > 15;
      if (mayOverflow || (isLong && (at === wholeEnd || onLongDecimal)))
        if (isBigInteger(bytes, start, at, options)) bigInteger = start;
      isLifted = bigInteger === start || (liftsPayloads && (at !== wholeEnd || (byte === 45 && bytes[first] === 48)));
    } else {
      at = endOfLiteral(bytes, at);
    }

    // After a value come any containers that it ends, and then a comma or the end.
    for (;;) {
      if (isLifted && liftDepth === -1)
        spans.push({ start, end: at, hasLineBreak: lineBreak > start, hasBigInteger: bigInteger >= start, isBase64 });
      const end = at;
      for (; at < length && (bytes[at] as number) <= 32; at++) if (isLineBreak(bytes[at] as number, at)) lineBreak = at;
      if (depth === 0) {
        if (at < length) throw invalidAt(at);
        return spans;
      }
      if (depth === 1 && onMember && memberKeyEnd > 0) onMember(memberStart, memberKeyEnd, memberValue, end);
      byte = bytes[at++] as number;
      if (byte === 44) break;
      if (byte !== closer) throw invalidAt(at - 1);
      closer = closers[--depth] as number;
      isLifted = depth === liftDepth;
      if (isLifted) {
        start = liftStart;
        liftDepth = -1;
        isBase64 = false;
      }
    }
    kindOfKey = 'structure';
    expectsKey = closer === 125;
  }
}

/** For a byte that must be white space. */
function isLineBreak(byte: number, at: number): boolean {
  if (byte === 32 || byte === 9) return false;
  if (byte === 10 || byte === 13) return true;
  throw invalidAt(at);
}

function beginsWithNul(bytes: Uint8Array, start: number): boolean {
  return bytes[start + 1] === 92 && String.fromCharCode(...bytes.subarray(start + 2, start + 7)) === 'u0000';
}

/** Throws for a number that could be kept neither as a double nor as a bigint. */
function isBigInteger(bytes: Uint8Array, start: number, end: number, { onLongDecimal }: ScanOptions): boolean {
  let literal = '';
  for (let at = start; at < end && end - start <= MAX_DIGITS; at++) literal += String.fromCharCode(bytes[at] as number);
  const isInteger = /^-?\d+$/.test(literal);
  if (literal === '' || (!isInteger && !Number.isFinite(Number(literal))))
    throw new A2aError('INVALID_REQUEST', `The number at position ${start} is too large to keep`);
  if (!isInteger) onLongDecimal?.(literal, start);
  return isInteger && !Number.isSafeInteger(Number(literal));
}
