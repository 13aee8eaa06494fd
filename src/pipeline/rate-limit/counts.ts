import type { RateLimiterMemory } from 'rate-limiter-flexible';
import { settlesWithin } from '../../model/async.js';
import type { Logger } from '../../model/log.js';
import type { CallCount, TaskStore } from '../../stores/store.js';
import type { Rate } from './rate.js';
import { RecentMap } from './recent.js';

export const MAX_KEYS = 50_000;
/** A store that takes longer than this to count is not waited for again until it has been quicker. */
const STORE_WAIT_MS = 250;
const STORE_RETRY_MS = 1000;

export type CountingStore = Pick<TaskStore, 'countCall'>;

/** How many calls each key has made in its window: by the store's count while that answers, else by this process's. */
export class CallCounts {
  readonly #local: Promise<RateLimiterMemory>;
  /** The library keeps every key until its window ends, however many there are. */
  readonly #keys = new RecentMap<true>(MAX_KEYS, (key) => void this.#local.then((local) => local.delete(key)));
  #isStoreDown = false;
  #retryAt = 0;

  constructor(
    private readonly rate: Rate,
    private readonly store: CountingStore | undefined,
    private readonly log: Logger,
  ) {
    this.#local = import('rate-limiter-flexible/lib/RateLimiterMemory.js').then(
      ({ default: Limiter }) => new Limiter({ points: rate.calls, duration: rate.windowMs / 1000, keyPrefix: '' }),
    );
    // So that no call waits for the connection or the table.
    store?.countCall?.('', rate.windowMs).catch(() => {});
  }

  /** Counts a call. Resolves with how long its key must wait, which is 0 if it is within the rate. */
  async add(key: string): Promise<number> {
    const local = await this.#local;
    this.#keys.set(key, true);
    const { consumedPoints, msBeforeNext } = await local.penalty(key);
    // A flood is refused here, and costs the store nothing.
    if (consumedPoints > this.rate.calls) return msBeforeNext;
    const shared = this.store?.countCall && (await this.#addToStore(key));
    if (!shared) return 0;
    // The window here follows the store's, so that every replica lets the caller back in at the same time.
    const msLeft = Math.min(Math.max(shared.msLeft, 1), this.rate.windowMs);
    this.#keys.set(key, true);
    await local.set(key, shared.calls, msLeft / 1000);
    return shared.calls > this.rate.calls ? msLeft : 0;
  }

  /** How long the key must wait before it may make another call, as far as this process knows. */
  async waitOf(key: string): Promise<number> {
    const count = await (await this.#local).get(key);
    return count && count.consumedPoints >= this.rate.calls ? Math.max(count.msBeforeNext, 0) : 0;
  }

  #addToStore(key: string): Promise<CallCount | undefined> | undefined {
    if (!this.#isStoreDown) return this.#askStore(key);
    if (performance.now() >= this.#retryAt) this.#askStore(key);
    return undefined;
  }

  async #askStore(key: string): Promise<CallCount | undefined> {
    const { calls, windowMs } = this.rate;
    let count: CallCount | undefined;
    let reason = 'slow';
    this.#retryAt = Infinity;
    // Servers with different rates keep their own counts in one database.
    const asking = Promise.resolve(this.store?.countCall?.(`${calls}/${windowMs} ${key}`, windowMs))
      .then((answer) => {
        count = answer;
      })
      .catch((error) => {
        reason = error?.code ?? 'failed';
      })
      .finally(() => {
        this.#retryAt = performance.now() + STORE_RETRY_MS;
      });
    await settlesWithin(asking, STORE_WAIT_MS);
    if (!count && !this.#isStoreDown)
      this.log.warn({ reason }, 'the store does not count calls, so this replica applies the rate limit by itself');
    if (count && this.#isStoreDown) this.log.info({}, 'the rate limit is shared through the store again');
    this.#isStoreDown = !count;
    return count;
  }
}
