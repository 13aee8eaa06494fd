import { deferred } from '../model/async.js';
import type { CallContext, WaitUntil } from '../model/call.js';
import type { ServerPlatform } from '../server/index.js';

/**
 * The request that a piece of work belongs to. On Workers, a request's timers and signals can be touched only from
 * inside it, and it is ended once it has nothing pending. Elsewhere this does nothing.
 * https://developers.cloudflare.com/workers/observability/errors/#cannot-perform-io-on-behalf-of-a-different-request
 */
export interface RequestLifetime {
  /** Runs `work` inside the request, whichever request asks. */
  run(work: () => void): void;
  /** Keeps the platform running, after it has answered, until `work` settles. */
  keepAlive(work: Promise<unknown>): void;
  /** The work is over, so the request may end. */
  release(): void;
}

export const UNLIMITED_LIFETIME: RequestLifetime = { run: (work) => work(), keepAlive() {}, release() {} };

/** Any pending timer will do, so it need not fire often. */
const KEEP_ALIVE_MS = 30_000;

/** The lifetime of the current request. */
export function openRequestLifetime(
  { endsWithRequest }: ServerPlatform,
  waitUntil: WaitUntil | undefined,
): RequestLifetime {
  if (!endsWithRequest && !waitUntil) return UNLIMITED_LIFETIME;
  const released = deferred();
  const keepAlive = (work: Promise<unknown>) => waitUntil?.(work);
  keepAlive(released.promise);
  if (!endsWithRequest) return { run: UNLIMITED_LIFETIME.run, keepAlive, release: released.resolve };

  const run = createMailbox();
  const timer = setInterval(() => {}, KEEP_ALIVE_MS);
  const release = () => {
    clearInterval(timer);
    released.resolve();
  };
  return { run, keepAlive, release: () => run(release) };
}

/** Runs other requests' work in this one: a promise's callbacks run in the request that made it. */
function createMailbox(): RequestLifetime['run'] {
  const queue: (() => void)[] = [];
  let arrival = deferred();
  const deliver = () => {
    arrival = deferred();
    arrival.promise.then(deliver);
    for (const work of queue.splice(0)) work();
  };
  arrival.promise.then(deliver);
  return (work) => {
    queue.push(work);
    arrival.resolve();
  };
}

/** Whether work that this call begins can go on after its answer. */
export function canOutliveRequest({ endsWithRequest }: ServerPlatform, { incoming }: CallContext): boolean {
  return !endsWithRequest || incoming?.waitUntil !== undefined;
}
