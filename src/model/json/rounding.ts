import { A2aError } from '../errors.js';
import { Scanner } from './scanner.js';
import { encodeUtf8, withoutByteOrderMark } from './utf8.js';

/** Throws if `json` has a decimal with more digits than a `number` keeps, such as 0.12345678901234567890. */
export function requireExactNumbers(json: string): void {
  new Scanner(withoutByteOrderMark(encodeUtf8(json)), { maxDepth: Infinity, onLongDecimal: refuseRounding }).endOfValue(
    0,
    0,
  );
}

/** Integers need no such check, since they are kept as bigints if need be. */
export function refuseRounding(literal: string, position: number): void {
  if (!isRounded(literal)) return;
  throw new A2aError(
    'INVALID_PARAMS',
    `The number at position ${position} has more digits than can be kept. Send it as text`,
  );
}

export function isRounded(literal: string): boolean {
  return significantDigits(literal) !== significantDigits(String(Number(literal)));
}

function significantDigits(literal: string): string {
  return /[1-9](\d*[1-9])?/.exec(literal.replace(/\.|e.*/gi, ''))?.[0] ?? '';
}
