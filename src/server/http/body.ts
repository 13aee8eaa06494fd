import { A2aError } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import { getHeader } from '../../model/headers.js';
import { readJson } from '../../model/json/parse.js';
import type { ReadOptions } from '../../model/json/reader.js';
import { stringifyJson } from '../../model/json/stringify.js';
import type { RequestBody } from './exchange.js';

const JSON_TYPE = /^application\/([\w.-]+\+)?json\s*(;|$)/i;

/** A web page can post any other type across origins without asking, so nothing else is taken. */
export function parseBody(body: RequestBody, headers: HeaderMap, reading: ReadOptions): unknown {
  if (body instanceof Uint8Array && body.length === 0) return undefined;
  if (!JSON_TYPE.test(getHeader(headers, 'content-type') ?? ''))
    throw unsupportedMedia('The body must be JSON: send the header Content-Type: application/json');
  return parseBodyOfAnyType(body, headers, reading);
}

/** For a request that has shown a secret in a header, which a web page cannot do without asking. */
export function parseBodyOfAnyType(body: RequestBody, headers: HeaderMap, reading: ReadOptions): unknown {
  if (!(body instanceof Uint8Array)) return readJson(stringifyJson(body.parsed), reading);
  if ((headers['content-encoding'] ?? 'identity') !== 'identity')
    throw unsupportedMedia('The body must not be compressed: send it with no Content-Encoding');
  return readJson(body, reading);
}

function unsupportedMedia(message: string): A2aError {
  return new A2aError('CONTENT_TYPE_NOT_SUPPORTED', message, { httpStatus: 415 });
}
