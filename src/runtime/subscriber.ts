import { ownError, taskNotFound } from '../model/errors.js';
import type { Flow } from '../model/event-stream.js';
import type { StreamResponse } from '../model/task.js';
import { withRetry } from '../stores/retry.js';
import type { TaskStore } from '../stores/store.js';
import { eventsAfter } from './records.js';
import type { RequestLifetime } from './request-lifetime.js';

/** Takes an event and its number. */
export type NumberedListener = (event: StreamResponse, number: number) => Flow;

/**
 * Reads one task's saved events, in order, each once. While it keeps up it is handed them. When it falls behind, or
 * they were saved elsewhere, it reads the store's log, so nothing waits for it and nothing is queued for it.
 */
export class Subscriber {
  #isBusy = false;
  #mayBeBehind = false;
  #isOver = false;

  constructor(
    private readonly store: TaskStore,
    private readonly taskId: string,
    private seen: number,
    private readonly listener: NumberedListener,
    private readonly onEnd: (error?: unknown) => void,
    private readonly lifetime: RequestLifetime,
  ) {}

  /** `events` have just been saved, after number `after`. */
  offer(events: StreamResponse[], after: number): void {
    this.lifetime.run(() => {
      if (this.#isBusy || after !== this.seen) return this.#readLog();
      const paused = this.#deliver(events);
      if (paused) this.#catchUp(paused);
    });
  }

  /** There may be more in the log. */
  wake(): void {
    this.lifetime.run(() => this.#readLog());
  }

  end(error?: unknown): void {
    this.lifetime.run(() => this.#end(error));
  }

  #readLog(): void {
    this.#mayBeBehind = true;
    if (!this.#isBusy) this.#catchUp();
  }

  #end(error?: unknown): void {
    if (this.#isOver) return;
    this.#isOver = true;
    this.lifetime.release();
    this.onEnd(error);
  }

  #deliver(events: StreamResponse[]): Promise<void> | undefined {
    let paused: Promise<void> | undefined;
    try {
      for (const event of events) {
        if (this.#isOver) return undefined;
        const flow = this.listener(event, ++this.seen);
        if (flow === 'stop') this.#end();
        else paused = flow ?? paused;
      }
    } catch (error) {
      this.#end(error);
    }
    return paused;
  }

  async #catchUp(paused?: Promise<void>): Promise<void> {
    this.#isBusy = true;
    try {
      await paused;
      while (this.#mayBeBehind && !this.#isOver) {
        this.#mayBeBehind = false;
        const page = await withRetry(() => this.store.readLog(this.taskId, this.seen));
        if (!page) throw taskNotFound();
        const events = eventsAfter(page, this.seen);
        if (!events) throw ownError('STREAM_CUT', 'This stream fell too far behind its task. Subscribe again');
        await this.#deliver(events);
        this.#mayBeBehind ||= this.seen < page.count;
      }
    } catch (error) {
      this.#end(error);
    }
    this.#isBusy = false;
  }
}
