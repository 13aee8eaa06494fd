import { A2aError } from '../errors.js';

// Checks JSON's grammar over its bytes, and builds nothing. https://www.rfc-editor.org/rfc/rfc8259

/** A value that `JSON.parse` is not to read along with the rest. */
export interface Span {
  start: number;
  end: number;
  hasLineBreak: boolean;
  hasBigInteger: boolean;
  /** It is a long string of standard, padded base64. */
  isBase64: boolean;
}

export interface ScanOptions {
  maxDepth: number;
  /** The most values to leave for `JSON.parse`. */
  maxValues?: number;
  /** Shown each number that has a fraction or an exponent, and more digits than every double keeps. */
  onLongDecimal?(literal: string, position: number): void;
}

/** From this many bytes on, a string is kept apart from the JSON around it. */
export const LONG_STRING = 1024;
/** No object of the protocol has nearly so many. */
const MAX_KEYS = 1000;
/** Reading a bigint takes more than linear time. */
const MAX_DIGITS = 1000;

/** What is lifted out: what `JSON.parse` would get wrong, all that is not the protocol's, or nothing. */
const PLAIN = 0;
const PROTOCOL = 1;
const PAYLOAD = 2;

const QUOTE = 34;
const COMMA = 44;
const MINUS = 45;
const ZERO = 48;
const COLON = 58;
const EQUALS = 61;
const BACKSLASH = 92;
const OPEN_BRACKET = 91;
const CLOSE_BRACKET = 93;
const OPEN_BRACE = 123;
const CLOSE_BRACE = 125;

/** The keys whose objects and lists are built at once. A reader that needs another unfolds it. */
const STRUCTURE = byLength(
  'result params message msg request task tasks status update statusUpdate artifactUpdate artifact artifacts history parts content file configuration',
);
/** The keys whose short strings are built at once, however they are escaped. */
const WORDS = byLength('text kind method jsonrpc');

export class Scanner {
  readonly spans: Span[] = [];
  #values = 0;
  /** Where each of these was last seen. */
  #lineBreak = -1;
  #bigInteger = -1;
  #base64 = -1;
  /** An escape that `JSON.stringify` might not write again. */
  #oddEscape = -1;
  #view: DataView | undefined;

  constructor(
    private readonly bytes: Uint8Array,
    private readonly options: ScanOptions,
  ) {}

  /** Throws unless the bytes are one JSON value. Whether they are UTF-8 is not checked. */
  scan(liftsPayloads: boolean): Span[] {
    const end = this.#space(this.#value(this.#space(0), 0, liftsPayloads ? PROTOCOL : PLAIN, -1));
    if (end !== this.bytes.length) throw invalidAt(end);
    return this.spans;
  }

  /** Shows each member of an object that is known to be valid. `next` is where the next begins, or the object ends. */
  members(visit: (start: number, keyEnd: number, valueStart: number, end: number, next: number) => void): void {
    for (let start = this.#space(1); this.bytes[start] === QUOTE; ) {
      const keyEnd = this.#string(start);
      const valueStart = this.#space(this.#space(keyEnd) + 1);
      const end = this.#value(valueStart, 0, PAYLOAD, -1);
      let next = this.#space(end);
      if (this.bytes[next] === COMMA) next = this.#space(next + 1);
      visit(start, keyEnd, valueStart, end, next);
      start = next;
    }
  }

  /** Each of these takes where something begins, and gives where it ends. `key` is where the value's key begins. */
  #value(start: number, depth: number, mode: number, key: number): number {
    const { bytes } = this;
    const byte = bytes[start] as number;
    if (mode !== PAYLOAD && ++this.#values > (this.options.maxValues ?? Infinity))
      throw new A2aError('TOO_LARGE', `The JSON is past the limit of ${this.options.maxValues} values`);
    if (byte === QUOTE) {
      const end = this.#string(start);
      if (mode === PAYLOAD || (end - start < LONG_STRING && this.#oddEscape < start)) return end;
      // A string that begins with U+0000 would look like the place of a span.
      const isLifted =
        end - start >= LONG_STRING ||
        (mode === PROTOCOL && !this.#isKey(key, WORDS)) ||
        this.#matches(start + 1, '\\u0000');
      return isLifted ? this.#lift(start, end) : end;
    }
    if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
      if (depth >= this.options.maxDepth)
        throw new A2aError('INVALID_REQUEST', `JSON nesting is past the limit of ${this.options.maxDepth}`);
      const inner = mode === PROTOCOL && key !== -1 && !this.#isKey(key, STRUCTURE) ? PAYLOAD : mode;
      const end = byte === OPEN_BRACE ? this.#object(start, depth + 1, inner) : this.#array(start, depth + 1, inner);
      return inner === mode ? end : this.#lift(start, end);
    }
    if (byte === MINUS || isDigit(byte)) return this.#number(start, mode);
    const word = byte === 116 ? 'true' : byte === 102 ? 'false' : 'null';
    if (!this.#matches(start, word)) throw invalidAt(start);
    return start + word.length;
  }

  #object(start: number, depth: number, given: number): number {
    const { bytes } = this;
    let at = this.#space(start + 1);
    if (bytes[at] === CLOSE_BRACE) return at + 1;
    const spansBefore = this.spans.length;
    for (let mode = given, keys = 1; ; keys++) {
      const key = at;
      if (bytes[key] !== QUOTE) throw invalidAt(key);
      if (mode === PROTOCOL && keys > MAX_KEYS && depth === 1)
        throw new A2aError('TOO_LARGE', `An object of the protocol is past the limit of ${MAX_KEYS} fields`);
      // JavaScript would put a key like "1" first. Such an object is likely a user's, so it is lifted whole.
      if (mode === PROTOCOL && depth > 1 && (keys > MAX_KEYS || isDigit(bytes[key + 1] as number))) mode = PAYLOAD;
      at = this.#space(this.#string(key));
      if (bytes[at] !== COLON) throw invalidAt(at);
      at = this.#space(this.#value(this.#space(at + 1), depth, mode, key));
      if (bytes[at] === CLOSE_BRACE) {
        if (mode === given) return at + 1;
        this.spans.length = spansBefore;
        return this.#lift(start, at + 1);
      }
      if (bytes[at] !== COMMA) throw invalidAt(at);
      at = this.#space(at + 1);
    }
  }

  #array(start: number, depth: number, mode: number): number {
    const { bytes } = this;
    let at = this.#space(start + 1);
    if (bytes[at] === CLOSE_BRACKET) return at + 1;
    for (;;) {
      at = this.#space(this.#value(at, depth, mode, -1));
      if (bytes[at] === CLOSE_BRACKET) return at + 1;
      if (bytes[at] !== COMMA) throw invalidAt(at);
      at = this.#space(at + 1);
    }
  }

  #string(start: number): number {
    const { bytes } = this;
    const { length } = bytes;
    // Most strings end sooner than it would pay to read four bytes at a time.
    const shortEnd = Math.min(start + 96, length);
    for (let at = start + 1; at < shortEnd; ) {
      const byte = bytes[at] as number;
      if (byte === QUOTE) return at + 1;
      if (byte === BACKSLASH) at = this.#escape(at);
      else if (byte < 32) throw invalidAt(at);
      else at++;
    }
    return this.#longString(start);
  }

  #longString(start: number): number {
    const { bytes } = this;
    this.#view ??= new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    let at = skipBase64(this.#view, start + 1);
    const padded = bytes[at] === QUOTE ? at : this.#isLastQuartet(at) ? at + 4 : -1;
    if (bytes[padded] === QUOTE) {
      this.#base64 = start;
      return padded + 1;
    }
    for (;;) {
      at = skipPlainText(this.#view, at);
      const byte = bytes[at] as number;
      if (byte === QUOTE) return at + 1;
      if (byte === BACKSLASH) at = this.#escape(at);
      else if (byte >= 32) at++;
      else throw invalidAt(at);
    }
  }

  #isLastQuartet(at: number): boolean {
    const [first = 0, second = 0, third = 0, fourth] = this.bytes.subarray(at, at + 4);
    return fourth === EQUALS && isBase64Pair(first, second) && (third === EQUALS || isBase64Pair(third, third));
  }

  #escape(at: number): number {
    const { bytes } = this;
    const char = String.fromCharCode(bytes[at + 1] ?? 0);
    if (char === 'n' || char === '"' || char === '\\' || 'trbf'.includes(char)) return at + 2;
    this.#oddEscape = at;
    if (char === '/') return at + 2;
    for (let digit = at + 2; digit < at + 6; digit++) {
      const letter = (bytes[digit] as number) | 32;
      if (char !== 'u' || !(isDigit(bytes[digit] as number) || (letter >= 97 && letter <= 102))) throw invalidAt(at);
    }
    return at + 6;
  }

  #number(start: number, mode: number): number {
    const { bytes } = this;
    const first = bytes[start] === MINUS ? start + 1 : start;
    const wholeEnd = bytes[first] === ZERO ? first + 1 : this.#digits(first);
    let end = bytes[wholeEnd] === 46 ? this.#digits(wholeEnd + 1) : wholeEnd;
    const mantissaEnd = end;
    if (((bytes[end] as number) | 32) === 101)
      end = this.#digits(bytes[end + 1] === MINUS || bytes[end + 1] === 43 ? end + 2 : end + 1);
    const isInteger = end === wholeEnd;
    // 2^53 has 16 digits, and the largest double 309.
    const isLong = mantissaEnd - first > 15 || end - mantissaEnd > 3;
    const mayOverflow = end - first > 200 || end - mantissaEnd > 3;
    if (isLong && (isInteger || mayOverflow || this.options.onLongDecimal)) this.#checkLong(start, end, isInteger);
    const isLifted =
      mode === PROTOCOL ? !isInteger || isLong || (first > start && bytes[first] === ZERO) : this.#bigInteger === start;
    return isLifted && mode !== PAYLOAD ? this.#lift(start, end) : end;
  }

  #checkLong(start: number, end: number, isInteger: boolean): void {
    const literal = end - start > MAX_DIGITS ? '' : String.fromCharCode(...this.bytes.subarray(start, end));
    if (literal === '' || (!isInteger && !Number.isFinite(Number(literal))))
      throw new A2aError('INVALID_REQUEST', `The number at position ${start} is too large to keep`);
    if (!isInteger) this.options.onLongDecimal?.(literal, start);
    else if (!Number.isSafeInteger(Number(literal))) this.#bigInteger = start;
  }

  #digits(start: number): number {
    const { bytes } = this;
    let at = start;
    while (at < bytes.length && isDigit(bytes[at] as number)) at++;
    if (at === start) throw invalidAt(at);
    return at;
  }

  #space(start: number): number {
    const { bytes } = this;
    for (let at = start; at < bytes.length; at++) {
      const byte = bytes[at] as number;
      if (byte > 32) return at;
      if (byte === 10 || byte === 13) this.#lineBreak = at;
      else if (byte !== 32 && byte !== 9) return at;
    }
    return bytes.length;
  }

  #lift(start: number, end: number): number {
    this.spans.push({
      start,
      end,
      hasLineBreak: this.#lineBreak > start,
      hasBigInteger: this.#bigInteger >= start,
      isBase64: this.#base64 === start,
    });
    return end;
  }

  #isKey(key: number, names: string[][]): boolean {
    const { bytes } = this;
    let length = 0;
    while (length < names.length && bytes[key + 1 + length] !== QUOTE) length++;
    for (const name of names[length] ?? []) if (this.#matches(key + 1, name)) return true;
    return false;
  }

  #matches(start: number, ascii: string): boolean {
    for (let index = 0; index < ascii.length; index++)
      if (this.bytes[start + index] !== ascii.charCodeAt(index)) return false;
    return true;
  }
}

function byLength(list: string): string[][] {
  const names = list.split(' ');
  return Array.from({ length: 16 }, (_, length) => names.filter((name) => name.length === length));
}

function isDigit(byte: number): boolean {
  return byte >= ZERO && byte <= ZERO + 9;
}

function invalidAt(position: number): A2aError {
  return new A2aError('PARSE_ERROR', `Invalid JSON at position ${position}`);
}

/** Goes on while no byte of four is a quote, a backslash or below a space: subtracting then borrows from no top bit. */
function skipPlainText(view: DataView, start: number): number {
  let at = start;
  for (const last = view.byteLength - 4; at <= last; at += 4) {
    const word = view.getInt32(at, true);
    const borrows = (word - 0x20202020) | ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101);
    const found = borrows & ~word & 0x80808080;
    if (found !== 0) return at + ((31 - Math.clz32(found & -found)) >> 3);
  }
  return at;
}

/** 1 for each two bytes that are both letters of base64. */
let base64Pairs: Uint8Array | undefined;

function pairTable(): Uint8Array {
  if (base64Pairs) return base64Pairs;
  const letters = [...Array(128).keys()].filter((code) => /[A-Za-z\d+/]/.test(String.fromCharCode(code)));
  base64Pairs = new Uint8Array(2 ** 16);
  for (const first of letters) for (const second of letters) base64Pairs[(first << 8) | second] = 1;
  return base64Pairs;
}

function isBase64Pair(first: number, second: number): boolean {
  return pairTable()[(first << 8) | second] === 1;
}

/** Goes on while four bytes are all letters of base64. */
function skipBase64(view: DataView, start: number): number {
  const pairs = pairTable();
  let at = start;
  for (const last = view.byteLength - 4; at <= last; at += 4) {
    const word = view.getInt32(at, true);
    if (((pairs[word & 0xffff] as number) & (pairs[word >>> 16] as number)) === 0) break;
  }
  return at;
}
