import { setBackgroundTimeout } from '../../model/async.js';
import { Retention } from '../../stores/retention.js';
import type { IndexEntries } from './entries.js';

const CHECK_MS = 1000;

/**
 * Deletes old entries until `signal` aborts: those of tasks that were last seen finished or gone, and those of contexts
 * that are out of use. A task last seen unfinished may still be going on, so its entry stays.
 */
export function expireEntries(entries: IndexEntries, retainMs: number, signal: AbortSignal): void {
  const retention = new Retention(entries.store, entries.agent, retainMs, async (keys, before) => {
    await Promise.all(keys.map((key) => entries.renewIfLive(key, before)));
  });
  signal.addEventListener('abort', () => retention.stop());
  const check = async () => {
    await retention.runIfDue();
    if (!signal.aborted) setBackgroundTimeout(check, CHECK_MS);
  };
  check();
}
