import type { Call, Interceptor, Next, OperationCall } from '../../model/call.js';
import { createCall, isSend } from '../../model/call.js';
import { A2aError, hasCode } from '../../model/errors.js';
import { Ownership, taskIdOf } from '../../pipeline/ownership.js';
import { restoreTask } from './aliases.js';
import type { IndexEntry } from './entries.js';
import { listIndexed } from './listing.js';
import { sendIndexed } from './sends.js';
import { streamIndexed } from './streams.js';
import type { TaskIndex } from './task-index.js';

/** An id this short is likely a counter's, which an agent that restarts gives to another task. */
const MAX_COUNTED_ID_CHARS = 15;

export interface Indexing {
  /** Only where the index keeps callers apart. */
  ownership: Ownership<IndexEntry> | undefined;
  interceptor: Interceptor;
}

/** For a gateway with no store, which can only say what it would take to list tasks. */
export const withoutIndex: Indexing = {
  ownership: undefined,
  interceptor: (call, next) =>
    call.operation !== 'listTasks'
      ? next(call)
      : next(call).catch((error) => {
          if (!lacksListTasks(error)) throw error;
          throw new A2aError(
            'UNSUPPORTED_OPERATION',
            `${error.message}. Add --store to the gateway, and it will list tasks itself`,
          );
        }),
};

/** Keeps `index` up with each call. If `asksAgentToList`, it lists tasks only for an agent that cannot. */
export function indexing(
  index: TaskIndex,
  scopeOf: (call: OperationCall) => string,
  asksAgentToList: boolean,
): Indexing {
  const find = (taskId: string, call: OperationCall) => index.entries.find(scopeOf(call), taskId);
  const ownership = index.isolates ? new Ownership(find) : undefined;

  async function list(call: OperationCall<'listTasks'>, next: Next) {
    // A refusal is not remembered: it may hold only for this caller's credentials, version or request.
    if (asksAgentToList) {
      try {
        return await next(call);
      } catch (error) {
        if (!lacksListTasks(error)) throw error;
      }
    }
    return listIndexed(index, scopeOf(call), call, next);
  }

  async function entryOf(call: OperationCall, next: Next): Promise<IndexEntry | undefined> {
    const taskId = taskIdOf(call);
    if (taskId === undefined) return undefined;
    if (!ownership) return find(taskId, call).catch(() => undefined);
    const entry = await ownership.load(taskId, call);
    // An answer shows whether the id is still this task's, but a change must not wait for that.
    const isRead = call.operation === 'getTask' || call.operation === 'subscribeToTask';
    if (!isRead && taskId.length <= MAX_COUNTED_ID_CHARS) {
      const asked = createCall('getTask', { id: taskId, historyLength: 0 }, { ...call, onReply: undefined });
      const task = await next(asked).catch(() => undefined);
      if (task) index.requireSameTask(entry, { task });
    }
    return entry;
  }

  async function indexCall(call: OperationCall, next: Next): Promise<unknown> {
    const entry = await entryOf(call, next);
    if (isSend(call)) return sendIndexed(index, scopeOf(call), entry, call, next);
    if (!entry) return next(call);
    if (call.operation === 'subscribeToTask')
      return streamIndexed(index, call, next, async ({ task }) => ({
        entry: task ? await index.recordTask(entry, task) : entry,
        ids: index.callerIdsOf(entry),
      }));
    if (call.operation !== 'getTask' && call.operation !== 'cancelTask') return next(call);
    const task = await next(call);
    await index.recordTask(entry, task);
    return restoreTask(task, index.callerIdsOf(entry));
  }

  const interceptor = (call: Call, next: Next) => {
    if (call.operation === 'extensionMethod' || call.operation === 'getExtendedAgentCard') return next(call);
    return call.operation === 'listTasks' ? list(call, next) : indexCall(call, next);
  };
  return { ownership, interceptor };
}

/** Servers that check a request against all their methods at once call an unknown one invalid. */
function lacksListTasks(error: unknown): boolean {
  return hasCode(error, 'UNSUPPORTED_OPERATION', 'METHOD_NOT_FOUND', 'INVALID_REQUEST');
}
