import { A2aError } from '../../model/errors.js';

/** Throws if a double would not keep the digits of a number in `json`, such as 0.12345678901234567890. */
export function requireExactNumbers(json: string): void {
  let isInText = false;
  for (const { 0: token, index } of json.matchAll(/\\.|"|\d[\d.e+-]*/gi)) {
    if (token === '"') isInText = !isInText;
    // Integers are always kept, as bigints if need be.
    else if (!isInText && /[.e]/i.test(token) && significantDigits(token) !== significantDigits(String(Number(token))))
      throw new A2aError(
        'INVALID_PARAMS',
        `The number at position ${index} has more digits than can be kept. Send it as text`,
      );
  }
}

function significantDigits(literal: string): string {
  return /[1-9](\d*[1-9])?/.exec(literal.replace(/\.|e.*/gi, ''))?.[0] ?? '';
}
