import type { Timer } from '../model/async.js';
import { mapConcurrently, setBackgroundTimeout } from '../model/async.js';
import { type Budget, Reservation } from '../model/budget.js';
import type { WaitUntil } from '../model/call.js';
import { isSettled } from '../model/task.js';
import type { Retention } from '../stores/retention.js';
import { type ActiveTasks, COULD_NOT_SAVE, SERVER_STOPPED } from './active-tasks.js';
import { forAnswer, HEAD_ONLY, loadRecord, reserveIn } from './loading.js';
import type { TaskWriter } from './task-writer.js';
import type { WebhookDispatcher } from './webhooks/dispatcher.js';

const SWEEP_MS = 1000;
const ABANDONED_AT_ONCE = 32;

/** Periodic upkeep: fails the tasks of dead processes, resumes undelivered webhooks, and prunes the store. */
export class Sweeper {
  #timer: Timer | undefined;
  #sweptAt = 0;
  #isStopped = false;

  constructor(
    private readonly tasks: ActiveTasks,
    private readonly writer: TaskWriter,
    private readonly dispatcher: WebhookDispatcher,
    private readonly budget: Budget,
    private readonly retention: Retention | undefined,
  ) {}

  /** Sweeps now, and schedules the next sweep. */
  async sweep(waitUntil?: WaitUntil): Promise<void> {
    this.#sweptAt = Date.now();
    try {
      const lost = [...this.tasks.lost];
      const { abandoned, undelivered } = await this.tasks.store.sweep(this.tasks.agent, lost);
      await mapConcurrently(abandoned, ABANDONED_AT_ONCE, ({ id, count }) => this.#endAbandoned(id, count));
      for (const id of lost) this.tasks.lost.delete(id);
      const deliveries = undelivered.map((key) => this.dispatcher.deliver(key));
      // These take their own time, and hold up neither the start nor the next sweep.
      const upkeep = [this.tasks.store.prune(this.#compact).catch(() => {}), this.retention?.runIfDue()];
      waitUntil?.(Promise.all([...deliveries, ...upkeep]));
    } finally {
      if (!this.#isStopped && !this.tasks.platform.endsWithRequest)
        this.#timer = setBackgroundTimeout(() => this.sweep().catch(() => {}), SWEEP_MS);
    }
  }

  /** Where nothing runs between requests, calls set the sweep off in place of a timer. */
  sweepIfDue(waitUntil: WaitUntil | undefined): void {
    if (waitUntil && Date.now() - this.#sweptAt >= SWEEP_MS) waitUntil(this.sweep(waitUntil).catch(() => {}));
  }

  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    this.retention?.stop();
  }

  async #endAbandoned(id: string, count: number): Promise<void> {
    if (this.tasks.isRunning(id)) return;
    const record = await loadRecord(this.tasks.store, id, HEAD_ONLY, reserveIn(undefined));
    if (record?.count !== count) return;
    if (!isSettled(record.task.status.state)) {
      await this.writer.interrupt(record, count, 'TASK_STATE_FAILED', {
        reason: this.tasks.lost.has(id) ? COULD_NOT_SAVE : SERVER_STOPPED,
      });
      return;
    }
    // A task that was waiting for credentials stays paused, for a message to continue.
    await this.writer.saveAtRest(record);
  }

  /** Folds a task's logged events into its snapshot, so that the store can delete them. */
  readonly #compact = async (id: string, count: number): Promise<void> => {
    if (this.#isStopped) return;
    const reservation = new Reservation(this.budget);
    await loadRecord(this.tasks.store, id, forAnswer(undefined), reserveIn(reservation))
      // A message may have set it running since the store found it at rest.
      .then((record) => (record?.count === count ? this.writer.saveSnapshot(record) : undefined))
      .catch(() => {});
    reservation.release();
  };
}
