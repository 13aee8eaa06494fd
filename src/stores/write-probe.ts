import { raceSignal } from '../model/async.js';
import type { TaskChange, TaskStore } from './store.js';

/** How long an answer is reused, so that anyone may ask as often as they like. */
const FRESH_MS = 1000;
const TIMEOUT_MS = 2000;
const MAX_PADDING_CHARS = 2 ** 20;
const ID = 'write-probe';

/** Finds out whether a store can write, by saving a hidden task and deleting it. */
export class WriteProbe {
  #answer: Promise<boolean> | undefined;
  #staleAt = 0;
  #paddingChars = 0;

  constructor(private readonly store: Pick<TaskStore, 'save' | 'delete'>) {}

  /** A disk that was too full for this change may still take a small one, so the next probe is as large. */
  noteFailure({ id, snapshot = '', events = '', pieces }: TaskChange): void {
    if (id === ID) return;
    const chars = pieces ? MAX_PADDING_CHARS : snapshot.length + events.length;
    this.#paddingChars = Math.min(Math.max(this.#paddingChars, chars), MAX_PADDING_CHARS);
  }

  canWrite(): Promise<boolean> {
    if (this.#answer && Date.now() < this.#staleAt) return this.#answer;
    // A probe that hangs is not joined by more.
    this.#staleAt = Infinity;
    const probing = this.#probe().finally(() => {
      this.#staleAt = Date.now() + FRESH_MS;
    });
    this.#answer = raceSignal(probing, AbortSignal.timeout(TIMEOUT_MS)).then(
      () => true,
      () => false,
    );
    return this.#answer;
  }

  async #probe(): Promise<void> {
    // Random, since a database may compress it.
    const padding = Array.from({ length: this.#paddingChars / 36 }, () => crypto.randomUUID()).join('');
    await this.store.save({
      id: ID,
      agent: ID,
      scope: ID,
      context: ID,
      after: 0,
      count: 1,
      snapshot: JSON.stringify({ padding }),
      state: 'TASK_STATE_COMPLETED',
      updatedAt: Date.now(),
      isRunning: false,
      isReply: true,
    });
    await this.store.delete(ID);
    this.#paddingChars = 0;
  }
}
