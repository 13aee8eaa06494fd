/** From this length on, base64 goes around the JSON parser and writer, which would copy it several times. */
export const LONG_TEXT = 16_384;

let mark: string | undefined;

/**
 * Begins a string that holds the place of another value. It is random, so no user's text has it.
 * It is made at its first use, because Workers forbid random numbers while a module loads.
 */
export function placeholder(): string {
  mark ??= `~${crypto.randomUUID()}`;
  return mark;
}
