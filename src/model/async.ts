// Timers and promises that work alike on every runtime.

export type Timer = ReturnType<typeof setTimeout>;

export interface Deferred {
  promise: Promise<void>;
  resolve(): void;
}

/** A promise and the function that resolves it. */
export function deferred(): Deferred {
  let resolve!: () => void;
  const promise = new Promise<void>((given) => {
    resolve = given;
  });
  return { promise, resolve };
}

/** The longest delay that a timer takes, about 25 days. A timer with a longer one, or with `Infinity`, fires at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** A timer that does not keep the process alive. */
export function setBackgroundTimeout(work: () => void, ms: number): Timer {
  const timer = setTimeout(work, ms);
  // Where timers are numbers, they keep nothing alive in the first place.
  (timer as { unref?(): void }).unref?.();
  return timer;
}

/** It rejects with the signal's reason. A `background` wait does not keep the process alive. */
export function sleep(ms: number, options: { signal?: AbortSignal; background?: boolean } = {}): Promise<void> {
  let timer: Timer | undefined;
  const elapsed = new Promise<void>((resolve) => {
    timer = options.background ? setBackgroundTimeout(resolve, ms) : setTimeout(resolve, ms);
  });
  return raceSignal(elapsed, options.signal).finally(() => clearTimeout(timer));
}

/** Waits for `work` to succeed or fail, for at most `ms`. Resolves with whether it has. */
export function settlesWithin(work: Promise<unknown>, ms: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = ms > 0 ? setTimeout(resolve, ms, false) : void resolve(false);
    const done = () => {
      clearTimeout(timer);
      resolve(true);
    };
    work.then(done, done);
  });
}

/** Like `Promise.all` over `items`, with at most `limit` under way. After a failure, no more are begun. */
export async function mapConcurrently<Item, Result>(
  items: readonly Item[],
  limit: number,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const queue = [...items.entries()];
  async function drain(): Promise<void> {
    for (let entry = queue.shift(); entry; entry = queue.shift()) results[entry[0]] = await work(entry[1]);
  }
  await Promise.all(items.slice(0, limit).map(drain)).finally(() => queue.splice(0));
  return results;
}

/** Stops waiting for `work` when `signal` aborts, without stopping the work. */
export function raceSignal<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
    if (signal.aborted) abort();
    else signal.addEventListener('abort', abort);
  });
}
