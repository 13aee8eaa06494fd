import { type Gate, gate } from '../model/event-stream.js';
import { tooLarge } from '../model/limits.js';
import type { HeaderMap } from '../model/service.js';
import { CALLER_LEFT, type Exchange, type TextSink } from './exchange.js';

const STREAM_BUFFER_BYTES = 64 * 1024;

/** An exchange on the web's `Request` and `Response`. */
export class FetchExchange implements Exchange {
  readonly method: string;
  readonly headers: HeaderMap;
  readonly isEncrypted: boolean;
  readonly url: string;
  readonly response: Promise<Response>;
  readonly #controller = new AbortController();
  #resolve!: (response: Response) => void;

  constructor(
    private readonly request: Request,
    readonly mountPath: string,
  ) {
    const { host, protocol, pathname, search } = new URL(request.url);
    this.method = request.method;
    this.headers = { host, ...Object.fromEntries(request.headers) };
    this.isEncrypted = protocol === 'https:';
    this.url = withoutPrefix(pathname + search, mountPath) ?? pathname + search;
    this.response = new Promise((resolve) => {
      this.#resolve = resolve;
    });
    request.signal.addEventListener('abort', () => this.#controller.abort(CALLER_LEFT), { once: true });
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  async readBody(maxBytes: number): Promise<Buffer> {
    if (Number(this.headers['content-length']) > maxBytes) throw tooLarge(maxBytes);
    const chunks: Uint8Array[] = [];
    let bytes = 0;
    for await (const chunk of this.request.body ?? []) {
      bytes += chunk.length;
      if (bytes > maxBytes) throw tooLarge(maxBytes);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  }

  respond(status: number, headers: HeaderMap, body?: string | Buffer | ReadableStream): void {
    const pairs = Object.entries(headers).flatMap(([name, values]) =>
      [values ?? []].flat().map((value): [string, string] => [name, value]),
    );
    this.#resolve(new Response(this.method === 'HEAD' ? undefined : body, { status, headers: pairs }));
  }

  respondWithStream(headers: HeaderMap): TextSink {
    let stream!: ReadableStreamDefaultController<Uint8Array>;
    let room: Gate | undefined;
    let isCancelled = false;
    const makeRoom = () => {
      room?.open();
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

    const write = (text: string) => {
      if (isCancelled || text === '') return undefined;
      stream.enqueue(Buffer.from(text));
      if ((stream.desiredSize ?? 0) <= 0) room ??= gate();
      return room?.opened;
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

/** The rest of `url` after `prefix`, or nothing if it is not under it. */
export function withoutPrefix(url: string, prefix: string): string | undefined {
  const rest = url.startsWith(prefix) ? url.slice(prefix.length) : undefined;
  if (rest === '' || rest?.startsWith('?')) return `/${rest}`;
  return rest?.startsWith('/') ? rest : undefined;
}
