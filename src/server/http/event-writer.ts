import { DATA_FIELD, dataFrame, END_OF_EVENT, HEARTBEAT } from '../../bindings/http/sse.js';
import type { Timer } from '../../model/async.js';
import type { HeaderMap } from '../../model/headers.js';
import type { TextBody } from '../../model/json/stringify.js';
import type { HttpExchange, TextSink } from './exchange.js';

/** Past this much text, write at once, so that a burst feels backpressure. */
export const BATCH_CHARS = 64 * 1024;

/** Writes an SSE answer: the frames of one tick in one write, and a comment whenever the stream has been silent. */
export class EventWriter {
  #sink: TextSink | undefined;
  #pending = '';
  #behind: Promise<void> | undefined;
  #isEnded = false;
  #heartbeat: Timer;
  #opening: Timer | undefined;
  #writtenAt = performance.now();

  /** The headers wait for the first write, so that an early error can still have its own status. */
  constructor(
    private readonly exchange: HttpExchange,
    private readonly headers: () => HeaderMap,
    private readonly heartbeatMs: number,
  ) {
    this.#heartbeat = setTimeout(EventWriter.#beat, heartbeatMs, this);
  }

  get isOpen(): boolean {
    return this.#sink !== undefined || this.#pending !== '';
  }

  /** Sends the headers after `delayMs`, if no event has come by then. */
  openWithin(delayMs: number): void {
    if (!this.isOpen && !this.#isEnded) this.#opening ??= setTimeout(() => this.#write(HEARTBEAT), delayMs);
  }

  send(body: TextBody): Promise<void> | undefined {
    if (typeof body === 'string') return this.#write(dataFrame(body));
    for (const piece of [DATA_FIELD, ...body, END_OF_EVENT]) {
      if (typeof piece === 'string') this.#write(piece);
      else if (!this.#isEnded) this.#flush(piece);
    }
    return this.#behind;
  }

  #write(frame: string): Promise<void> | undefined {
    if (this.#isEnded) return undefined;
    if (this.#pending === '') this.exchange.defer(EventWriter.#flushLater, this);
    this.#pending += frame;
    if (this.#pending.length > BATCH_CHARS) this.#flush();
    return this.#behind;
  }

  end(lastFrame = ''): void {
    const text = this.#pending + lastFrame;
    this.abandon();
    (this.#sink ?? this.exchange.respondWithStream(this.headers())).end(text);
  }

  /** For an answer that will not be a stream after all. */
  abandon(): void {
    this.#isEnded = true;
    this.#pending = '';
    clearTimeout(this.#heartbeat);
    clearTimeout(this.#opening);
  }

  static #flushLater(writer: EventWriter): void {
    writer.#flush();
  }

  /** Writes the text that is pending, and then any `bytes`. */
  #flush(bytes?: Uint8Array): void {
    if ((this.#pending === '' && !bytes) || this.#isEnded) return;
    if (this.#sink === undefined) {
      clearTimeout(this.#opening);
      this.#opening = undefined;
      this.#sink = this.exchange.respondWithStream(this.headers());
    }
    const afterText = this.#pending ? this.#sink.write(this.#pending) : undefined;
    const behind = bytes ? this.#sink.write(bytes) : afterText;
    this.#pending = '';
    this.#writtenAt = performance.now();
    if (behind && !this.#behind) {
      this.#behind = behind.then(() => {
        this.#behind = undefined;
      });
    }
  }

  static #beat(writer: EventWriter): void {
    const heartbeatMs = writer.heartbeatMs;
    const dueInMs = writer.#writtenAt + heartbeatMs - performance.now();
    const isDue = dueInMs < 1;
    if (isDue && !writer.#behind) writer.#write(HEARTBEAT);
    writer.#heartbeat = setTimeout(EventWriter.#beat, isDue ? heartbeatMs : dueInMs, writer);
  }
}
