import { ownError } from '../model/errors.js';
import type { Logger } from '../model/log.js';
import type { TaskStore } from './store.js';

const QUIET_MS = 10_000;

/** For a server's start, where the operator needs the driver's own words. */
export function throwCannotOpen(error: Error & { code?: string }): never {
  throw new Error(`The task store cannot be opened: ${error.message || error.code}`);
}

/**
 * The store with its failures logged at most every `QUIET_MS`, and turned into an error that is safe to show callers.
 */
export function withStoreErrors(store: TaskStore, log: Logger): TaskStore {
  let loggedAt = -Infinity;
  const unavailable = (cause: unknown): never => {
    // The code, such as SQLITE_FULL or ECONNREFUSED, says enough. A driver's message may quote data.
    if (Date.now() - loggedAt > QUIET_MS) {
      loggedAt = Date.now();
      log.error({ code: (cause as { code?: unknown })?.code }, 'the task store failed');
      log.debug({ err: cause }, 'the task store failed');
    }
    throw ownError('UNAVAILABLE', 'The task store is unavailable', { cause });
  };
  return {
    save: (change) => store.save(change).catch(unavailable),
    peek: (id) => store.peek(id).catch(unavailable),
    measure: (id, selection) => store.measure(id, selection).catch(unavailable),
    load: (id, selection) => store.load(id, selection).catch(unavailable),
    delete: (id) => store.delete(id).catch(unavailable),
    readLog: (id, after) => store.readLog(id, after).catch(unavailable),
    list: (query) => store.list(query).catch(unavailable),
    latest: (scope, context, limit) => store.latest(scope, context, limit).catch(unavailable),
    findByMessage: (key) => store.findByMessage(key).catch(unavailable),
    webhooks: (taskId) => store.webhooks(taskId).catch(unavailable),
    putWebhook: (taskId, webhook) => store.putWebhook(taskId, webhook).catch(unavailable),
    deleteWebhook: (key) => store.deleteWebhook(key).catch(unavailable),
    claimWebhook: (key) => store.claimWebhook(key).catch(unavailable),
    advanceWebhook: (key, delivered, keepClaim) => store.advanceWebhook(key, delivered, keepClaim).catch(unavailable),
    prune: (fold) => store.prune(fold).catch(unavailable),
    findExpired: (agent, before) => store.findExpired(agent, before).catch(unavailable),
    deleteExpired: (ids, before) => store.deleteExpired(ids, before).catch(unavailable),
    sweep: (agent, lost) => store.sweep(agent, lost).catch(unavailable),
    watch: (listener) => store.watch(listener),
    canWrite: store.canWrite?.bind(store),
    usage: store.usage,
    close: () => store.close(),
  };
}
