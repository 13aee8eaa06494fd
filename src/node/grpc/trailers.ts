import { unescape as percentDecode } from 'node:querystring';
import { A2aError } from '../../model/errors.js';
import { getHeader, type HeaderMap, toHeaderPairs } from '../../model/headers.js';
import type { JsonObject } from '../../model/json.js';
import { ERROR_INFO } from '../../wire/error-details.js';
import { statusDetails } from '../../wire/errors.js';
import type { ProtocolVersion } from '../../wire/version.js';
import { DETAILS_KEY, encodeStatus, type GrpcStatus, grpcCodeOf, STATUS_NAMES } from './status.js';

// A call's status as HTTP/2 carries it. https://github.com/grpc/grpc/blob/master/doc/PROTOCOL-HTTP2.md#responses

/** Gives a failed call's trailers. If no headers went before, they are to go in one block with `headers`. */
export type TrailerWriter = (headers: HeaderMap) => HeaderMap;

/** Stock clients fail a call whose trailers pass 8 KiB, and lose its status. A proxy may add a few of its own. */
const MAX_TRAILER_BYTES = 7 * 1024;
/** What is kept for the status, however long the other headers are. */
const STATUS_BYTES = 2 * 1024;
/** HTTP/2 counts this much more for each field. https://www.rfc-editor.org/rfc/rfc9113#section-6.5.2 */
const FIELD_BYTES = 32;
const MAX_MESSAGE_CHARS = 600;

/** To fit, the details are cut down to the error's reasons, and then its message is shortened. */
export function errorTrailers(error: A2aError, version: ProtocolVersion, prefix = ''): TrailerWriter {
  return (headers) => {
    const code = grpcCodeOf(error, version);
    const others = headersWithinLimit({ ...headers, ...error.headers, ...pushbackOf(error) });
    const write = (chars: number, details: JsonObject[]) => {
      const message = error.message.slice(0, chars).toWellFormed();
      return {
        ...others,
        ...statusTrailers(code, prefix + message),
        [DETAILS_KEY]: encodeStatus(code, message, details).toString('base64'),
      };
    };
    let trailers = write(MAX_MESSAGE_CHARS, statusDetails(error));
    for (let chars = MAX_MESSAGE_CHARS; chars > 0 && sizeOf(trailers) > MAX_TRAILER_BYTES; chars >>= 1)
      trailers = write(chars, reasonsOf(error));
    return trailers;
  };
}

/** For a failure that is gRPC's own, and so has no A2A error details. `name` is one of `STATUS_NAMES`. */
export function plainTrailers(name: string, text: string): TrailerWriter {
  return (headers) => ({ ...headers, ...statusTrailers(STATUS_NAMES.indexOf(name), text) });
}

function statusTrailers(code: number, text: string): HeaderMap {
  return { 'grpc-status': String(code), 'grpc-message': encodeURI(text.toWellFormed()) };
}

/** How a client with a retry policy is told to wait. https://github.com/grpc/proposal/blob/master/A6-client-retries.md#pushback */
function pushbackOf({ headers = {} }: A2aError): HeaderMap {
  const seconds = getHeader(headers, 'retry-after') ?? '';
  return /^\d{1,6}$/.test(seconds) ? { 'grpc-retry-pushback-ms': String(Number(seconds) * 1000) } : {};
}

function reasonsOf({ code, rpcCode, details }: A2aError): JsonObject[] {
  const reasons = details
    .filter((detail) => detail['@type'] === ERROR_INFO)
    .map(({ reason = '', domain = '' }) => ({ '@type': ERROR_INFO, reason, domain }))
    .filter(({ reason, domain }) => Buffer.byteLength(`${reason}${domain}`) <= 160);
  return statusDetails(new A2aError(code, '', { rpcCode, details: reasons.slice(0, 3) }));
}

/** Leaves out the longest headers, until the rest leave room for the status. */
function headersWithinLimit(headers: HeaderMap): HeaderMap {
  const sizeOfOne = (name: string) => sizeOf({ [name]: headers[name] });
  const longestLast = Object.keys(headers).sort((one, other) => sizeOfOne(one) - sizeOfOne(other));
  let room = MAX_TRAILER_BYTES - STATUS_BYTES;
  const kept: HeaderMap = {};
  for (const name of longestLast) {
    room -= sizeOfOne(name);
    if (room >= 0) kept[name] = headers[name];
  }
  return kept;
}

function sizeOf(headers: HeaderMap): number {
  return toHeaderPairs(headers).reduce(
    (size, [name, value]) => size + name.length + Buffer.byteLength(value) + FIELD_BYTES,
    0,
  );
}

/** https://github.com/grpc/grpc/blob/master/doc/http-grpc-status-mapping.md */
const BY_HTTP_STATUS: Record<number, string> = {
  400: 'INTERNAL',
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  404: 'UNIMPLEMENTED',
  429: 'UNAVAILABLE',
  502: 'UNAVAILABLE',
  503: 'UNAVAILABLE',
  504: 'UNAVAILABLE',
};

/** An answer that has no status of gRPC's, such as a proxy's own, gets one from its HTTP status. */
export function readTrailers(headers: HeaderMap, httpStatus: number): GrpcStatus {
  const code = getHeader(headers, 'grpc-status');
  if (code === undefined) {
    const text = `The agent answered HTTP ${httpStatus} with no gRPC status`;
    return { code: STATUS_NAMES.indexOf(BY_HTTP_STATUS[httpStatus] ?? 'UNKNOWN'), text, details: undefined, headers };
  }
  const details = getHeader(headers, DETAILS_KEY);
  // Unlike `decodeURIComponent`, this keeps what is wrongly encoded, as gRPC asks.
  const text = percentDecode(getHeader(headers, 'grpc-message') ?? '');
  return { code: Number(code), text, details: details ? Buffer.from(details, 'base64') : undefined, headers };
}
