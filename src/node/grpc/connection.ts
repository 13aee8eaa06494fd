import { type ClientHttp2Session, type ClientHttp2Stream, connect, constants } from 'node:http2';
import type { Socket } from 'node:net';
import type { HeaderMap } from '../../model/headers.js';

/**
 * Each call that is given up is a reset, and servers fail a connection that has too many: Netty after 200 in 30 s,
 * nghttp2 after 1,000. So a connection has this many calls at once at most, and takes no more after this many resets.
 * https://netty.io/4.1/api/io/netty/handler/codec/http2/AbstractHttp2ConnectionHandlerBuilder.html
 */
export const MAX_STREAMS = 100;
const MAX_RESETS = 100;
/** Stream ids end at 2^31. */
const LAST_STREAM_ID = 2 ** 30;

// Times are in ticks of one second. A blocked event loop counts no ticks, so its delay is not blamed on the agent.
const TICK_MS = 1000;
const CONNECT_TICKS = 20;
/** Well under the time after which a NAT or a load balancer forgets a connection. */
const IDLE_TICKS = 30;
/**
 * The silence before each ping. Stock servers close a connection at the fourth ping that comes with no data between,
 * unless they are five minutes apart. https://github.com/grpc/proposal/blob/master/A8-client-side-keepalive.md#server-enforcement
 */
const QUICK_PING_TICKS = [3, 30];
const SLOW_PING_TICKS = 310;
/** After an unanswered ping: when reads move to another connection, and when all its calls fail. An agent may be only busy. */
const UNRESPONSIVE_TICKS = 3;
const DEAD_TICKS = 60;

/** What a connection reports to each of its calls. */
export interface ConnectionListener {
  onUnresponsive(): void;
}

/** One HTTP/2 connection to an agent. It knows whether it should take another call, and notices when it goes silent. */
export class Connection {
  /** Until the agent's settings have come. It rejects if they never do, and then nothing has been sent. */
  opening: Promise<void> | undefined;
  /** How many calls have reserved a stream, whether or not they have opened it. */
  reservedStreams = 0;
  readonly #session: ClientHttp2Session;
  readonly #listeners = new Set<ConnectionListener>();
  #isRetired = false;
  #resets = 0;
  /** The last stream that the agent may have acted on, once it has said so. */
  #lastStreamId = Infinity;
  #tickedAt = Date.now();
  #quietTicks = 0;
  #bytesRead = 0;
  /** Since the agent's last headers or data. */
  #pings = 0;
  #isPinging = false;
  /** The ticks since the first call that began after the agent was last heard. */
  #awaitedTicks: number | undefined;

  /** `maxStreams` is a guess until the agent states its own limit. */
  constructor(
    origin: string,
    private readonly socket: Socket,
    public maxStreams: number,
    private readonly onRetired: () => void,
  ) {
    // Calls bound what they hold. Node's own limit would reset streams on a connection with a few large files.
    const session = connect(origin, { createConnection: () => socket, maxSessionMemory: 2 ** 20 });
    const ticker = setInterval(() => this.#tick(), TICK_MS).unref();
    this.#session = session;
    this.opening = new Promise((resolve, reject) => {
      session.on('remoteSettings', ({ maxConcurrentStreams = MAX_STREAMS }) => {
        this.maxStreams = Math.max(1, Math.min(maxConcurrentStreams, MAX_STREAMS));
        this.opening = undefined;
        resolve();
      });
      const onEnd = (error?: Error) => {
        clearInterval(ticker);
        this.retire();
        reject(error ?? networkFailure('ENOTCONN'));
      };
      session.on('error', onEnd).on('close', onEnd);
    });
    this.opening.catch(() => {});
    session.on('goaway', (_code, lastStreamId) => {
      this.#lastStreamId = lastStreamId;
      this.retire();
    });
  }

  /** False once no quick ping is left to detect a dead connection with, or after the process was suspended. */
  get acceptsCalls(): boolean {
    const canPing = this.#pings < QUICK_PING_TICKS.length;
    return (
      canPing &&
      !this.#session.closed &&
      !this.#session.destroyed &&
      !this.#isRetired &&
      Date.now() - this.#tickedAt < IDLE_TICKS * TICK_MS
    );
  }

  /** Reserves a stream. The socket keeps the process alive until `release`. */
  acquire(): void {
    if (this.reservedStreams++ === 0) this.socket.ref();
  }

  release(): void {
    if (--this.reservedStreams > 0) return;
    if (this.#isRetired) this.#destroy();
    else this.socket.unref();
  }

  /** Opens a stream that `acquire` has reserved. It is released when it closes. */
  request(headers: HeaderMap, listener: ConnectionListener): ClientHttp2Stream {
    const stream = this.#session.request(headers);
    this.#listeners.add(listener);
    this.#awaitedTicks ??= 0;
    if ((stream.id ?? 0) > LAST_STREAM_ID) this.retire();
    return stream.on('close', () => {
      this.#listeners.delete(listener);
      this.release();
    });
  }

  reset(stream: ClientHttp2Stream): void {
    if (!stream.closed && !stream.destroyed) {
      if (++this.#resets >= MAX_RESETS) this.retire();
      stream.close(constants.NGHTTP2_CANCEL);
    }
    // A stream does not close while it has unread data.
    stream.resume();
  }

  /** Whether the agent has said that it did nothing about a stream. https://www.rfc-editor.org/rfc/rfc9113#section-8.7 */
  refused({ id = 0, rstCode }: ClientHttp2Stream): boolean {
    return rstCode === constants.NGHTTP2_REFUSED_STREAM || id > this.#lastStreamId;
  }

  /** To be called for each call's headers and data. */
  onData(): void {
    this.#pings = 0;
    this.#onAlive();
  }

  /** It takes no more calls, and closes after its last. */
  retire(): void {
    if (!this.#isRetired) this.onRetired();
    this.#isRetired = true;
    if (this.reservedStreams === 0) this.#destroy();
  }

  #onAlive(): void {
    this.#quietTicks = 0;
    this.#awaitedTicks = undefined;
  }

  #tick(): void {
    if (Date.now() - this.#tickedAt >= IDLE_TICKS * TICK_MS) this.retire();
    this.#tickedAt = Date.now();
    const quiet = ++this.#quietTicks;
    if (this.#awaitedTicks !== undefined) this.#awaitedTicks++;
    if (this.opening) {
      if (quiet >= CONNECT_TICKS) this.#destroy(networkFailure('ETIMEDOUT'));
    } else if (this.reservedStreams === 0) {
      // A call that was cancelled before any response came may have met a dead connection.
      if (quiet >= IDLE_TICKS || this.#awaitedTicks !== undefined) this.retire();
    } else if (this.#isPinging) {
      this.#awaitPing();
    } else if (quiet >= (QUICK_PING_TICKS[this.#pings] ?? SLOW_PING_TICKS) || this.#isAwaitedTooLong) {
      this.#ping();
    }
  }

  get #isAwaitedTooLong(): boolean {
    return this.#pings < QUICK_PING_TICKS.length && (this.#awaitedTicks ?? 0) >= (QUICK_PING_TICKS[0] as number);
  }

  #ping(): void {
    this.#pings++;
    this.#quietTicks = 0;
    this.#bytesRead = this.socket.bytesRead;
    // Node sends no ping after a GOAWAY frame. Only TCP's keep-alive is left then.
    if (this.#session.closed || this.#session.destroyed) return;
    this.#isPinging = true;
    this.#session.ping(() => {
      this.#isPinging = false;
      this.#onAlive();
    });
  }

  #awaitPing(): void {
    // A ping may be queued behind an upload. Any bytes from the agent, such as window updates, show that it is alive.
    if (this.socket.bytesRead !== this.#bytesRead) this.#onAlive();
    this.#bytesRead = this.socket.bytesRead;
    if (this.#quietTicks >= DEAD_TICKS) this.#destroy(networkFailure('ETIMEDOUT'));
    if (this.#quietTicks !== UNRESPONSIVE_TICKS) return;
    this.retire();
    for (const listener of this.#listeners) listener.onUnresponsive();
  }

  #destroy(error?: Error): void {
    this.#session.destroy(error);
    // Node waits for the other end to close, which a silent one never does.
    this.socket.destroy();
  }
}

export function networkFailure(code: string): Error {
  return Object.assign(new Error(`The connection failed (${code})`), { code });
}
