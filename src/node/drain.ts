import { setTimeout as sleep } from 'node:timers/promises';
import { type A2aError, ownError } from '../model/errors.js';
import type { Router } from '../server/http/router.js';

/** One port of a server, as far as closing it goes. */
export interface DrainingListener {
  /** Whether any connection is still open. */
  readonly isBusy: boolean;
  /** Stops accepting connections, and asks callers not to reuse the open ones. */
  stopListening(): Promise<void>;
  closeIdle(): void;
  /** Ends each open call with `reason`, and tells how many there were. */
  abort(reason: A2aError): number;
  destroy(): void;
}

export const DEFAULT_DRAIN_MS = 20_000;
const POLL_MS = 20;
/** Time for the last responses and errors to reach their callers. */
const FLUSH_MS = 1000;
const SHUTTING_DOWN = ownError(
  'UNAVAILABLE',
  'The server is shutting down. Any task of this call goes on elsewhere. Connect again and ask for it, rather than send the message again',
);

/** Shuts a server down gracefully. Calls in flight get `drainMs` to finish, and the rest end with an error. */
export async function drain(
  listeners: DrainingListener[],
  router: Router,
  { drainMs, noticeMs, afterCalls }: { drainMs: number; noticeMs: number; afterCalls(): Promise<void> },
): Promise<void> {
  const agents = router.endpoints.map(({ agent }) => agent);
  const deadline = Date.now() + drainMs;
  router.isClosing = true;
  if (noticeMs > 0) await sleep(Math.min(noticeMs, drainMs));
  await Promise.all(listeners.map((listener) => listener.stopListening()));

  // A proxy may be sending on a connection that looks idle, so idle ones stay open for `noticeMs`. By then a busy proxy
  // has seen `Connection: close` on each.
  const idleUntil = Date.now() + noticeMs;
  async function waitForCallers(until: number): Promise<void> {
    for (; listeners.some(({ isBusy }) => isBusy) && Date.now() < until; await sleep(POLL_MS))
      if (Date.now() >= Math.min(idleUntil, deadline)) for (const listener of listeners) listener.closeIdle();
  }

  await waitForCallers(deadline);
  const stopped = await Promise.all(agents.map((agent) => agent.finishTasks?.(deadline)));
  if (stopped.some(Boolean)) await waitForCallers(Date.now() + FLUSH_MS / 4);
  const calls = listeners.reduce((count, listener) => count + listener.abort(SHUTTING_DOWN), 0);
  if (calls > 0) router.settings.log.warn({ calls }, 'calls outlasted the drain, and were told to connect again');
  await waitForCallers(Date.now() + FLUSH_MS);
  for (const listener of listeners) listener.destroy();
  // Closing an agent may close its store.
  await afterCalls();
  await Promise.all(agents.map((agent) => agent.close?.(deadline)));
  router.settings.callLog.flush();
}
