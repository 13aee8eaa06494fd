import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { tooLarge } from '../model/limits.js';
import type { HeaderMap } from '../model/service.js';
import { CALLER_LEFT, type Exchange, type TextSink } from './exchange.js';

const controllers = new WeakMap<Socket, AbortController>();

/** Over HTTP/1.1 a caller leaves by closing its socket, so one signal serves all the calls on it. */
export function controllerOf(socket: Socket): AbortController {
  let controller = controllers.get(socket);
  if (controller === undefined) {
    const created = new AbortController();
    if (socket.destroyed) created.abort(CALLER_LEFT);
    else socket.once('close', () => created.abort(CALLER_LEFT));
    // If its listeners came and went to none, the signal would rebuild its table of them on each call.
    created.signal.addEventListener('abort', () => {});
    controllers.set(socket, created);
    controller = created;
  }
  return controller;
}

/** An exchange on `node:http`. */
export class NodeExchange implements Exchange, TextSink {
  readonly method: string;
  readonly headers: HeaderMap;
  readonly signal: AbortSignal;

  constructor(
    private readonly request: IncomingMessage & { body?: unknown },
    private readonly response: ServerResponse,
    readonly url = request.url ?? '/',
    readonly mountPath = '',
  ) {
    this.method = request.method ?? 'GET';
    this.headers = request.headers;
    this.signal = controllerOf(request.socket).signal;
  }

  get isEncrypted(): boolean {
    return 'encrypted' in this.request.socket;
  }

  readBody(maxBytes: number): Promise<Buffer | { parsed: unknown }> {
    const { request } = this;
    // The rest of a refused body is read and dropped. Closing instead would lose the answer at most clients.
    if (Number(request.headers['content-length']) > maxBytes) return Promise.reject(tooLarge(maxBytes));
    if (request.readableEnded) return Promise.resolve(alreadyRead(request.body));

    return new Promise((resolve, reject) => {
      let chunks: Buffer[] = [];
      let bytes = 0;
      const onData = (chunk: Buffer) => {
        bytes += chunk.length;
        if (bytes <= maxBytes) chunks.push(chunk);
        else finish(tooLarge(maxBytes));
      };
      const finish = (error?: unknown) => {
        request.off('data', onData).off('end', finish).off('error', onError);
        if (error) reject(error);
        else resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks));
        chunks = [];
      };
      const onError = () => finish(CALLER_LEFT);
      request.on('data', onData).on('end', finish).on('error', onError);
    });
  }

  respond(status: number, headers: HeaderMap, body?: string | Buffer): void {
    // An application's own middleware, such as a time limit, may have answered already.
    if (this.response.headersSent) return;
    if (body !== undefined) headers['content-length'] = String(Buffer.byteLength(body));
    this.response.writeHead(status, headers).end(body);
  }

  respondWithStream(headers: HeaderMap): TextSink {
    const { response } = this;
    if (response.headersSent) return { write: () => undefined, end() {} };
    // Corked, so that the headers still share a packet with the first event. Flushed, so that Node keeps them as one string.
    // The socket is corked and not the response, which from Node 22 on loses what is written if it ends meanwhile.
    const { socket } = response;
    socket?.cork();
    response.writeHead(200, headers).flushHeaders();
    process.nextTick(() => response.writableEnded || socket?.uncork());
    return this;
  }

  write(text: string): Promise<void> | undefined {
    const { response } = this;
    if (response.write(text) || response.destroyed) return undefined;
    this.#drained ??= new Promise((resolve) => {
      const done = () => {
        response.off('drain', done).off('close', done);
        this.#drained = undefined;
        resolve();
      };
      response.on('drain', done).on('close', done);
    });
    return this.#drained;
  }

  #drained: Promise<void> | undefined;

  end(text: string): void {
    this.response.end(text);
  }
}

/** What a framework's body parser left behind. */
function alreadyRead(body: unknown): Buffer | { parsed: unknown } {
  if (body instanceof Buffer) return body;
  return typeof body === 'string' || body === undefined ? Buffer.from(body ?? '') : { parsed: body };
}
