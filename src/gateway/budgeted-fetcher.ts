import { sleep } from '../model/async.js';
import { type Budget, isBusy, Reservation } from '../model/budget.js';
import type { Incoming } from '../model/call.js';
import { A2aError } from '../model/errors.js';
import { Semaphore } from '../model/semaphore.js';

const RETRY_MS = 500;

/** Fetches from the agent on the gateway's own behalf. The responses count against the memory budget. */
export class BudgetedFetcher {
  /** While the budget is full, reads go one at a time, so that one of them can finish. */
  readonly #queue = new Semaphore(1);

  constructor(private readonly budget: Budget) {}

  /** Repeats `read` until its answer finds room, or `signal` aborts. */
  async fetch<Result>(read: (incoming: Incoming) => Promise<Result>, signal: AbortSignal): Promise<Result> {
    const attempt = () =>
      read(this.#incoming()).catch((error) => (isOverloaded(error) ? undefined : Promise.reject(error)));
    const untilDone = async () => {
      for (;;) {
        const result = await attempt();
        if (result !== undefined) return result;
        await sleep(RETRY_MS, { signal });
      }
    };
    return (this.#queue.taken === 0 ? await attempt() : undefined) ?? this.#queue.run(untilDone, signal);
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

/** Whether the error says that the memory budget is full. */
export function isOverloaded(error: unknown): boolean {
  return error instanceof A2aError && isBusy(error);
}
