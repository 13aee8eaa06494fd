const holdersOfRounded = new WeakSet<object>();

/**
 * Whether parsing dropped digits from a number anywhere inside `value`, as from 0.12345678901234567890.
 * It knows only the objects that `parseJson` made, and not copies of them.
 */
export function wasRounded(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return holdersOfRounded.has(value) || Object.values(value).some(wasRounded);
}

export function markRounded(holder: object): void {
  holdersOfRounded.add(holder);
}

/** Whether `number`, written out again, has the digits of the `literal` that it was read from. */
export function keepsDigits(literal: string, number: number): boolean {
  const written = String(number);
  return written === literal || significantDigits(written) === significantDigits(literal);
}

function significantDigits(literal: string): string {
  return /[1-9](\d*[1-9])?/.exec(literal.replace(/\.|e.*/gi, ''))?.[0] ?? '';
}
