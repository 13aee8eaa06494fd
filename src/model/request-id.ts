import type { HeaderMap } from './headers.js';

export const REQUEST_ID_HEADER = 'x-request-id';

/** Wide enough for the ids of common proxies, and safe in a log line and in any header. */
const SANE_ID = /^[\w.:=/+@|-]{1,128}$/;

/** The id that the caller or its proxy gave the request, or else a new one. */
export function requestIdOf(headers: HeaderMap): string {
  const given = headers[REQUEST_ID_HEADER];
  return typeof given === 'string' && SANE_ID.test(given) ? given : newId();
}

const ENDINGS = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, '0'));
let stem = '';
let made = 0;

/** A whole new UUID for each call would add half a percent to a send. An id is no secret, so 256 share all but a byte. */
function newId(): string {
  if (made === 0) stem = crypto.randomUUID().slice(0, -2);
  made = (made + 1) % ENDINGS.length;
  return stem + ENDINGS[made];
}
