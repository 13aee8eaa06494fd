import type { HeaderMap } from './headers.js';

export const REQUEST_ID_HEADER = 'x-request-id';

/** Wide enough for the ids of common proxies, and safe in a log line and in any header. */
const SANE_ID = /^[\w.:=/+@|-]{1,128}$/;

/** The id that the caller or its proxy gave the request, or else a new one. */
export function requestIdOf(headers: HeaderMap): string {
  const given = headers[REQUEST_ID_HEADER];
  return typeof given === 'string' && SANE_ID.test(given) ? given : crypto.randomUUID();
}
