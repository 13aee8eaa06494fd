import { A2aError } from '../../model/errors.js';
import { isBase64 } from '../base64.js';
import { LONG_TEXT, placeholder } from './placeholder.js';

/** 2^53 has 16 digits. */
const SAFE_DIGITS = 15;
/** The largest double has 309. */
const FINITE_DIGITS = 300;
/** Reading a bigint takes more than linear time. */
const MAX_DIGITS = 1000;

/**
 * Checks the limits before `JSON.parse` spends anything, and moves unsafe integers and long base64 to `lifted`.
 * Returns the text with marks in their places.
 */
export function liftOut(text: string, maxDepth: number, lifted: unknown[]): string {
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
    rest += `${text.slice(copied, start)}"${placeholder()}${lifted.push(value) - 1}"`;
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
