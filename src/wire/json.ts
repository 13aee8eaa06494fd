import { A2aError } from '../model/errors.js';
import { limitsFrom } from '../model/limits.js';
import { isBase64 } from './base64.js';

/** Begins a string that holds the place of another value. It is random, so no user's text has it. */
const MARK = `~${crypto.randomUUID()}`;

/** 2^53 has 16 digits. */
const SAFE_DIGITS = 15;
/** The largest double has 309. */
const FINITE_DIGITS = 300;
/** Reading a bigint takes more than linear time. */
const MAX_DIGITS = 1000;
/** From this length on, base64 goes around the JSON parser and writer, which would copy it several times. */
const LONG_TEXT = 16_384;

const utf8 = new TextDecoder('utf-8', { fatal: true });

/**
 * `JSON.parse`, except that integers beyond 2^53 become bigints and nesting is bounded.
 * Errors give a position but never quote the text, which may be someone's message.
 */
export function parseJson(source: string | Uint8Array, maxDepth = limitsFrom().maxDepth): unknown {
  const text = typeof source === 'string' ? source : decode(source);
  // With no limit to check, as for what we stored ourselves, only a long integer needs a closer look.
  if (maxDepth === Infinity && !/\d{16}/.test(text)) return JSON.parse(text);
  const lifted: unknown[] = [];
  const rest = liftOut(text, maxDepth, lifted);
  const putBack = (key: string, value: unknown) => {
    if (key.startsWith(MARK)) throw new SyntaxError();
    return typeof value === 'string' && value.startsWith(MARK) ? lifted[Number(value.slice(MARK.length))] : value;
  };
  try {
    return lifted.length === 0 ? JSON.parse(text) : JSON.parse(rest, putBack);
  } catch (error) {
    const position = lifted.length === 0 ? /position (\d+)/.exec((error as Error).message)?.[1] : undefined;
    throw new A2aError('PARSE_ERROR', `Invalid JSON${position ? ` at position ${position}` : ''}`);
  }
}

export function parseIfJson(body: Uint8Array | undefined): unknown {
  try {
    return body && parseJson(body);
  } catch {
    return undefined;
  }
}

/** `JSON.stringify`, except that it writes bigints. */
export function stringifyJson(value: unknown, indent?: number): string {
  return needsSplicing(value) ? splice(value, indent).join('') : JSON.stringify(value, undefined, indent);
}

/** The same text in pieces, each long base64 string being one, for a writer that need not join them. */
export function stringifyInPieces(value: unknown): string | string[] {
  return needsSplicing(value) ? splice(value) : JSON.stringify(value);
}

function splice(value: unknown, indent?: number): string[] {
  const lifted: string[][] = [];
  const replacer = (_key: string, item: unknown) => {
    if (typeof item === 'bigint') lifted.push([String(item)]);
    else if (typeof item === 'string' && item.length >= LONG_TEXT && isBase64(item)) lifted.push(['"', item, '"']);
    else return item;
    return MARK;
  };
  return JSON.stringify(value, replacer, indent)
    .split(`"${MARK}"`)
    .flatMap((piece, index) => [piece, ...(lifted[index] ?? [])]);
}

function decode(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new A2aError('PARSE_ERROR', 'Invalid JSON: the text is not UTF-8');
  }
}

/**
 * Checks the limits before `JSON.parse` spends anything, and moves unsafe integers and long base64 to `lifted`.
 * Returns the text with marks in their places.
 */
function liftOut(text: string, maxDepth: number, lifted: unknown[]): string {
  let depth = 0;
  let rest = '';
  let copied = 0;
  for (let at = 0; at < text.length; at++) {
    const char = text.charCodeAt(at);
    const start = at;
    let value: string | bigint | undefined;
    if (char === QUOTE) {
      at = endOfString(text, at);
      const isLongValue = at - start > LONG_TEXT && /^"\s*[,\]}]/.test(text.slice(at, at + 80));
      const content = isLongValue && text.slice(start + 1, at);
      if (content && isBase64(content)) value = content;
    } else if (char === OPEN_BRACE || char === OPEN_BRACKET) {
      if (++depth > maxDepth) throw new A2aError('INVALID_REQUEST', `JSON nesting is past the limit of ${maxDepth}`);
    } else if (char === CLOSE_BRACE || char === CLOSE_BRACKET) {
      depth--;
    } else if (char === MINUS || (char >= ZERO && char <= NINE)) {
      let hasExponent = false;
      let hasFraction = false;
      for (let next = text.charCodeAt(at + 1); continuesNumber(next); next = text.charCodeAt(++at + 1)) {
        hasExponent ||= next > NINE;
        hasFraction ||= next === DOT;
      }
      if (at - start >= (hasFraction ? FINITE_DIGITS : SAFE_DIGITS) || hasExponent)
        value = unsafeInteger(text.slice(start, at + 1), start);
    }
    if (value === undefined) continue;
    rest += `${text.slice(copied, start)}"${MARK}${lifted.push(value) - 1}"`;
    copied = at + 1;
  }
  return rest + text.slice(copied);
}

const [QUOTE, BACKSLASH, OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET] = [34, 92, 123, 125, 91, 93];
const [PLUS, MINUS, DOT, ZERO, NINE, UPPER_E, LOWER_E] = [43, 45, 46, 48, 57, 69, 101];

function continuesNumber(char: number): boolean {
  return (
    (char >= ZERO && char <= NINE) ||
    char === DOT ||
    char === MINUS ||
    char === PLUS ||
    char === LOWER_E ||
    char === UPPER_E
  );
}

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end !== -1; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(end - backslashes - 1) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return text.length;
}

/** Throws for a number that could be kept neither as a double nor as a bigint. */
function unsafeInteger(literal: string, position: number): bigint | undefined {
  const isInteger = /^-?[1-9]\d*$/.test(literal);
  if (literal.length > MAX_DIGITS || (!isInteger && Math.abs(Number(literal)) === Infinity)) {
    throw new A2aError('INVALID_REQUEST', `The number at position ${position} is too large to keep`);
  }
  return isInteger && !Number.isSafeInteger(Number(literal)) ? BigInt(literal) : undefined;
}

function needsSplicing(value: unknown): boolean {
  if (typeof value === 'string') return value.length >= LONG_TEXT && isBase64(value);
  if (typeof value !== 'object' || value === null) return typeof value === 'bigint';
  if (Array.isArray(value)) return value.some(needsSplicing);
  for (const key in value) if (needsSplicing((value as Record<string, unknown>)[key])) return true;
  return false;
}
