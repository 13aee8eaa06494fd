/** Lets a limited number through at once, in the order in which they came. */
export class Semaphore {
  #taken = 0;
  readonly #waiters = new Set<() => void>();

  constructor(private readonly limit: number) {}

  get taken(): number {
    return this.#taken;
  }

  get waiting(): number {
    return this.#waiters.size;
  }

  /** If `signal` aborts during the wait, it rejects with the reason, and takes nothing. */
  async acquire(signal?: AbortSignal): Promise<void> {
    if (this.#taken < this.limit) {
      this.#taken++;
      return;
    }
    signal?.throwIfAborted();
    await new Promise<void>((resolve, reject) => {
      const enter = () => {
        signal?.removeEventListener('abort', leave);
        resolve();
      };
      const leave = () => {
        this.#waiters.delete(enter);
        reject(signal?.reason);
      };
      this.#waiters.add(enter);
      signal?.addEventListener('abort', leave);
    });
  }

  release(): void {
    const [next] = this.#waiters;
    if (!next) {
      this.#taken--;
      return;
    }
    this.#waiters.delete(next);
    next();
  }

  async run<Result>(work: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    await this.acquire(signal);
    try {
      return await work();
    } finally {
      this.release();
    }
  }
}
