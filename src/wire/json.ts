import { A2aError } from '../model/errors.js';
import { limitsFrom } from '../model/limits.js';

/** Stands at the start of a string that holds the place of another value. It is random, so no user's text has it. */
const MARK = `~${crypto.randomUUID()}`;
const MARKED = new RegExp(`"${MARK}"`);

/** 2^53 has 16 digits. */
const SAFE_DIGITS = 15;
/** Reading a bigint takes more than linear time. */
const MAX_DIGITS = 1000;
/** From this length on, copying base64 is worth the check that it needs no escaping. */
const LONG_TEXT = 16_384;

const utf8 = new TextDecoder('utf-8', { fatal: true });

/**
 * `JSON.parse`, except that integers beyond 2^53 become bigints and nesting is bounded.
 * Errors give a position but never quote the text, which may be someone's message.
 */
export function parseJson(source: string | Uint8Array, maxDepth = limitsFrom().maxDepth): unknown {
  const text = typeof source === 'string' ? source : decode(source);
  const marked = markLongIntegers(text, maxDepth);
  try {
    const value = JSON.parse(text);
    return marked === undefined ? value : JSON.parse(marked, reviveInteger);
  } catch (error) {
    const position = /position (\d+)/.exec((error as Error).message)?.[1];
    throw new A2aError('PARSE_ERROR', `Invalid JSON${position ? ` at position ${position}` : ''}`);
  }
}

/** `JSON.stringify`, except that it writes bigints and copies long base64 text instead of escaping it. */
export function stringifyJson(value: unknown, indent?: number): string {
  if (!needsSplicing(value)) return JSON.stringify(value, undefined, indent);
  const spliced: string[] = [];
  const replacer = (_key: string, item: unknown) => {
    if (typeof item === 'bigint') spliced.push(String(item));
    else if (typeof item === 'string' && item.length >= LONG_TEXT && isBase64(item)) spliced.push(`"${item}"`);
    else return item;
    return MARK;
  };
  return JSON.stringify(value, replacer, indent)
    .split(MARKED)
    .reduce((text, piece, index) => text + spliced[index - 1] + piece);
}

/** True for standard, padded base64 alone. `atob` is several times faster than a regular expression. */
export function isBase64(text: string): boolean {
  if (text.length % 4 !== 0) return false;
  const padding = text.endsWith('==') ? 2 : text.endsWith('=') ? 1 : 0;
  try {
    // `atob` skips white space, which shows as missing bytes.
    return atob(text).length === (text.length / 4) * 3 - padding && !/\s/.test(text.slice(-4));
  } catch {
    return false;
  }
}

function decode(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new A2aError('PARSE_ERROR', 'Invalid JSON: the text is not UTF-8');
  }
}

/** Checks the limits before `JSON.parse` spends anything. Returns the text with unsafe integers marked, if it has any. */
function markLongIntegers(text: string, maxDepth: number): string | undefined {
  let depth = 0;
  let marked = '';
  let copied = 0;
  for (let at = 0; at < text.length; at++) {
    const char = text.charCodeAt(at);
    if (char === QUOTE) {
      at = endOfString(text, at);
    } else if (char === OPEN_BRACE || char === OPEN_BRACKET) {
      if (++depth > maxDepth) throw new A2aError('INVALID_REQUEST', `JSON nesting is past the limit of ${maxDepth}`);
    } else if (char === CLOSE_BRACE || char === CLOSE_BRACKET) {
      depth--;
    } else if (char === MINUS || (char >= ZERO && char <= NINE)) {
      const start = at;
      let hasExponent = false;
      for (let next = text.charCodeAt(at + 1); continuesNumber(next); next = text.charCodeAt(++at + 1)) {
        hasExponent ||= next > NINE;
      }
      if ((at - start < SAFE_DIGITS && !hasExponent) || !isUnsafeInteger(text.slice(start, at + 1), start)) continue;
      marked += `${text.slice(copied, start)}"${MARK}${text.slice(start, at + 1)}"`;
      copied = at + 1;
    }
  }
  return copied === 0 ? undefined : marked + text.slice(copied);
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
function isUnsafeInteger(literal: string, position: number): boolean {
  const isInteger = /^-?\d+$/.test(literal);
  if (literal.length > MAX_DIGITS || (!isInteger && Math.abs(Number(literal)) === Infinity)) {
    throw new A2aError('INVALID_REQUEST', `The number at position ${position} is too large to keep`);
  }
  return isInteger && !Number.isSafeInteger(Number(literal));
}

function reviveInteger(_key: string, value: unknown): unknown {
  return typeof value === 'string' && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value;
}

function needsSplicing(value: unknown): boolean {
  if (typeof value === 'string') return value.length >= LONG_TEXT;
  if (typeof value !== 'object' || value === null) return typeof value === 'bigint';
  if (Array.isArray(value)) return value.some(needsSplicing);
  for (const key in value) if (needsSplicing((value as Record<string, unknown>)[key])) return true;
  return false;
}
