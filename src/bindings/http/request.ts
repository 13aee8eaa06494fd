import { Agent, type Dispatcher } from 'undici';
import { A2aError } from '../../model/errors.js';
import type { Flow } from '../../model/event-stream.js';
import type { HeaderMap } from '../../model/service.js';
import { header } from '../headers.js';
import { EVENT_STREAM, type SseReader, sseReader } from './sse.js';

export interface HttpRequest {
  origin: string;
  /** With the query. */
  path: string;
  method: string;
  headers: HeaderMap;
  body?: string | Buffer;
  signal?: AbortSignal;
  timeoutMs: number;
  maxBytes: number;
  /** Throws if a redirect may not be followed. */
  checkOrigin(url: URL): void;
  /** Called once the status is known to be a success. */
  onAccepted?(headers: HeaderMap): void;
  /** Takes the events, if the answer is a stream. */
  onEvent?(data: string, name: string | undefined): Flow;
}

export interface HttpAnswer {
  status: number;
  headers: HeaderMap;
  /** Absent if the answer was a stream. */
  body: Buffer | undefined;
}

// A pool looks through its busy connections for a free one, so long streams are kept apart from short calls.
const calls = new Agent();
const streams = new Agent();

const MAX_REDIRECTS = 5;
/** How long a stream that has said its last may take to close, which keeps the connection for the next call. */
const CLOSE_WAIT_MS = 1000;

/** Sends a request, and follows the redirects which say that it has not run. */
export async function httpRequest(request: HttpRequest): Promise<HttpAnswer & { request: HttpRequest }> {
  for (let redirects = 0; ; redirects++) {
    const answer = await new Promise<HttpAnswer & { request: HttpRequest }>((resolve, reject) =>
      new Exchange(request, resolve, reject).start(),
    );
    const { status, headers } = answer;
    const isRedirect = status === 307 || status === 308 || (request.method === 'GET' && status >= 301 && status <= 303);
    if (!isRedirect) return answer;
    const from = request.origin + request.path;
    const location = header(headers, 'location');
    if (!location || !URL.canParse(location, from) || redirects === MAX_REDIRECTS) {
      throw new A2aError('UNAVAILABLE', 'The agent redirects without end, or to nowhere');
    }
    const url = new URL(location, from);
    request.checkOrigin(url);
    request = { ...request, origin: url.origin, path: url.pathname + url.search };
  }
}

/** One request and its answer, on undici's lowest-level interface. */
class Exchange implements Dispatcher.DispatchHandler {
  #controller: Dispatcher.DispatchController | undefined;
  #status = 0;
  #headers: HeaderMap = {};
  #chunks: Buffer[] = [];
  #bytes = 0;
  #events: SseReader | undefined;
  #isSettled = false;
  #closeTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly request: HttpRequest,
    private readonly resolve: (answer: HttpAnswer & { request: HttpRequest }) => void,
    private readonly reject: (error: unknown) => void,
  ) {}

  start(): void {
    const { origin, path, method, headers, body, signal, timeoutMs, onEvent } = this.request;
    signal?.throwIfAborted();
    signal?.addEventListener('abort', this);
    const options = {
      origin,
      path,
      method,
      headers,
      body,
      headersTimeout: timeoutMs,
      bodyTimeout: onEvent ? 0 : timeoutMs,
    };
    (onEvent ? streams : calls).dispatch(options, this);
  }

  /** The signal's listener. */
  handleEvent(): void {
    this.#fail(this.request.signal?.reason);
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    if (this.#isSettled) controller.abort(new Error('The caller left'));
  }

  onResponseStart(_controller: unknown, status: number, headers: HeaderMap): void {
    this.#status = status;
    this.#headers = headers;
    if (status < 200 || status > 299) return;
    const { onAccepted, onEvent, maxBytes } = this.request;
    onAccepted?.(headers);
    if (onEvent && header(headers, 'content-type')?.toLowerCase().startsWith(EVENT_STREAM)) {
      this.#events = sseReader(maxBytes, (data, name) => this.#isSettled || this.#obey(onEvent(data, name)));
    }
  }

  onResponseData(_controller: unknown, chunk: Buffer): void {
    if (this.#isSettled) return;
    try {
      if (this.#events) this.#events.write(chunk);
      else this.#collect(chunk);
    } catch (error) {
      this.#fail(error);
    }
  }

  onResponseEnd(): void {
    this.#controller = undefined;
    clearTimeout(this.#closeTimer);
    try {
      if (!this.#isSettled) this.#events?.end();
      this.#succeed();
    } catch (error) {
      this.#fail(error);
    }
  }

  onResponseError(_controller: unknown, error: Error): void {
    this.#controller = undefined;
    clearTimeout(this.#closeTimer);
    if (!this.#isSettled) this.#fail(explain(error, this.#events !== undefined, this.request.timeoutMs));
  }

  #collect(chunk: Buffer): void {
    const { maxBytes } = this.request;
    this.#bytes += chunk.length;
    if (this.#bytes > maxBytes)
      throw new A2aError('INVALID_AGENT_RESPONSE', `The agent's answer is past the limit of ${maxBytes} bytes`);
    this.#chunks.push(chunk);
  }

  #obey(flow: Flow): void {
    const controller = this.#controller;
    if (flow === 'stop') {
      this.#succeed();
      if (controller)
        this.#closeTimer = setTimeout(() => controller.abort(new Error('The stream is over')), CLOSE_WAIT_MS).unref();
    } else if (flow && controller && !controller.paused) {
      controller.pause();
      flow.then(() => this.#controller?.resume());
    }
  }

  #succeed(): void {
    if (!this.#settle()) return;
    const [first] = this.#chunks;
    const body = this.#events ? undefined : first?.length === this.#bytes ? first : Buffer.concat(this.#chunks);
    this.resolve({ status: this.#status, headers: this.#headers, body, request: this.request });
  }

  #fail(error: unknown): void {
    if (!this.#settle()) return;
    this.reject(error);
    this.#controller?.abort(new Error('The call failed'));
  }

  #settle(): boolean {
    if (this.#isSettled) return false;
    this.#isSettled = true;
    this.request.signal?.removeEventListener('abort', this);
    return true;
  }
}

const REASONS: Record<string, string> = {
  ECONNREFUSED: 'the connection was refused',
  ENOTFOUND: 'its host name was not found',
  EAI_AGAIN: 'its host name could not be looked up',
  UND_ERR_CONNECT_TIMEOUT: 'connecting timed out',
};

/** The message names no address, since a gateway shows it to its callers. */
function explain(cause: Error & { code?: string }, isStream: boolean, timeoutMs: number): A2aError {
  const code = cause.code ?? cause.name;
  if (code === 'UND_ERR_INVALID_ARG')
    return new A2aError('INVALID_REQUEST', `The request cannot be sent: ${cause.message}`, { cause });
  if (code === 'UND_ERR_HEADERS_TIMEOUT' || code === 'UND_ERR_BODY_TIMEOUT') {
    return new A2aError('TIMEOUT', `The agent did not answer within ${timeoutMs / 1000} s`, { cause });
  }
  if (isStream) return new A2aError('STREAM_CUT', "The agent's stream was cut before its end", { cause });
  if (code === 'UND_ERR_SOCKET' || code === 'ECONNRESET' || code === 'EPIPE') {
    return new A2aError('UNAVAILABLE', 'The agent closed the connection before it answered; the request may have run', {
      cause,
    });
  }
  return new A2aError('UNAVAILABLE', `The agent cannot be reached: ${REASONS[code] ?? code}`, { cause });
}
