import type { ClientHttp2Stream } from 'node:http2';
import {
  answerTimedOut,
  answerTooLarge,
  networkError,
  streamCut,
  unsendableRequest,
} from '../../bindings/http/errors.js';
import type { Reservation } from '../../model/budget.js';
import { A2aError, errorWithTaskId, hasCode } from '../../model/errors.js';
import type { Flow } from '../../model/event-stream.js';
import type { HeaderMap } from '../../model/headers.js';
import { isStreaming, type Operation, runsTask } from '../../model/operations.js';
import type { Channel } from './channel.js';
import { type Connection, type ConnectionListener, networkFailure } from './connection.js';
import { decompress, type GrpcMessage, MessageReader } from './messages.js';
import type { GrpcStatus } from './status.js';
import { HEAD_BYTES, taskIdOfBytes } from './task-id.js';
import { readTrailers } from './trailers.js';

export interface GrpcRequest {
  operation: Operation;
  headers: HeaderMap;
  /** The message, with its prefix. */
  frame: Buffer;
  signal: AbortSignal | undefined;
  /** How long to wait for a whole answer, or for a stream to begin. 0 is for ever. */
  timeoutMs: number;
  /** The most bytes in one message of the answer. */
  maxBytes: number;
  /** On a gateway, where the answer is counted. */
  reservation: Reservation | undefined;
  /** Takes the answer's headers, and the trailers of one that failed. */
  onMetadata?: ((headers: HeaderMap) => void) | undefined;
  /** The agent has accepted the call. */
  onAccepted?(headers: HeaderMap, stop: () => void): void;
  onMessage(bytes: Buffer): Flow;
}

/** Read-only operations, which are safe to retry even if they may have run. */
const READS: ReadonlySet<Operation> = new Set([
  'getTask',
  'listTasks',
  'subscribeToTask',
  'getTaskPushNotificationConfig',
  'listTaskPushNotificationConfigs',
  'getExtendedAgentCard',
]);
const MAX_ATTEMPTS = 3;
const CLOSE_WAIT_MS = 500;

/** Makes one call. It resolves with the agent's status if that is a failure, and rejects if there is no status to read. */
export function sendGrpcRequest(channel: Channel, request: GrpcRequest): Promise<GrpcStatus | undefined> {
  return new Promise((resolve, reject) => new ClientStream(channel, request, resolve, reject).start());
}

/** One call from a client. It is retried on another connection if that is safe. */
class ClientStream implements ConnectionListener {
  readonly #reader = new MessageReader();
  #connection: Connection | undefined;
  #stream: ClientHttp2Stream | undefined;
  #connecting: AbortController | undefined;
  #timer: NodeJS.Timeout | undefined;
  #attempts = 0;
  #headers: HeaderMap | undefined;
  #trailers: HeaderMap | undefined;
  #reserved = 0;
  #isAccepted = false;
  #hasMessage = false;
  /** The listener is behind, or a message is being decompressed. */
  #isWaiting = false;
  /** How the stream ended. `cut` means that some of it may be missing. */
  #end: 'whole' | 'cut' | undefined;
  #isSettled = false;

  constructor(
    private readonly channel: Channel,
    private readonly request: GrpcRequest,
    private readonly resolve: (failure: GrpcStatus | undefined) => void,
    private readonly reject: (error: unknown) => void,
  ) {}

  start(): void {
    const { signal, timeoutMs } = this.request;
    signal?.throwIfAborted();
    signal?.addEventListener('abort', this.#onAbort);
    if (timeoutMs) this.#timer = setTimeout(() => this.#fail(answerTimedOut(timeoutMs)), timeoutMs);
    this.#attempt();
  }

  onUnresponsive(): void {
    if (!this.#mayRetry(false)) return;
    this.#dropStream();
    this.#attempt();
  }

  readonly #onAbort = () => this.#fail(this.request.signal?.reason);

  #attempt(): void {
    this.#attempts++;
    this.#stream = this.#headers = this.#trailers = this.#end = undefined;
    this.#reader.clear();
    const open = this.channel.acquireIfOpen();
    if (open) {
      this.#send(open);
      return;
    }
    this.#connecting = new AbortController();
    this.channel.acquire(this.#connecting.signal).then(
      (connection) => (this.#isSettled ? connection.release() : this.#send(connection)),
      (error) => this.#fail(unreachable(error)),
    );
  }

  #send(connection: Connection): void {
    let stream: ClientHttp2Stream;
    try {
      stream = connection.request(this.request.headers, this);
    } catch (error) {
      connection.release();
      this.#fail(error instanceof TypeError ? unsendableRequest(error) : unreachable(error as Error));
      return;
    }
    this.#connection = connection;
    this.#stream = stream;
    const onEnd = (end: 'whole' | 'cut') => {
      if (stream !== this.#stream || this.#end) return;
      this.#end = end;
      this.#readMessages();
    };
    stream
      .on('response', (headers) => stream === this.#stream && this.#onHeaders(headers))
      .on('data', (chunk: Buffer) => {
        connection.onData();
        if (stream !== this.#stream || this.#isSettled || !this.#isGrpc) return;
        this.#reader.push(chunk);
        this.#readMessages();
      })
      .on('trailers', (trailers) => {
        if (stream !== this.#stream) return;
        this.#trailers = trailers;
        // Node would drop what is unread if the connection closed now. It is no more than the stream's window.
        stream.resume();
      })
      .on('end', () => onEnd('whole'))
      .on('close', () => onEnd('cut'))
      // A stream that fails also closes.
      .on('error', () => {})
      .end(this.request.frame);
  }

  /** False for a proxy's error page, which holds no gRPC messages. */
  get #isGrpc(): boolean {
    const { ':status': status, 'content-type': type = 'application/grpc' } = this.#headers ?? {};
    return Number(status) === 200 && String(type).startsWith('application/grpc');
  }

  #onHeaders(headers: HeaderMap): void {
    this.#connection?.onData();
    this.#headers = headers;
    if (headers['grpc-status'] !== undefined || !this.#isGrpc) {
      this.#trailers = headers;
      this.#end = 'whole';
    }
    this.#readMessages(!this.#end);
  }

  /** Hands over the messages that have come, and then the call's end. */
  #readMessages(hasNewHeaders = false): void {
    const { operation, onMetadata, maxBytes } = this.request;
    const reader = this.#reader;
    if (this.#isSettled) return;
    try {
      if (hasNewHeaders) {
        onMetadata?.(this.#headers as HeaderMap);
        if (isStreaming(operation)) clearTimeout(this.#timer);
      }
      // Some servers send their headers before a refusal too, so only an answer shows that a unary call was accepted.
      if (!this.#isAccepted && (isStreaming(operation) ? hasNewHeaders : reader.heldBytes > 0)) this.#accept();
      while (!this.#isWaiting && !this.#isSettled && reader.nextLength <= maxBytes) {
        const message = reader.take();
        if (!message) break;
        // A whole message is counted by whoever writes it out.
        this.#reserve(0);
        if (message.isCompressed) this.#waitFor(this.#decompress(message));
        else this.#applyFlow(this.#deliver(message));
      }
      if (this.#isWaiting || this.#isSettled) return;
      if (reader.nextLength > maxBytes && (reader.heldBytes > HEAD_BYTES || this.#end)) throw answerTooLarge(maxBytes);
      if (this.#end) this.#finish();
      else this.#reserve(reader.heldBytes);
    } catch (error) {
      this.#fail(error);
    }
  }

  #accept(): void {
    this.#isAccepted = true;
    this.request.onAccepted?.(this.#headers as HeaderMap, () => this.#stop());
  }

  #deliver(message: GrpcMessage): Flow {
    this.#hasMessage = true;
    try {
      return this.request.onMessage(message.bytes);
    } catch (error) {
      throw this.#namingTask(error, message);
    }
  }

  async #decompress(message: GrpcMessage): Promise<void> {
    const { maxBytes } = this.request;
    const admit = (size: number) => {
      if (this.#isSettled) throw streamCut();
      if (size > maxBytes) throw answerTooLarge(maxBytes);
      this.#reserve(size);
    };
    const bytes = await decompress(message.bytes, admit).catch((error) => {
      throw this.#namingTask(hasCode(error, 'PARSE_ERROR') ? unreadableAnswer(error) : error, message);
    });
    if (this.#isSettled) return;
    this.#reserve(0);
    const flow = this.#deliver({ bytes, isCompressed: false });
    if (flow === 'stop') this.#stop();
    else await flow;
  }

  #applyFlow(flow: Flow): void {
    if (flow === 'stop') this.#stop();
    else if (flow) this.#waitFor(flow);
  }

  #waitFor(work: Promise<unknown>): void {
    this.#isWaiting = true;
    if (!this.#trailers) this.#stream?.pause();
    work.then(
      () => {
        this.#isWaiting = false;
        this.#stream?.resume();
        this.#readMessages();
      },
      (error) => this.#fail(error),
    );
  }

  #finish(): void {
    const stream = this.#stream as ClientHttp2Stream;
    const trailers = this.#end === 'whole' ? this.#trailers : undefined;
    if (!trailers) {
      this.#onLost(this.#headers === undefined && (this.#connection as Connection).refused(stream));
      return;
    }
    const status =
      trailers['grpc-status'] === '0' ? undefined : readTrailers(trailers, Number(this.#headers?.[':status']));
    if (status) this.request.onMetadata?.(trailers);
    else if (this.#reader.heldBytes > 0) throw unreadableAnswer(new Error('It ends in the middle of a message'));
    this.#settle();
    // The agent may have answered before it had read the whole request.
    if (!stream.writableFinished || !this.#isGrpc) this.#dropStream();
    this.resolve(status);
  }

  #onLost(wasRefused: boolean): void {
    if (this.#mayRetry(wasRefused)) {
      this.#dropStream();
      this.#attempt();
    } else if (this.#hasMessage && isStreaming(this.request.operation)) {
      this.#fail(streamCut());
    } else {
      this.#fail(
        wasRefused
          ? unreachable(networkFailure('REFUSED_STREAM'))
          : networkError(networkFailure('ECONNRESET'), false, 0),
      );
    }
  }

  #mayRetry(wasRefused: boolean): boolean {
    const { operation } = this.request;
    if (this.#isSettled || this.#attempts >= MAX_ATTEMPTS || this.#isWaiting) return false;
    return wasRefused || (READS.has(operation) && !(isStreaming(operation) && this.#isAccepted));
  }

  /** The agent is about to end the stream, so it is reset only if that does not happen. */
  #stop(): void {
    if (!this.#settle()) return;
    const stream = this.#stream?.resume();
    if (stream && !stream.closed && !this.#trailers) {
      const grace = setTimeout(() => this.#dropStream(), CLOSE_WAIT_MS).unref();
      stream.once('close', () => clearTimeout(grace));
    }
    this.resolve(undefined);
  }

  #fail(error: unknown): void {
    const head = this.#reader.peek(HEAD_BYTES);
    if (!this.#settle()) return;
    this.#connecting?.abort();
    this.#dropStream();
    this.reject(error === this.request.signal?.reason ? error : this.#namingTask(error, head));
  }

  #namingTask(error: unknown, message: GrpcMessage): unknown {
    return runsTask(this.request.operation) ? errorWithTaskId(error, taskIdOfBytes(message)) : error;
  }

  #dropStream(): void {
    const stream = this.#stream;
    this.#stream = undefined;
    if (stream) this.#connection?.reset(stream);
  }

  #settle(): boolean {
    if (this.#isSettled) return false;
    this.#isSettled = true;
    clearTimeout(this.#timer);
    this.#reader.clear();
    this.#reserve(0);
    this.request.signal?.removeEventListener('abort', this.#onAbort);
    return true;
  }

  #reserve(bytes: number): void {
    if (bytes !== this.#reserved) this.request.reservation?.addAnswer(bytes - this.#reserved, bytes > this.#reserved);
    this.#reserved = bytes;
  }
}

/** Nothing was sent. The message names no address, since a gateway shows it to callers. */
function unreachable(cause: Error & { code?: string }): A2aError {
  if (cause instanceof A2aError) return cause;
  return new A2aError('UNAVAILABLE', `The agent cannot be reached over gRPC (${cause.code ?? cause.name})`, { cause });
}

export function unreadableAnswer({ message }: Error): A2aError {
  return new A2aError('INVALID_AGENT_RESPONSE', `The agent's answer cannot be read: ${message}`);
}
