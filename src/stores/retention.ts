import { sleep } from '../model/async.js';
import type { TaskStore } from './store.js';

const MAX_INTERVAL_MS = 60_000;
/** Between two batches, so that calls get their turn at the store. */
const PAUSE_MS = 10;

export function checkRetainMs(retainMs: number | undefined): void {
  if (retainMs !== undefined && !(Number.isFinite(retainMs) && retainMs >= 1000))
    throw new TypeError('retainMs must be a number of milliseconds, from 1000 up');
}

/** Deletes one agent's finished tasks once they are `retainMs` old. */
export class Retention {
  #dueAt = 0;
  #isStopped = false;

  /** `review` sees each batch first. A task that it changes is no longer old, and so stays. */
  constructor(
    private readonly store: TaskStore,
    private readonly agent: string,
    private readonly retainMs: number,
    private readonly review?: (ids: string[], before: number) => Promise<void>,
  ) {}

  /** It never rejects: what fails is tried again when next due. */
  async runIfDue(): Promise<void> {
    if (Date.now() < this.#dueAt) return;
    const interval = Math.min(this.retainMs / 10, MAX_INTERVAL_MS);
    const before = Math.max(0, Math.floor(Date.now() - this.retainMs));
    try {
      while (!this.#isStopped) {
        // Not `Infinity`: on a runtime that stops work when its request ends, this loop may never finish.
        this.#dueAt = Date.now() + MAX_INTERVAL_MS;
        const ids = await this.store.findExpired(this.agent, before);
        if (ids.length === 0) break;
        await this.review?.(ids, before);
        await this.store.deleteExpired(ids, before);
        await sleep(PAUSE_MS, { background: true });
      }
    } catch {
      // The store has logged it.
    }
    this.#dueAt = Date.now() + interval;
  }

  stop(): void {
    this.#isStopped = true;
  }
}
