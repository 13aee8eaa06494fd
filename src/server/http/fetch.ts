import { chunksOf, toWebBody } from '../../bindings/http/web-streams.js';
import type { Deferred } from '../../model/async.js';
import { deferred } from '../../model/async.js';
import type { Budget, Reservation } from '../../model/budget.js';
import type { WaitUntil } from '../../model/call.js';
import { CALLER_LEFT } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import { toHeaderPairs } from '../../model/headers.js';
import type { TextBody } from '../../model/json/stringify.js';
import { concatBytes, encodeUtf8 } from '../../model/json/utf8.js';
import { tooLarge } from '../../model/limits.js';
import { admitBody } from './body.js';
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
  #room: Deferred | undefined;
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

  async readBody(maxBytes: number, reservation: Reservation): Promise<Uint8Array> {
    const expected = admitBody(this.headers, maxBytes, reservation);
    const chunks: Uint8Array[] = [];
    for await (const chunk of chunksOf(this.native.body)) {
      if (reservation.held + chunk.length > maxBytes) throw tooLarge(maxBytes);
      reservation.hold(reservation.held + chunk.length, expected);
      chunks.push(chunk);
    }
    return concatBytes(chunks);
  }

  /** The runtime takes a whole answer over, and does not tell when it is sent. */
  whenSent(_budget: Budget, done: () => void): void {
    if (this.#room) this.#room.promise.then(done);
    else done();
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
    let isCancelled = false;
    const makeRoom = () => {
      this.#room?.resolve();
      this.#room = undefined;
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
      if ((stream.desiredSize ?? 0) <= 0) this.#room ??= deferred();
      return this.#room?.promise;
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
