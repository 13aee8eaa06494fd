import { sleep } from '../model/async.js';
import { type Budget, isBusy, Reservation } from '../model/budget.js';
import type { Incoming } from '../model/call.js';
import { A2aError } from '../model/errors.js';
import { Semaphore } from '../model/semaphore.js';

const RETRY_MS = 500;

/** Makes reads that no caller asked for. Their answers count against the budget as they come. */
export class CountedFetcher {
  /** While the budget is full, reads go one at a time, so that one of them can finish. */
  readonly #line = new Semaphore(1);

  constructor(private readonly budget: Budget) {}

  /** Repeats `read` until its answer finds room, or `signal` aborts. */
  async fetch<Result>(read: (incoming: Incoming) => Promise<Result>, signal: AbortSignal): Promise<Result> {
    const attempt = () =>
      read(this.#incoming()).catch((error) => (isRefusal(error) ? undefined : Promise.reject(error)));
    const untilDone = async () => {
      for (;;) {
        const result = await attempt();
        if (result !== undefined) return result;
        await sleep(RETRY_MS, { signal });
      }
    };
    return (this.#line.taken === 0 ? await attempt() : undefined) ?? this.#line.run(untilDone, signal);
  }

  #incoming(): Incoming {
    return {
      reservation: new Reservation(this.budget),
      headers: {},
      query: '',
      untranslatable: undefined,
      record: undefined,
      publicUrl: () => '',
      answerHeaders: {},
      onAgentHeaders: undefined,
    };
  }
}

/** Whether a server refused for want of room. */
export function isRefusal(error: unknown): boolean {
  return error instanceof A2aError && isBusy(error);
}
