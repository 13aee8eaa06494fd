import type { Transform } from 'node:stream';
import type { SecureContext } from 'node:tls';
import type { Dispatcher } from 'undici';
import { AnswerBody } from '../../bindings/http/answer-body.js';
import { networkError } from '../../bindings/http/errors.js';
import { EventReader } from '../../bindings/http/event-reader.js';
import type { HttpRequest, HttpResponse } from '../../bindings/http/request.js';
import { isReadAsEvents } from '../../bindings/http/request.js';
import { ownError } from '../../model/errors.js';
import type { Flow } from '../../model/event-stream.js';
import type { HeaderMap } from '../../model/headers.js';
import { toForwarded } from '../proxy/connect.js';
import { proxyFor } from '../proxy/environment.js';
import { checkForwardedAnswer } from '../proxy/refusals.js';
import { byteLengthOf } from './body.js';
import { createPool, type DispatchOptions, loadUndici } from './pools.js';

/** How long a stream may take to close after its last event. Waiting keeps the connection for the next call. */
const CLOSE_WAIT_MS = 1000;

/** A pool looks through its busy connections for a free one, so long streams are kept apart from short calls. */
type Pools = Record<'calls' | 'streams', Dispatcher>;

let sharedPools: Pools | undefined;
const poolsByContext = new WeakMap<SecureContext, Pools>();

/** An `HttpClient`. Requests with certificates of their own have their own connections and TLS sessions. */
export function undiciClient(request: HttpRequest, secureContext?: SecureContext): Promise<HttpResponse> {
  const pools = secureContext ? poolsByContext.get(secureContext) : sharedPools;
  if (!pools) return createPools(secureContext).then(() => undiciClient(request, secureContext));
  const pool = request.onEvent && !request.isUnary ? pools.streams : pools.calls;
  return new Promise((resolve, reject) => new UndiciRequest(request, resolve, reject).start(pool));
}

async function createPools(secureContext: SecureContext | undefined): Promise<void> {
  const undici = await loadUndici();
  const options = { connect: { secureContext } };
  const create = () => ({ calls: createPool(undici, options), streams: createPool(undici, options) });
  if (!secureContext) sharedPools ??= create();
  else if (!poolsByContext.has(secureContext)) poolsByContext.set(secureContext, create());
}

/** One request and its answer, on undici's lowest-level interface. */
class UndiciRequest implements Dispatcher.DispatchHandler {
  #controller: Dispatcher.DispatchController | undefined;
  #status = 0;
  #headers: HeaderMap = {};
  #body: AnswerBody | undefined;
  #events: EventReader | undefined;
  /** How much of an unfinished event the server's budget has been told of. */
  #reserved = 0;
  /** Set if the agent compresses its answer, which it was not asked to. */
  #decompressor: Transform | undefined;
  #hasData = false;
  /** It goes through a proxy with no tunnel, so the answer may be the proxy's own. */
  #isForwarded = false;
  #isSettled = false;
  #isPaused = false;
  #closeTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly request: HttpRequest,
    private readonly resolve: (answer: HttpResponse) => void,
    private readonly reject: (error: unknown) => void,
  ) {}

  start(pool: Dispatcher): void {
    const { origin, method, body, signal, timeoutMs, onEvent, isUnary, isRead, isRepeat } = this.request;
    const proxy = origin.startsWith('http:') ? proxyFor(origin) : undefined;
    const { path, headers } = proxy ? toForwarded(proxy, this.request) : this.request;
    this.#isForwarded = proxy !== undefined;
    signal?.throwIfAborted();
    signal?.addEventListener('abort', this);
    const options: DispatchOptions = {
      origin,
      path,
      method,
      headers: typeof body === 'object' ? { ...headers, 'content-length': String(byteLengthOf(body)) } : headers,
      // Its types leave out the iterable that it takes: https://undici.nodejs.org/#/docs/api/Dispatcher?id=parameter-dispatchoptions
      body: body as string | undefined,
      headersTimeout: timeoutMs,
      bodyTimeout: onEvent && !isUnary ? 0 : timeoutMs,
      maxIdleMs: isRepeat ? 0 : isRead ? Infinity : undefined,
    };
    pool.dispatch(options, this);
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
    // undici hands what this throws to `onResponseError`.
    if (this.#isForwarded) checkForwardedAnswer(status, headers);
    if (status < 200 || status > 299) return;
    const { onAccepted, onEvent, maxBytes } = this.request;
    onAccepted?.(headers, () => this.#isSettled || this.#applyFlow('stop'));
    if (onEvent && isReadAsEvents(this.request, headers)) {
      this.#events = new EventReader(maxBytes, (data, name) => this.#isSettled || this.#applyFlow(onEvent(data, name)));
    }
  }

  onResponseData(_controller: unknown, chunk: Buffer): void {
    if (this.#isSettled) return;
    if (!this.#hasData) {
      this.#hasData = true;
      this.#decompressor = decompressorFor(this.#headers, chunk)
        ?.on('data', (plain) => this.#take(plain))
        .on('end', () => this.#end())
        .on('drain', () => this.#resume())
        .on('error', () => this.#fail(ownError('INVALID_AGENT_RESPONSE', "The agent's answer cannot be decompressed")));
    }
    if (!this.#decompressor) this.#take(chunk);
    else if (!this.#decompressor.write(chunk)) this.#pause();
  }

  onResponseEnd(): void {
    this.#controller = undefined;
    clearTimeout(this.#closeTimer);
    if (this.#decompressor) this.#decompressor.end();
    else this.#end();
  }

  #take(chunk: Buffer): void {
    if (this.#isSettled) return;
    try {
      if (this.#events) this.#readEvents(this.#events, chunk);
      else this.#collect(chunk);
    } catch (error) {
      this.#fail(error);
    }
  }

  #end(): void {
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
    if (!this.#isSettled) this.#fail(networkError(error, this.#events !== undefined, this.request.timeoutMs));
  }

  #collect(chunk: Buffer): void {
    this.#body ??= new AnswerBody(this.request);
    this.#body.add(chunk);
  }

  #readEvents(events: EventReader, chunk: Buffer): void {
    // An event that this chunk ends is counted by whoever writes it out.
    this.#reserve(0);
    events.write(chunk);
    if (!this.#isSettled) this.#reserve(events.heldBytes);
  }

  #reserve(bytes: number): void {
    if (bytes !== this.#reserved) this.request.reservation?.addAnswer(bytes - this.#reserved, bytes > 0);
    this.#reserved = bytes;
  }

  #applyFlow(flow: Flow): void {
    const controller = this.#controller;
    if (flow === 'stop') {
      this.#succeed();
      if (controller)
        this.#closeTimer = setTimeout(() => controller.abort(new Error('The stream is over')), CLOSE_WAIT_MS).unref();
    } else if (flow && this.#decompressor) {
      this.#decompressor.pause();
      flow.then(() => this.#decompressor?.resume());
    } else if (flow && !this.#isPaused) {
      this.#pause();
      flow.then(() => this.#resume());
    }
  }

  /**
   * Pauses once what has arrived is used up. Paused halfway, undici puts the rest back and reads more at each resume, so
   * its buffer grows without bound: https://github.com/nodejs/undici/blob/v7.x/lib/dispatcher/client-h1.js
   */
  #pause(): void {
    if (this.#isPaused) return;
    this.#isPaused = true;
    queueMicrotask(() => this.#isPaused && this.#controller?.pause());
  }

  #resume(): void {
    this.#isPaused = false;
    this.#controller?.resume();
  }

  #succeed(): void {
    if (this.#isSettled) return;
    const chunks = this.#body?.take() ?? [];
    this.#settle();
    const body = this.#events ? undefined : chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
    this.resolve({ status: this.#status, headers: this.#headers, body, request: this.request });
  }

  #fail(error: unknown): void {
    if (!this.#settle()) return;
    this.reject(this.#body ? this.#body.explain(error) : error);
    this.#controller?.abort(new Error('The call failed'));
  }

  #settle(): boolean {
    if (this.#isSettled) return false;
    this.#isSettled = true;
    this.#reserve(0);
    this.#decompressor?.destroy();
    this.request.signal?.removeEventListener('abort', this);
    return true;
  }
}

/** No JSON or SSE begins with gzip's first byte, so that tells better than the label. Brotli has no such mark. */
function decompressorFor(headers: HeaderMap, firstChunk: Buffer): Transform | undefined {
  const encoding = headers['content-encoding'];
  if (firstChunk[0] !== 0x1f && encoding !== 'deflate' && encoding !== 'br') return undefined;
  // Loaded here, since few agents need it and it is slow to load.
  const zlib = process.getBuiltinModule('node:zlib');
  return encoding === 'br' ? zlib.createBrotliDecompress() : zlib.createUnzip();
}
