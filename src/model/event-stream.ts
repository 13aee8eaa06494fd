/** A promise asks the producer to pause until it resolves, and `'stop'` asks it to end the stream. */
export type Flow = Promise<void> | 'stop' | undefined;

export type Listener<T> = (event: T) => Flow;

/** Pushes events to `emit` until there are no more or `signal` aborts. It settles when the stream ends. */
export type Producer<T> = (emit: Listener<T>, signal: AbortSignal | undefined) => Promise<void>;

/**
 * A stream that starts when it is read, by `for await` or by `pipe`.
 * Relays use `pipe`, which hands events on without a promise for each.
 */
export class EventStream<T> implements AsyncIterable<T> {
  readonly #produce: Producer<T>;
  readonly #signal: AbortSignal | undefined;

  constructor(produce: Producer<T>, signal?: AbortSignal) {
    this.#produce = produce;
    this.#signal = signal;
  }

  pipe(listener: Listener<T>, signal = this.#signal): Promise<void> {
    return this.#produce(listener, signal);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<T, void> {
    this.#signal?.throwIfAborted();
    const reader = new AbortController();
    const abort = () => reader.abort(this.#signal?.reason);
    this.#signal?.addEventListener('abort', abort);

    let queue: T[] = [];
    let ended = false;
    let arrival = gate();
    let room = gate();
    const done = this.#produce((event) => {
      arrival.open();
      return queue.push(event) < READ_AHEAD ? undefined : room.opened;
    }, reader.signal).finally(() => {
      ended = true;
      arrival.open();
    });
    // The failure is thrown below, after the events that came before it.
    done.catch(() => {});

    try {
      while (!ended || queue.length > 0) {
        if (queue.length === 0) await arrival.opened;
        const batch = queue;
        queue = [];
        room.open();
        [arrival, room] = [gate(), gate()];
        for (const event of batch) {
          reader.signal.throwIfAborted();
          yield event;
        }
      }
      await done;
    } finally {
      this.#signal?.removeEventListener('abort', abort);
      if (!ended) reader.abort();
      room.open();
    }
  }
}

const READ_AHEAD = 16;

export interface Gate {
  opened: Promise<void>;
  open(): void;
}

/** A promise and the means to resolve it. */
export function gate(): Gate {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}
