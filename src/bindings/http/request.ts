import type { Reservation } from '../../model/budget.js';
import { ownError } from '../../model/errors.js';
import type { Flow } from '../../model/event-stream.js';
import type { HeaderMap } from '../../model/headers.js';
import { getHeader } from '../../model/headers.js';
import type { TextBody } from '../../model/json/stringify.js';
import { wasClosed } from './errors.js';
import { EVENT_STREAM } from './sse.js';

export interface HttpRequest {
  origin: string;
  /** With the query. */
  path: string;
  method: string;
  headers: HeaderMap;
  body?: TextBody;
  signal?: AbortSignal;
  timeoutMs: number;
  maxBytes: number;
  /** On a server, the share of its memory that the answer counts against. */
  reservation?: Reservation;
  /** The request sets an agent to work. */
  runsTask?: boolean;
  /** The request changes nothing, and so may be sent twice. */
  isRead?: boolean;
  /** Its first connection was closed, so it should have a new one. */
  isRepeat?: boolean;
  /** Throws if a redirect may not be followed. */
  checkOrigin(url: URL): void;
  /** Called once the status is known to be a success. `stop` ends a stream as an event's listener can. */
  onAccepted?(headers: HeaderMap, stop: () => void): void;
  /** Takes the events, if the answer is a stream. */
  onEvent?(data: Uint8Array, name: string | undefined): Flow;
  /** Any successful answer is read as events, however it is labelled and framed. */
  expectsEvents?: boolean;
  /** The answer is held to `timeoutMs` to its end, even if it comes as events. */
  isUnary?: boolean;
}

export interface HttpResponse {
  status: number;
  headers: HeaderMap;
  /** Absent if the answer was a stream. */
  body: Uint8Array | undefined;
  /** The request that got this answer, after any redirects. */
  request: HttpRequest;
}

/** A platform's way to send one request. It follows no redirect. */
export type HttpClient = (request: HttpRequest) => Promise<HttpResponse>;

const MAX_REDIRECTS = 5;
/** Sends a request, and follows the redirects which say that it has not run. */
export async function sendHttpRequest(client: HttpClient, request: HttpRequest): Promise<HttpResponse> {
  for (let redirects = 0; ; redirects++) {
    const answer = await (request.isRead ? sendRead(client, request) : client(request));
    const { status, headers } = answer;
    const isRedirect = status === 307 || status === 308 || (request.method === 'GET' && status >= 301 && status <= 303);
    if (!isRedirect) return answer;
    const from = request.origin + request.path;
    const location = getHeader(headers, 'location');
    if (!location || !URL.canParse(location, from) || redirects === MAX_REDIRECTS) {
      throw ownError('UNAVAILABLE', 'The agent redirects without end, or to nowhere');
    }
    const url = new URL(location, from);
    request.checkOrigin(url);
    request = { ...request, origin: url.origin, path: url.pathname + url.search };
  }
}

/**
 * A server may close a kept connection just as a request sets out on it, so a read that gets no answer is repeated once.
 * https://www.rfc-editor.org/rfc/rfc9112#section-9.3.1
 */
export function sendRead(client: HttpClient, request: HttpRequest): Promise<HttpResponse> {
  let isAccepted = false;
  const onAccepted: HttpRequest['onAccepted'] = (headers, stop) => {
    isAccepted = true;
    request.onAccepted?.(headers, stop);
  };
  return client({ ...request, onAccepted }).catch((error) => {
    if (isAccepted || !wasClosed(error)) throw error;
    return client({ ...request, isRepeat: true });
  });
}

export function isReadAsEvents({ onEvent, expectsEvents }: HttpRequest, headers: HeaderMap): boolean {
  return onEvent !== undefined && (expectsEvents === true || isEventStream(headers));
}

export function isEventStream(headers: HeaderMap): boolean {
  return getHeader(headers, 'content-type')?.toLowerCase().startsWith(EVENT_STREAM) === true;
}
