import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Http2ServerRequest, Http2ServerResponse } from 'node:http2';
import type { Socket } from 'node:net';
import { finished, type Readable } from 'node:stream';
import type { TLSSocket } from 'node:tls';
import { type Budget, type Reservation, UNCOUNTED_BYTES } from '../../model/budget.js';
import type { WaitUntil } from '../../model/call.js';
import { CALLER_LEFT, ownError } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import type { TextBody } from '../../model/json/stringify.js';
import { tooLarge } from '../../model/limits.js';
import { admitBody } from '../../server/http/body.js';
import type { HttpExchange, RequestBody, TextSink } from '../../server/http/exchange.js';
import { byteLengthOf } from './body.js';

/** While memory is short, a transfer that stalls for this long is aborted. */
export const STALL_MS = 10_000;
export const UPLOAD_STALLED = ownError('TIMEOUT', "The request's body stopped coming", { httpStatus: 408 });

const controllers = new WeakMap<Socket, AbortController>();

/** A caller leaves by closing its socket, so one signal serves all the calls on it. HTTP/2 gives each a stand-in. */
export function controllerOf(socket: Socket): AbortController {
  let controller = controllers.get(socket);
  if (controller === undefined) {
    const created = new AbortController();
    if (socket.destroyed) created.abort(CALLER_LEFT);
    else socket.once('close', () => created.abort(CALLER_LEFT));
    // Keeps one listener. Otherwise the signal would rebuild its listener table on each call.
    created.signal.addEventListener('abort', () => {});
    controllers.set(socket, created);
    controller = created;
  }
  return controller;
}

/** A request of `node:http` or `node:http2`. */
export type NodeRequest = IncomingMessage | Http2ServerRequest;
/** A response of `node:http` or `node:http2`. */
export type NodeResponse = ServerResponse | Http2ServerResponse;

/** An exchange on `node:http`, or on the compatibility API of `node:http2`. */
export class NodeExchange implements HttpExchange, TextSink {
  readonly method: string;
  readonly headers: HeaderMap;
  readonly signal: AbortSignal;
  /** The two kinds of response agree on all that is used, though their types do not. */
  private readonly response: ServerResponse;
  /** Set where no middleware can be watching the response, so a stream's chunks may go straight to the socket. */
  ownsResponse = false;
  #socket: Socket | undefined;
  #drained: Promise<void> | undefined;

  constructor(
    readonly native: NodeRequest & { body?: unknown },
    response: NodeResponse,
    readonly url = native.url ?? '/',
    readonly mountPath = '',
    readonly waitUntil?: WaitUntil,
  ) {
    const { headers } = native;
    this.response = response as ServerResponse;
    this.method = native.method ?? 'GET';
    this.headers = headers[':authority'] ? { ...headers, host: headers[':authority'] } : headers;
    this.signal = controllerOf(native.socket).signal;
  }

  get isEncrypted(): boolean {
    return (this.native.socket as Partial<TLSSocket>).encrypted === true;
  }

  get remoteAddress(): string | undefined {
    return this.native.socket.remoteAddress;
  }

  defer<T>(work: (argument: T) => void, argument: T): void {
    process.nextTick(work, argument);
  }

  // The rest of a refused body is read and dropped. Closing instead would lose the answer at most clients.
  readBody(maxBytes: number, reservation: Reservation): Promise<RequestBody> {
    const request: Readable = this.native;
    return new Promise((resolve, reject) => {
      const expected = admitBody(this.headers, maxBytes, reservation);
      if (request.readableEnded) {
        reservation.hold(expected);
        return resolve(alreadyRead(this.native.body));
      }
      let chunks: Buffer[] = [];
      let stall: NodeJS.Timeout | undefined;
      const onStall = () => (reservation.budget.isShort ? finish(UPLOAD_STALLED) : stall?.refresh());
      const onData = (chunk: Buffer) => {
        const bytes = reservation.held + chunk.length;
        try {
          if (bytes > maxBytes) throw tooLarge(maxBytes);
          reservation.hold(bytes, expected);
        } catch (error) {
          return finish(error);
        }
        chunks.push(chunk);
        if (bytes > UNCOUNTED_BYTES && bytes !== expected) stall = stall?.refresh() ?? setTimeout(onStall, STALL_MS);
      };
      const finish = (error?: unknown) => {
        clearTimeout(stall);
        request.off('data', onData).off('end', finish).off('error', onError);
        if (error) reject(error);
        else resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks));
        chunks = [];
      };
      const onError = () => finish(CALLER_LEFT);
      request.on('data', onData).on('end', finish).on('error', onError);
    });
  }

  whenSent(budget: Budget, done: () => void): void {
    const { response } = this;
    const isEnding = response.writableEnded && !response.writableFinished && this.signal.reason !== CALLER_LEFT;
    const sent = isEnding ? this.#ended() : this.#drained;
    if (!sent) {
      done();
      return;
    }
    // A socket's time-out does not fire while a long write makes progress.
    const onStall = () => (budget.isShort ? response.destroy() : response.setTimeout(STALL_MS));
    response.setTimeout(STALL_MS).on('timeout', onStall);
    sent.then(() => {
      response.off('timeout', onStall);
      if (!response.writableEnded) response.setTimeout(0);
      done();
    });
  }

  /** A response that waits behind another on its connection is not told when that closes. */
  #ended(): Promise<void> {
    const { socket } = this.native;
    return new Promise((resolve) => {
      const done = () => {
        socket.off('close', done);
        resolve();
      };
      socket.on('close', done);
      this.response.once('close', done);
    });
  }

  respond(status: number, headers: HeaderMap, body?: TextBody): void {
    // An application's own middleware, such as a time limit, may have answered already.
    if (this.response.headersSent) return;
    const { response } = this;
    if (body !== undefined) headers['content-length'] = String(byteLengthOf(body));
    response.writeHead(status, headers);
    if (typeof body === 'object') for (const piece of body) response.write(piece);
    const last = typeof body === 'string' ? body : undefined;
    if (status < 400 || response.shouldKeepAlive !== false || this.native.complete) {
      response.end(last);
      return;
    }
    // Ending closes this connection, and a caller that is still sending would get a reset in place of its refusal.
    response.write(last ?? '');
    finished((this.native as Readable).resume(), () => response.end());
  }

  respondWithStream(headers: HeaderMap): TextSink {
    const { response } = this;
    if (response.headersSent) return { write: () => undefined, end() {} };
    // Corked, so that the headers still share a packet with the first event. Flushed, so that Node keeps them as one string.
    // The socket is corked and not the response, which from Node 22 on loses what is written if it ends meanwhile.
    const socket = this.native.httpVersionMajor === 1 ? response.socket : undefined;
    socket?.cork();
    response.writeHead(200, headers).flushHeaders();
    process.nextTick(() => response.writableEnded || socket?.uncork());
    if (this.ownsResponse && response.chunkedEncoding) this.#socket = socket ?? undefined;
    return this;
  }

  write(text: string | Uint8Array): Promise<void> | undefined {
    const { response } = this;
    const socket = this.#socket;
    // The response would make four writes of a chunk, and join them again a tick later.
    const hasRoom =
      socket?.writable && typeof text === 'string'
        ? socket.write(`${Buffer.byteLength(text).toString(16)}\r\n${text}\r\n`)
        : response.write(text);
    if (hasRoom || response.destroyed || this.signal.reason === CALLER_LEFT) return undefined;
    this.#drained ??= new Promise((resolve) => {
      const writer = socket ?? response;
      const done = () => {
        writer.off('drain', done).off('close', done);
        response.off('finish', done);
        this.#drained = undefined;
        resolve();
      };
      writer.on('drain', done).on('close', done);
      response.on('finish', done);
    });
    return this.#drained;
  }

  end(text: string): void {
    this.response.end(text);
  }
}

/** What a framework's body parser left behind. */
function alreadyRead(body: unknown): RequestBody {
  if (body instanceof Buffer) return body;
  return typeof body === 'string' || body === undefined ? Buffer.from(body ?? '') : { parsed: body };
}
