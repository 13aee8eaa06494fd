import { deferred, raceSignal } from '../../model/async.js';
import { A2aError } from '../../model/errors.js';
import type { Flow } from '../../model/event-stream.js';
import type { HeaderMap } from '../../model/headers.js';
import { toHeaderPairs } from '../../model/headers.js';
import { concatBytes } from '../../model/json/utf8.js';
import type { ClientPlatform } from '../transport.js';
import { AnswerBody } from './answer-body.js';
import { answerTimedOut, networkError, unsendableRequest } from './errors.js';
import { EventReader } from './event-reader.js';
import type { HttpClient, HttpRequest, HttpResponse } from './request.js';
import { isReadAsEvents } from './request.js';
import { chunksOf, toWebBody } from './web-streams.js';

/** A function like the global `fetch`. It is always called with a URL string and an options object. */
export type Fetch = (url: string, init: RequestInit) => Response | Promise<Response>;

/** Sends requests with `fetch`: the one given, or else the runtime's. */
export function fetchClient(given?: Fetch): HttpClient {
  return async (request) => {
    const { signal, timeoutMs, onEvent, maxBytes } = request;
    signal?.throwIfAborted();
    const controller = new AbortController();
    const abort = () => controller.abort(signal?.reason);
    signal?.addEventListener('abort', abort);
    const timer = timeoutMs ? setTimeout(() => controller.abort(answerTimedOut(timeoutMs)), timeoutMs) : undefined;
    const stopped = deferred();
    let isStream = false;
    const explain = (error: unknown): never => {
      if (error instanceof A2aError) throw error;
      // Node's fetch has the reason as its error's cause.
      const { cause } = Object(error);
      throw networkError(cause instanceof Error ? cause : Object(error), isStream, timeoutMs);
    };

    const exchange = async (): Promise<HttpResponse> => {
      const send = async () => (given ?? fetch)(request.origin + request.path, toInit(request, controller.signal));
      const response = await send().catch(explain);
      if (response.type === 'opaqueredirect')
        throw new A2aError('UNAVAILABLE', 'The agent redirects, and a browser does not tell where. Use its final URL');
      const { status, ok } = response;
      const headers: HeaderMap = Object.fromEntries(response.headers);
      if (ok) request.onAccepted?.(headers, stopped.resolve);
      if (ok && onEvent && !request.isUnary) clearTimeout(timer);
      isStream = ok && isReadAsEvents(request, headers);
      if (!isStream || !onEvent) return { status, headers, request, body: await readBody(response, request, explain) };
      const reading = readEvents(chunksOf(response.body), maxBytes, onEvent, controller.signal, explain);
      await Promise.race([reading, stopped.promise]);
      return { status, headers, request, body: undefined };
    };

    try {
      // A `fetch` of the user's own may not heed the signal.
      return await raceSignal(exchange(), controller.signal);
    } finally {
      // It closes a stream that was stopped while it was silent.
      if (isStream) controller.abort();
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    }
  };
}

function toInit({ method, headers, body }: HttpRequest, signal: AbortSignal): RequestInit {
  let checked: Headers;
  try {
    checked = new Headers(toHeaderPairs(headers));
  } catch {
    // The runtime's own message would quote the value, which may be a credential.
    throw unsendableRequest(new Error('a header is not valid'));
  }
  // A browser sets its own User-Agent. Another value would need the agent's permission through CORS.
  if ('location' in globalThis && 'isSecureContext' in globalThis) checked.delete('user-agent');
  return { method, headers: checked, body: body && toWebBody(body), signal, redirect: 'manual' };
}

async function readBody(response: Response, request: HttpRequest, explain: (error: unknown) => never) {
  const body = new AnswerBody(request);
  const gather = async () => {
    for await (const chunk of chunksOf(response.body)) body.add(chunk);
    return concatBytes(body.take());
  };
  return gather()
    .catch(explain)
    .catch((error) => Promise.reject(body.explain(error)));
}

async function readEvents(
  chunks: AsyncGenerator<Uint8Array>,
  maxBytes: number,
  onEvent: NonNullable<HttpRequest['onEvent']>,
  signal: AbortSignal,
  explain: (error: unknown) => never,
): Promise<void> {
  let flow: Flow;
  const isOver = () => flow === 'stop' || signal.aborted;
  const events = new EventReader(maxBytes, (data, name) => {
    if (!isOver()) flow = onEvent(data, name) ?? flow;
  });
  try {
    while (!isOver()) {
      const { done, value } = await chunks.next().catch(explain);
      if (done) return events.end();
      events.write(value);
      await flow;
    }
  } finally {
    chunks.return(undefined);
  }
}

/** For any runtime that has `fetch`, and no more. */
export const FETCH_PLATFORM: ClientPlatform = { httpClient: fetchClient() };
