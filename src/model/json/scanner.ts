import { A2aError } from '../errors.js';
import { endOfDigits, endOfEscape, endOfLiteral, endOfPlainText, invalidAt, isDigit, isLineBreak } from './tokens.js';

export interface ScanOptions {
  maxDepth: number;
  /** Called for each number that has a fraction or an exponent, and more digits than every double keeps. */
  onLongDecimal?(literal: string, position: number): void;
}

/** Reading a bigint takes more than linear time. */
const MAX_DIGITS = 1000;

/**
 * Checks JSON's grammar over its bytes, and builds nothing. Whether they are UTF-8 is not checked.
 * Each `endOf` takes the place where something begins, and gives the place after it.
 * https://www.rfc-editor.org/rfc/rfc8259
 */
export class Scanner {
  readonly view: DataView;
  /** How many values `endOfValue` has passed. */
  scanned = 0;
  // Where each of these was last seen.
  lineBreak = -1;
  bigInteger = -1;
  escape = -1;
  /** An escape that `JSON.stringify` might not write again. */
  oddEscape = -1;

  constructor(
    readonly bytes: Uint8Array,
    readonly options: ScanOptions,
  ) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /**
   * `outer` is how deep the value lies. Given the byte that closes a container, it begins inside that and goes to its
   * end. It is one loop, since a call for each value would take twice as long.
   */
  endOfValue(start: number, outer: number, within = 0): number {
    const { bytes } = this;
    /** For each open container, the byte that closes the one around it. */
    const closers: number[] = within ? [0] : [];
    let closer = within;
    for (let at = start, values = 1; ; values++) {
      at = this.endOfSpace(at);
      if (closer === 125) at = this.endOfColon(this.endOfString(at));
      const byte = bytes[at] as number;
      if (byte === 34) {
        at = this.endOfString(at);
      } else if (byte === 123 || byte === 91) {
        this.requireDepth(outer + closers.push(closer));
        closer = byte + 2;
        at = this.endOfSpace(at + 1);
        if (bytes[at] !== closer) continue;
      } else {
        at = byte <= 57 ? this.endOfNumber(at) : endOfLiteral(bytes, at);
      }
      // After a value come the ends of any containers, and then a comma.
      for (;;) {
        if (closer === 0) {
          this.scanned += values;
          return at;
        }
        at = this.endOfSpace(at);
        if (bytes[at++] === 44) break;
        if (bytes[at - 1] !== closer) throw invalidAt(at - 1);
        closer = closers.pop() as number;
      }
    }
  }

  endOfSpace(start: number): number {
    const { bytes } = this;
    let at = start;
    for (; at < bytes.length && (bytes[at] as number) <= 32; at++) if (isLineBreak(bytes, at)) this.lineBreak = at;
    return at;
  }

  /** With the space around it. */
  endOfColon(start: number): number {
    const at = this.endOfSpace(start);
    if (this.bytes[at] !== 58) throw invalidAt(at);
    return this.endOfSpace(at + 1);
  }

  /** What lies before `checked` is known to be plain text. */
  endOfString(start: number, checked = start + 1): number {
    const { bytes, view } = this;
    if (bytes[start] !== 34) throw invalidAt(start);
    let at = endOfPlainText(view, checked);
    for (; bytes[at] !== 34; at = endOfPlainText(view, endOfEscape(bytes, at))) {
      this.escape = at;
      if (bytes[at + 1] === 117 || bytes[at + 1] === 47) this.oddEscape = at;
    }
    return at + 1;
  }

  endOfNumber(start: number): number {
    const { bytes } = this;
    const first = bytes[start] === 45 ? start + 1 : start;
    const wholeEnd = bytes[first] === 48 ? first + 1 : endOfDigits(bytes, first);
    const mantissaEnd = bytes[wholeEnd] === 46 ? endOfDigits(bytes, wholeEnd + 1) : wholeEnd;
    let end = mantissaEnd;
    if (((bytes[end] as number) | 32) === 101)
      end = endOfDigits(bytes, isDigit(bytes[end + 1] as number) ? end + 1 : endOfSign(bytes, end + 1));
    // 2^53 has 16 digits, and the largest double 309.
    const mayOverflow = end - first > 200 || end - mantissaEnd > 3;
    if (mayOverflow || (mantissaEnd - first > 15 && (end === wholeEnd || this.options.onLongDecimal)))
      this.#checkLong(start, end, end === wholeEnd);
    return end;
  }

  requireDepth(depth: number): void {
    const { maxDepth } = this.options;
    if (depth > maxDepth) throw new A2aError('INVALID_REQUEST', `JSON nesting is past the limit of ${maxDepth}`);
  }

  /** Throws for a number that could be kept neither as a double nor as a bigint. */
  #checkLong(start: number, end: number, isInteger: boolean): void {
    let literal = '';
    for (let at = start; at < end && end - start <= MAX_DIGITS; at++)
      literal += String.fromCharCode(this.bytes[at] as number);
    if (literal === '' || (!isInteger && !Number.isFinite(Number(literal))))
      throw new A2aError('INVALID_REQUEST', `The number at position ${start} is too large to keep`);
    if (!isInteger) this.options.onLongDecimal?.(literal, start);
    else if (!Number.isSafeInteger(Number(literal))) this.bigInteger = start;
  }
}

function endOfSign(bytes: Uint8Array, start: number): number {
  return bytes[start] === 43 || bytes[start] === 45 ? start + 1 : start;
}
