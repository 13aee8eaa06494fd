import type { Deferred } from './async.js';
import { deferred } from './async.js';

/**
 * What a `Listener` returns. A promise pauses the stream until it resolves, `'stop'` ends it, and `undefined`
 * continues.
 */
export type Flow = Promise<void> | 'stop' | undefined;

/** Receives each event of a stream. Its return value can pause or end the stream. */
export type Listener<T> = (event: T) => Flow;

/** Pushes events to `emit` until there are no more or `signal` aborts. It settles when the stream ends. */
export type Producer<T> = (emit: Listener<T>, signal: AbortSignal | undefined) => Promise<void>;

/** A stream of events. It starts when you read it, with `for await` or with `pipe`. */
export class EventStream<T> implements AsyncIterable<T> {
  readonly #produce: Producer<T>;
  readonly #signal: AbortSignal | undefined;

  /** Makes a stream of the events that `produce` emits. */
  constructor(produce: Producer<T>, signal?: AbortSignal) {
    this.#produce = produce;
    this.#signal = signal;
  }

  /**
   * Passes each event to `listener`, and resolves when the stream ends. It is cheaper than `for await`, which makes a
   * promise for each event.
   */
  pipe(listener: Listener<T>, signal = this.#signal): Promise<void> {
    return this.#produce(listener, signal);
  }

  [Symbol.asyncIterator](): AsyncIterableIterator<T> {
    return new EventIterator(this.#produce, this.#signal);
  }
}

const READ_AHEAD = 64;
const DONE = { done: true, value: undefined } as const;

/** Written out, since a generator would spend three promises on each event. */
class EventIterator<T> implements AsyncIterableIterator<T> {
  readonly #controller = new AbortController();
  #queue: T[] = [];
  #taken = 0;
  #arrival: Deferred | undefined;
  #room: Deferred | undefined;
  #end: Promise<unknown> | undefined;
  #hasEnded = false;

  constructor(
    private readonly produce: Producer<T>,
    private readonly signal: AbortSignal | undefined,
  ) {}

  [Symbol.asyncIterator](): this {
    return this;
  }

  async next(): Promise<IteratorResult<T>> {
    this.signal?.throwIfAborted();
    this.#end ??= this.#start();
    while (this.#taken === this.#queue.length) {
      // A failure comes after the events that were before it.
      if (this.#hasEnded)
        return this.#controller.signal.aborted && !this.signal?.aborted ? DONE : this.#end.then(() => DONE);
      [this.#queue, this.#taken] = [[], 0];
      this.#release();
      this.#arrival ??= deferred();
      await this.#arrival.promise;
    }
    return { done: false, value: this.#queue[this.#taken++] as T };
  }

  async return(): Promise<IteratorResult<T>> {
    if (!this.#hasEnded) this.#abort();
    [this.#queue, this.#taken, this.#hasEnded] = [[], 0, true];
    this.#end ??= Promise.resolve();
    return DONE;
  }

  #start(): Promise<void> {
    this.signal?.addEventListener('abort', this.#abort);
    const end = this.produce(this.#take, this.#controller.signal);
    const finish = () => {
      this.#hasEnded = true;
      this.signal?.removeEventListener('abort', this.#abort);
      this.#announce();
    };
    end.then(finish, finish);
    return end;
  }

  readonly #take: Listener<T> = (event) => {
    if (this.#hasEnded) return 'stop';
    this.#announce();
    if (this.#queue.push(event) < READ_AHEAD) return undefined;
    this.#room ??= deferred();
    return this.#room.promise;
  };

  readonly #abort = (): void => {
    this.#controller.abort(this.signal?.reason);
    this.#release();
  };

  #announce(): void {
    this.#arrival?.resolve();
    this.#arrival = undefined;
  }

  #release(): void {
    this.#room?.resolve();
    this.#room = undefined;
  }
}
