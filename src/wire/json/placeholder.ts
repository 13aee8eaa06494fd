/** From this length on, base64 goes around the JSON parser and writer, which would copy it several times. */
export const LONG_TEXT = 16_384;

let mark: string | undefined;

/** Begins a string that holds the place of another value. It is random, so no user's text has it. */
export function placeholder(): string {
  try {
    mark ??= `~${crypto.randomUUID()}`;
    return mark;
  } catch {
    // Workers forbid random numbers while a module loads, when there is no text yet but the program's own.
    // https://developers.cloudflare.com/workers/runtime-apis/request/#the-request-context
    return '~a2a-interop-placeholder-';
  }
}
