import { A2aError } from '../errors.js';

// Each `endOf` takes the place where something begins in JSON's bytes, and gives the place after it.

export function invalidAt(position: number): A2aError {
  return new A2aError('PARSE_ERROR', `Invalid JSON at position ${position}`);
}

export function isDigit(byte: number): boolean {
  return byte >= 48 && byte <= 57;
}

/** For a byte that must be white space. */
export function isLineBreak(bytes: Uint8Array, at: number): boolean {
  if (bytes[at] === 32 || bytes[at] === 9) return false;
  if (bytes[at] === 10 || bytes[at] === 13) return true;
  throw invalidAt(at);
}

export function endOfDigits(bytes: Uint8Array, start: number): number {
  let at = start;
  while (at < bytes.length && isDigit(bytes[at] as number)) at++;
  if (at === start) throw invalidAt(at);
  return at;
}

export function endOfLiteral(bytes: Uint8Array, start: number): number {
  const word = bytes[start] === 116 ? 'true' : bytes[start] === 102 ? 'false' : 'null';
  for (let index = 0; index < word.length; index++)
    if (bytes[start + index] !== word.charCodeAt(index)) throw invalidAt(start);
  return start + word.length;
}

export function endOfEscape(bytes: Uint8Array, start: number): number {
  const char = bytes[start] === 92 ? String.fromCharCode(bytes[start + 1] ?? 0) : '?';
  if (char === 'n' || char === '"' || (char !== 'u' && '\\/trbf'.includes(char))) return start + 2;
  for (let at = start + 2; at < start + 6; at++) {
    const letter = (bytes[at] as number) | 32;
    if (char !== 'u' || !(isDigit(bytes[at] as number) || (letter >= 97 && letter <= 102))) throw invalidAt(start);
  }
  return start + 6;
}

/** Up to a quote, a backslash or a control character. It tests four bytes at once: only those make a subtraction borrow. */
export function endOfPlainText(view: DataView, start: number): number {
  let at = start;
  for (const last = view.byteLength - 4; at <= last; at += 4) {
    const word = view.getInt32(at, true);
    const quotes = ((word ^ 0x22222222) - 0x01010101) | 0;
    const backslashes = ((word ^ 0x5c5c5c5c) - 0x01010101) | 0;
    const borrows = (word - 0x20202020) | 0 | quotes | backslashes;
    const found = borrows & ~word & (0x80808080 | 0);
    if (found !== 0) return at + ((31 - Math.clz32(found & -found)) >> 3);
  }
  for (; at < view.byteLength; at++) {
    const byte = view.getUint8(at);
    if (byte < 32 || byte === 34 || byte === 92) break;
  }
  return at;
}

/** 1 for each two bytes that are both letters of base64. */
let base64Pairs: Uint8Array | undefined;

/** Over whole groups of four letters, and a last group that is padded. */
export function endOfBase64(view: DataView, start: number): number {
  base64Pairs ??= pairsOf([...Array(128).keys()].filter((code) => /[A-Za-z\d+/]/.test(String.fromCharCode(code))));
  const pairs = base64Pairs;
  let at = start;
  // Sixteen bytes a round take less than half as long as four.
  for (const last = view.byteLength - 16; at <= last; at += 16) {
    const half = isGroup(pairs, view.getInt32(at, true)) & isGroup(pairs, view.getInt32(at + 4, true));
    if ((half & isGroup(pairs, view.getInt32(at + 8, true)) & isGroup(pairs, view.getInt32(at + 12, true))) === 0)
      break;
  }
  for (const last = view.byteLength - 4; at <= last; at += 4) {
    const word = view.getInt32(at, true);
    if (isGroup(pairs, word) === 1) continue;
    const third = (word >>> 16) & 0xff;
    const isPadded = pairs[word & 0xffff] === 1 && word >>> 24 === 61 && (third === 61 || pairs[third * 0x101] === 1);
    return isPadded ? at + 4 : at;
  }
  return at;
}

function isGroup(pairs: Uint8Array, word: number): number {
  return (pairs[word & 0xffff] as number) & (pairs[word >>> 16] as number);
}

function pairsOf(letters: number[]): Uint8Array {
  const pairs = new Uint8Array(2 ** 16);
  for (const first of letters) for (const second of letters) pairs[(first << 8) | second] = 1;
  return pairs;
}
