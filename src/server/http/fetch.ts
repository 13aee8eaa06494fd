import { readBytes, toWebBody } from '../../bindings/http/web-streams.js';
import type { Deferred } from '../../model/async.js';
import { deferred } from '../../model/async.js';
import type { WaitUntil } from '../../model/call.js';
import { CALLER_LEFT } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import { toHeaderPairs } from '../../model/headers.js';
import type { TextBody } from '../../model/json/stringify.js';
import { encodeUtf8 } from '../../model/json/utf8.js';
import { tooLarge } from '../../model/limits.js';
import type { HttpExchange, TextSink } from './exchange.js';
import { withoutPrefix } from './paths.js';

const STREAM_BUFFER_BYTES = 64 * 1024;

/** An exchange on the web's `Request` and `Response`. */
export class FetchExchange implements HttpExchange {
  readonly method: string;
  readonly headers: HeaderMap;
  readonly isEncrypted: boolean;
  readonly url: string;
  readonly response: Promise<Response>;
  readonly #controller = new AbortController();
  #resolve!: (response: Response) => void;

  constructor(
    readonly native: Request,
    readonly mountPath: string,
    readonly waitUntil: WaitUntil | undefined,
  ) {
    const { host, protocol, pathname, search } = new URL(native.url);
    this.method = native.method;
    this.headers = { host, ...Object.fromEntries(native.headers) };
    this.isEncrypted = protocol === 'https:';
    this.url = withoutPrefix(pathname + search, mountPath) ?? pathname + search;
    this.response = new Promise((resolve) => {
      this.#resolve = resolve;
    });
    native.signal.addEventListener('abort', () => this.#controller.abort(CALLER_LEFT), { once: true });
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  async readBody(maxBytes: number): Promise<Uint8Array> {
    if (Number(this.headers['content-length']) > maxBytes) throw tooLarge(maxBytes);
    return readBytes(this.native.body, maxBytes, tooLarge);
  }

  respond(status: number, headers: HeaderMap, body?: TextBody | ReadableStream): void {
    const content = Array.isArray(body) ? toWebBody(body) : body;
    this.#resolve(
      new Response(this.method === 'HEAD' ? undefined : content, { status, headers: toHeaderPairs(headers) }),
    );
  }

  defer<T>(work: (argument: T) => void, argument: T): void {
    queueMicrotask(() => work(argument));
  }

  respondWithStream(headers: HeaderMap): TextSink {
    let stream!: ReadableStreamDefaultController<Uint8Array>;
    let room: Deferred | undefined;
    let isCancelled = false;
    const makeRoom = () => {
      room?.resolve();
      room = undefined;
    };
    const source = {
      start(controller: typeof stream) {
        stream = controller;
      },
      pull: makeRoom,
      cancel: () => {
        isCancelled = true;
        this.#controller.abort(CALLER_LEFT);
        makeRoom();
      },
    };
    this.respond(
      200,
      headers,
      new ReadableStream(source, new ByteLengthQueuingStrategy({ highWaterMark: STREAM_BUFFER_BYTES })),
    );

    const write = (text: string | Uint8Array) => {
      if (isCancelled || text === '') return undefined;
      stream.enqueue(typeof text === 'string' ? encodeUtf8(text) : text);
      if ((stream.desiredSize ?? 0) <= 0) room ??= deferred();
      return room?.promise;
    };
    return {
      write,
      end(text) {
        write(text);
        if (!isCancelled) stream.close();
      },
    };
  }
}
