import { AsyncLocalStorage } from 'node:async_hooks';
import type { ServerPlatform } from '../../server/platform.js';

type OnCrash = (error: unknown) => void;

/** Follows an agent's code into its timers, child processes and event listeners. */
const running = new AsyncLocalStorage<OnCrash | undefined>();

export const contain: ServerPlatform['contain'] = (work, onCrash) => running.run(onCrash, work);

/** Gives an uncaught exception to the task whose code threw it. False if it is no task's. */
export function failOwningTask(error: unknown): boolean {
  const onCrash = running.getStore();
  onCrash?.(error);
  return onCrash !== undefined;
}
