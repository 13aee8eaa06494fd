import { raceSignal } from '../../model/async.js';
import type { Call, Interceptor, Next, OperationCall } from '../../model/call.js';
import { createCall, isSend } from '../../model/call.js';
import { A2aError, hasCode, isFinalAnswer } from '../../model/errors.js';
import { Ownership, taskIdOf } from '../../pipeline/ownership.js';
import { WHOLE_HISTORY } from '../../pipeline/repair/history.js';
import { restoreTask } from './aliases.js';
import type { IndexEntry } from './entries.js';
import { listIndexed } from './listing.js';
import { sendIndexed } from './sends.js';
import { streamIndexed } from './streams.js';
import type { TaskIndex } from './task-index.js';

export interface Indexing {
  /** Only where the index keeps callers apart. */
  ownership: Ownership<IndexEntry> | undefined;
  interceptor: Interceptor;
}

/** For a gateway with no store. It only adds advice to the error of an agent that cannot list tasks. */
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

  async function entryOf(taskId: string | undefined, call: OperationCall): Promise<IndexEntry | undefined> {
    if (taskId === undefined) return undefined;
    return ownership ? ownership.load(taskId, call) : find(taskId, call).catch(() => undefined);
  }

  /** Refuses a call if an id that it names has become another task's. */
  async function requireSameTasks(entry: IndexEntry | undefined, call: OperationCall, next: Next): Promise<void> {
    const references = (isSend(call) && call.request.message.referenceTaskIds) || [];
    for (const id of new Set(entry ? [entry.taskId, ...references] : references)) {
      if (!index.mayBeReused(id)) continue;
      const known = id === entry?.taskId ? entry : await entryOf(id, call);
      const asked = createCall('getTask', { id, historyLength: WHOLE_HISTORY }, { ...call, onReply: undefined });
      const task = await next(asked).catch((error) => {
        // An agent that has no such task, or no GetTask, gives its own answer to the call.
        if (!isFinalAnswer(error)) throw error;
      });
      if (known && task) index.requireSameTask(known, { task });
    }
  }

  async function indexCall(call: OperationCall, next: Next): Promise<unknown> {
    const entry = await entryOf(taskIdOf(call), call);
    // A GetTask needs no such check, since `recordTask` checks its response.
    if (ownership && call.operation !== 'getTask') await requireSameTasks(entry, call, next);
    if (isSend(call)) {
      const sending = sendIndexed(index, scopeOf(call), entry, call, next);
      return call.onEvent ? sending : raceSignal(sending, call.signal);
    }
    if (!entry) return next(call);
    if (call.operation === 'subscribeToTask')
      return streamIndexed(index, call, next, async ({ task }) => ({
        entry: task ? await index.recordTask(entry, task) : entry,
        ids: index.callerIdsOf(entry),
      }));
    if (call.operation !== 'getTask' && call.operation !== 'cancelTask') return next(call);
    const task = await next(call.operation === 'getTask' ? withEnoughHistory(call) : call);
    await index.recordTask(entry, task);
    return restoreTask(task, index.callerIdsOf(entry));
  }

  function withEnoughHistory(call: OperationCall<'getTask'>): OperationCall<'getTask'> {
    const { id, historyLength } = call.request;
    return { ...call, request: { ...call.request, historyLength: index.historyLengthFor(id, historyLength) } };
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
