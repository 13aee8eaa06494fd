import type { Reservation } from '../../model/budget.js';
import { A2aError } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import { getHeader } from '../../model/headers.js';
import { type OnValues, readJson } from '../../model/json/parse.js';
import type { ReadOptions } from '../../model/json/reader.js';
import { stringifyJson } from '../../model/json/stringify.js';
import { tooLarge } from '../../model/limits.js';
import type { RequestBody } from './exchange.js';

const JSON_TYPE = /^application\/([\w.-]+\+)?json\s*(;|$)/i;

/** Refuses a body by its stated length, before any of it is read. It gives that length, or 0. */
export function admitBody(headers: HeaderMap, maxBytes: number, reservation: Reservation): number {
  const expected = Number(headers['content-length']) || 0;
  if (expected > maxBytes) throw tooLarge(maxBytes);
  reservation.hold(0, expected);
  return expected;
}

/** A web page can post any other type across origins without asking, so nothing else is taken. */
export function parseBody(body: RequestBody, headers: HeaderMap, reading: ReadOptions, onValues?: OnValues): unknown {
  if (body instanceof Uint8Array && body.length === 0) return undefined;
  if (!JSON_TYPE.test(getHeader(headers, 'content-type') ?? ''))
    throw unsupportedMedia('The body must be JSON: send the header Content-Type: application/json');
  return parseBodyOfAnyType(body, headers, reading, onValues);
}

/** For a request that has shown a secret in a header, which a web page cannot do without asking. */
export function parseBodyOfAnyType(
  body: RequestBody,
  headers: HeaderMap,
  reading: ReadOptions,
  onValues?: OnValues,
): unknown {
  if (!(body instanceof Uint8Array)) return readJson(stringifyJson(body.parsed), reading, onValues);
  if ((headers['content-encoding'] ?? 'identity') !== 'identity')
    throw unsupportedMedia('The body must not be compressed: send it with no Content-Encoding');
  return readJson(body, reading, onValues);
}

function unsupportedMedia(message: string): A2aError {
  return new A2aError('CONTENT_TYPE_NOT_SUPPORTED', message, { httpStatus: 415 });
}
