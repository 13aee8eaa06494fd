import { constants, type ServerHttp2Stream } from 'node:http2';
import type { Deferred } from '../../model/async.js';
import { deferred } from '../../model/async.js';
import { type Reservation, UNCOUNTED_BYTES } from '../../model/budget.js';
import { A2aError, CALLER_LEFT } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import { tooLarge } from '../../model/limits.js';
import { STALL_MS, UPLOAD_STALLED } from '../http/exchange.js';
import { decompress, type GrpcMessage, MessageReader, PREFIX_BYTES, toFrame } from './messages.js';
import type { TrailerWriter } from './trailers.js';

// The serving side of a call, directly on node:http2. With @grpc/grpc-js a call costs 50% more.

const UNIT_MS: Record<string, number> = { H: 3_600_000, M: 60_000, S: 1000, m: 1, u: 1e-3, n: 1e-6 };
/** gRPC has no use for a date. Node spreads these and then sets `endStream`, which is slow unless it is there. */
const WITH_TRAILERS = { waitForTrailers: true, sendDate: false, endStream: false };
/** A stream buffers this much before it holds its source back. A larger message is counted until it has been sent. */
const BUFFERED_BYTES = 16 * 1024;
/** Node tells of no progress within one write, so a large message goes in slices. */
const SLICE_BYTES = 128 * 1024;

/** The caller's deadline, in milliseconds from now. */
export function readGrpcTimeout(headers: HeaderMap): number | undefined {
  const [, amount, unit = ''] = /^(\d{1,8})([HMSmun])$/.exec(String(headers['grpc-timeout'])) ?? [];
  return amount === undefined ? undefined : Math.min(Number(amount) * (UNIT_MS[unit] ?? 0), 2 ** 31 - 1);
}

/** One call, whose bytes count against `reservation`. Each message out comes with `PREFIX_BYTES` of room before it. */
export class GrpcStream {
  /** What to send with the first message. */
  readonly replyHeaders: HeaderMap = { ':status': '200', 'content-type': 'application/grpc' };
  #drain: Deferred | undefined;
  #stall: NodeJS.Timeout | undefined;
  /** Set while a large message, or any that waits behind one, is being sent. */
  #sending: Promise<void> | undefined;

  constructor(
    private readonly stream: ServerHttp2Stream,
    readonly headers: HeaderMap,
    readonly reservation: Reservation,
  ) {
    // gRPC asks for this only in answer to a caller that compresses.
    if (headers['grpc-encoding']) this.replyHeaders['grpc-accept-encoding'] = 'identity,gzip';
  }

  get remoteAddress(): string | undefined {
    return this.stream.session?.socket.remoteAddress;
  }

  /** The call's one message. */
  read(maxBytes: number): Promise<Buffer> {
    const { stream, reservation } = this;
    return new Promise((resolve, reject) => {
      const reader = new MessageReader();
      let stall: NodeJS.Timeout | undefined;
      const onStall = () => (reservation.budget.isShort ? fail(UPLOAD_STALLED) : stall?.refresh());
      const onData = (chunk: Buffer) => {
        reader.push(chunk);
        const { heldBytes, nextLength } = reader;
        try {
          if (nextLength > maxBytes) throw tooLarge(maxBytes);
          if (heldBytes > PREFIX_BYTES + nextLength) throw notOneMessage();
          reservation.hold(heldBytes, nextLength);
        } catch (error) {
          return fail(error);
        }
        if (heldBytes > UNCOUNTED_BYTES) stall = stall?.refresh() ?? setTimeout(onStall, STALL_MS);
      };
      const onEnd = () => {
        const message = reader.take();
        if (!message) return fail(notOneMessage());
        stop();
        resolve(message.isCompressed ? this.#decompress(message, maxBytes) : message.bytes);
      };
      const onAborted = () => fail(CALLER_LEFT);
      const stop = () => {
        clearTimeout(stall);
        stream.off('data', onData).off('end', onEnd).off('aborted', onAborted);
      };
      const fail = (error: unknown) => {
        stop();
        reader.clear();
        reject(error);
      };
      if (this.#isClosed) reject(CALLER_LEFT);
      else stream.on('data', onData).on('end', onEnd).on('aborted', onAborted);
    });
  }

  /** Each message of a call that has many small ones. */
  async *readEach(maxBytes: number): AsyncGenerator<Buffer> {
    const reader = new MessageReader();
    for await (const chunk of this.stream.iterator({ destroyOnReturn: false })) {
      reader.push(chunk);
      while (reader.nextLength <= maxBytes) {
        const message = reader.take();
        if (!message) break;
        yield message.isCompressed ? this.#decompress(message, maxBytes) : message.bytes;
      }
      if (reader.nextLength > maxBytes) throw tooLarge(maxBytes);
    }
  }

  async #decompress({ bytes }: GrpcMessage, maxBytes: number): Promise<Buffer> {
    if (this.headers['grpc-encoding'] !== 'gzip')
      throw new A2aError('METHOD_NOT_FOUND', 'Only gzip compression is supported');
    return decompress(bytes, (size) => {
      if (size > maxBytes) throw tooLarge(maxBytes);
      this.reservation.hold(Math.max(size, bytes.length));
    });
  }

  /** Returns a promise if the caller reads too slowly (backpressure). Throws if there is no memory for the message. */
  write(message: Buffer): Promise<void> | undefined {
    const { reservation } = this;
    const frame = toFrame(message);
    const { length } = frame;
    if (length <= BUFFERED_BYTES && !this.#sending) return this.#send(frame);
    // The answer to a message that has run is never refused here.
    reservation.addAnswer(length, !reservation.isOwed);
    const sent =
      length <= SLICE_BYTES && !this.#sending ? this.#resetIfStalled(this.#send(frame)) : this.#enqueue(frame);
    const release = () => reservation.addAnswer(-length, false);
    if (sent) sent.then(release);
    else release();
    return sent;
  }

  #send(frame: Buffer): Promise<void> | undefined {
    const { stream } = this;
    if (!this.#open()) return undefined;
    // Events that come together go out together.
    if (stream.writableCorked === 0) {
      stream.cork();
      process.nextTick(() => stream.uncork());
    }
    return stream.write(frame) ? undefined : this.#drained();
  }

  /** Ends the call with the status OK, after a last message if there is one. */
  end(message?: Buffer): void {
    if (message && message.length > BUFFERED_BYTES) {
      this.write(message);
      this.#finish({ 'grpc-status': '0' });
    } else {
      this.#finish({ 'grpc-status': '0' }, message);
    }
  }

  fail(writeTrailers: TrailerWriter): void {
    const { stream } = this;
    if (this.#isClosed || stream.writableEnded) return;
    if (stream.headersSent) {
      this.#finish(writeTrailers({}));
      return;
    }
    // gRPC clients retry only a "Trailers-Only" response, which has its status in the first headers.
    stream.respond(writeTrailers(this.replyHeaders), { endStream: true });
    this.#stopRequest();
  }

  /** The caller need not send the rest of its request. https://www.rfc-editor.org/rfc/rfc9113#section-8.1 */
  #stopRequest(): void {
    const { stream } = this;
    if (!stream.readableEnded) setImmediate(() => this.#isClosed || stream.resume().close());
  }

  #finish(trailers: HeaderMap, message?: Buffer): void {
    const { stream } = this;
    if (this.#sending) {
      this.#sending.then(() => this.#finish(trailers, message));
    } else if (this.#open()) {
      stream.on('wantTrailers', () => {
        stream.sendTrailers(trailers);
        this.#stopRequest();
      });
      stream.end(message && toFrame(message));
    }
  }

  #enqueue(frame: Buffer): Promise<void> {
    const sent = this.#sending?.then(() => this.#sendInSlices(frame)) ?? this.#sendInSlices(frame);
    const sending: Promise<void> = sent.then(() => {
      if (this.#sending === sending) this.#sending = undefined;
    });
    this.#sending = sending;
    return sending;
  }

  async #sendInSlices(frame: Buffer): Promise<void> {
    // Copies, since a socket that is not read keeps its last write, and with a view it would keep the whole message.
    for (let at = 0; at < frame.length && !this.#isClosed; at += SLICE_BYTES)
      await this.#resetIfStalled(this.#send(Buffer.from(frame.subarray(at, at + SLICE_BYTES))));
  }

  /** Resets the call if its caller does not read while memory is short. */
  #resetIfStalled(drain: Promise<void> | undefined): Promise<void> | undefined {
    if (!drain || this.#stall) return drain;
    this.#stall = setInterval(() => {
      if (!this.reservation.budget.isShort) return;
      this.stream.close(constants.NGHTTP2_CANCEL);
      this.stream.destroy();
    }, STALL_MS).unref();
    return drain;
  }

  #drained(): Promise<void> {
    const { stream } = this;
    if (!this.#drain) {
      const drain = deferred();
      const done = () => {
        stream.off('drain', done).off('close', done).off('aborted', done);
        clearInterval(this.#stall);
        this.#drain = this.#stall = undefined;
        drain.resolve();
      };
      stream.on('drain', done).on('close', done).on('aborted', done);
      this.#drain = drain;
    }
    return this.#drain.promise;
  }

  get #isClosed(): boolean {
    return this.stream.destroyed || this.stream.closed;
  }

  #open(): boolean {
    const { stream } = this;
    if (this.#isClosed || stream.writableEnded) return false;
    if (!stream.headersSent) stream.respond(this.replyHeaders, WITH_TRAILERS);
    return true;
  }
}

function notOneMessage(): A2aError {
  return new A2aError('INVALID_REQUEST', 'The call must hold exactly one whole message');
}
