import { settlesWithin } from './async.js';

/** How long after they were fetched keys still serve, while their source is down. */
const MAX_STALE_MS = 60 * 60_000;
/** How long keys that are past their age are held back for a source that was well when last asked. */
const BRIEF_WAIT_MS = 250;
/** A fetch gives up by itself before this. One that has not was ended with its request, as on Workers. */
const LOST_MS = 6000;
const FIRST_RETRY_MS = 1000;
const MAX_RETRY_MS = 10_000;

/** Keys from a source that may be down or hung. At most one fetch is under way, and failed ones are spaced out. */
export class KeyCache<Keys> {
  #keys: Keys | undefined;
  #fetchedAt = -Infinity;
  #pending: { done: Promise<void>; startedAt: number } | undefined;
  #failure: { error: unknown; retryMs: number; at: number } | undefined;

  constructor(
    private readonly fetchKeys: () => Promise<Keys>,
    private readonly maxAgeMs: number,
  ) {}

  /** The known keys. They are renewed in the background from half their age on. */
  async get(): Promise<Keys> {
    const age = Date.now() - this.#fetchedAt;
    if (age >= MAX_STALE_MS) return this.newerThan(0);
    const pending = age >= this.maxAgeMs / 2 ? this.#fetch() : undefined;
    if (pending && age >= this.maxAgeMs && !this.#failure)
      await settlesWithin(pending.done, pending.startedAt + BRIEF_WAIT_MS - Date.now());
    return this.#keys as Keys;
  }

  /** Keys that were fetched within the last `ms`. It throws if the source cannot give them. */
  async newerThan(ms: number): Promise<Keys> {
    if (Date.now() - this.#fetchedAt < ms) return this.#keys as Keys;
    const hasEnded = async () => {
      const pending = this.#fetch();
      return !pending || settlesWithin(pending.done, pending.startedAt + LOST_MS - Date.now());
    };
    if (!(await hasEnded()) && !(await hasEnded())) throw new Error('The keys did not come in time');
    if (this.#failure) throw this.#failure.error;
    return this.#keys as Keys;
  }

  /** The fetch that is under way, or nothing if it is too soon after a failure. */
  #fetch() {
    const startedAt = Date.now();
    if (this.#pending && startedAt - this.#pending.startedAt < LOST_MS) return this.#pending;
    const failure = this.#failure;
    if (failure && startedAt - failure.at < failure.retryMs) return undefined;
    const end = (record: () => void) => {
      if (this.#pending?.done !== done) return;
      this.#pending = undefined;
      record();
    };
    const done: Promise<void> = this.fetchKeys().then(
      (keys) =>
        end(() => {
          this.#keys = keys;
          this.#fetchedAt = Date.now();
          this.#failure = undefined;
        }),
      (error) =>
        end(() => {
          const retryMs = failure ? Math.min(failure.retryMs * 2, MAX_RETRY_MS) : FIRST_RETRY_MS;
          this.#failure = { error, retryMs, at: Date.now() };
        }),
    );
    this.#pending = { done, startedAt };
    return this.#pending;
  }
}
