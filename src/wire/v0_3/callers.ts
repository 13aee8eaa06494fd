import type { Interceptor, Next, OperationCall } from '../../model/call.js';
import { watchCall } from '../../model/call.js';
import { hasCode } from '../../model/errors.js';
import type { Flow } from '../../model/event-stream.js';
import { INFERRED, LAST_EVENT, type MarkedLast, toStatusUpdate, updatesFor } from '../../model/events.js';
import type { StreamOperation } from '../../model/operations.js';
import type { ListPushConfigsResponse } from '../../model/requests.js';
import {
  endsStream,
  isSettled,
  isTerminal,
  type StreamResponse,
  type TaskStatusUpdateEvent,
} from '../../model/task.js';

/** Gives a 0.3 caller what a stock 0.3 agent would. */
export const callerAdapter: Interceptor = (call, next) => {
  switch (call.operation) {
    case 'sendStreamingMessage':
      return streamUntilFinal(call, next);
    case 'subscribeToTask':
      return subscribeOrGetTask(call, next);
    case 'createTaskPushNotificationConfig':
      // A config with no id is the task's default one, which a later config with no id replaces.
      return next({ ...call, request: { ...call.request, id: call.request.id ?? call.request.taskId } });
    case 'listTaskPushNotificationConfigs':
      // JSON-RPC answers with a bare array, so there is no asking for the next page.
      return call.binding === 'JSONRPC' ? listAllPages(call, next) : next(call);
    default:
      return next(call);
  }
};

const MAX_PAGES = 1000;

async function listAllPages(
  call: OperationCall<'listTaskPushNotificationConfigs'>,
  next: Next,
): Promise<ListPushConfigsResponse> {
  const first = await next(call);
  const configs = [...first.configs];
  const seen = new Set<string>();
  for (let pageToken = first.nextPageToken; pageToken && !seen.has(pageToken) && seen.size < MAX_PAGES; ) {
    seen.add(pageToken);
    const page = await next({ ...call, request: { ...call.request, pageToken } });
    configs.push(...page.configs);
    pageToken = page.nextPageToken;
  }
  return { configs };
}

/** 1.0 refuses a subscription to a finished task. 0.3 answers with the task. */
async function subscribeOrGetTask(call: OperationCall<'subscribeToTask'>, next: Next): Promise<void> {
  const watched = watchCall(call);
  try {
    await streamUntilFinal(watched.call, next);
  } catch (error) {
    // The SDKs each refuse in a way of their own, so the task itself has to tell why.
    if (watched.hasBegun() || !hasCode(error, 'UNSUPPORTED_OPERATION', 'INVALID_PARAMS', 'INTERNAL_ERROR')) throw error;
    const task = await next({ ...call, operation: 'getTask', onEvent: undefined }).catch((reason) => {
      throw hasCode(reason, 'TASK_NOT_FOUND') ? reason : error;
    });
    if (!isTerminal(task.status.state)) throw error;
    call.onEvent({ task });
  }
}

/**
 * A 0.3 stream begins as the agent begins it, and ends with a `final` status.
 * https://github.com/a2aproject/A2A/blob/v0.3.0/types/src/types.ts#L528-L529
 * Its clients may fail on a second Task or a late Message, so those become updates.
 * https://github.com/a2aproject/a2a-python/blob/v0.3.26/src/a2a/client/client_task_manager.py#L86-L90
 */
async function streamUntilFinal(call: OperationCall<StreamOperation>, next: Next): Promise<void> {
  const isSubscription = call.operation === 'subscribeToTask';
  let latest: TaskStatusUpdateEvent | undefined;
  let isOver = false;

  const forward = (event: StreamResponse): Flow => {
    const update: (TaskStatusUpdateEvent & MarkedLast) | undefined = event.statusUpdate;
    latest = update ?? (event.task ? toStatusUpdate(event.task) : latest);
    const flow = call.onEvent(event);
    isOver =
      flow === 'stop' || (update !== undefined && (update[LAST_EVENT] === true || endsStream(update.status.state)));
    return isOver ? 'stop' : flow;
  };

  const onEvent = (event: StreamResponse): Flow => {
    if (latest === undefined) {
      if (INFERRED in event) return undefined;
      const flow = forward(event);
      // A 1.0 agent holds a subscription to a paused task open.
      return isSubscription && event.task && endsStream(event.task.status.state) ? 'stop' : flow;
    }
    if (!event.task && !event.message) return forward(event);
    if (event.task) call.onLoss?.('repeated-task');
    let flow: Flow;
    for (const update of asUpdates(event, latest)) flow = forward(update);
    return flow;
  };

  await next({ ...call, onEvent });

  if (isOver || latest === undefined || !isSettled(latest.status.state)) return;
  if (isSubscription && isTerminal(latest.status.state)) return;
  const final: TaskStatusUpdateEvent & MarkedLast = { ...latest, [LAST_EVENT]: true };
  call.onEvent({ statusUpdate: final });
}

function asUpdates(
  { task, message }: StreamResponse,
  { taskId, contextId, status }: TaskStatusUpdateEvent,
): StreamResponse[] {
  return task ? updatesFor(task) : [{ statusUpdate: { taskId, contextId, status: { state: status.state, message } } }];
}
