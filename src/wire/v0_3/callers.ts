import { hasCode } from '../../model/errors.js';
import { EventStream, type Flow } from '../../model/event-stream.js';
import type { SubscribeToTaskRequest } from '../../model/requests.js';
import type { A2aService, CallContext } from '../../model/service.js';
import {
  endsStream,
  isSettled,
  isTerminal,
  type StreamResponse,
  statusOf,
  type TaskStatusUpdateEvent,
  updatesFor,
} from '../../model/task.js';
import { LAST, type MarkedLast } from '../codec.js';

/** Gives a 0.3 caller what a stock 0.3 agent would. */
export function towardsCaller(service: A2aService): A2aService {
  return {
    ...service,
    sendStreamingMessage: (request, context) =>
      endingOnFinal((watched) => service.sendStreamingMessage(request, watched), context),
    subscribeToTask: (request, context) => subscribe(service, request, context),
    // A config with no id is the task's default one, which a later config with no id replaces.
    createTaskPushNotificationConfig: (config, context) =>
      service.createTaskPushNotificationConfig({ ...config, id: config.id ?? config.taskId }, context),
    async listTaskPushNotificationConfigs(request, context) {
      const page = await service.listTaskPushNotificationConfigs(request, context);
      if (context.incoming?.binding !== 'JSONRPC') return page;
      // JSON-RPC answers with a bare array, so there is no asking for the next page.
      const configs = [...page.configs];
      const seen = new Set<string>();
      for (let pageToken = page.nextPageToken; pageToken && !seen.has(pageToken) && seen.size < MAX_PAGES; ) {
        seen.add(pageToken);
        const next = await service.listTaskPushNotificationConfigs({ ...request, pageToken }, context);
        configs.push(...next.configs);
        pageToken = next.nextPageToken;
      }
      return { configs };
    },
  };
}

const MAX_PAGES = 1000;

/** 1.0 refuses a subscription to a finished task. 0.3 answers with the task. */
function subscribe(
  service: A2aService,
  request: SubscribeToTaskRequest,
  context: CallContext,
): EventStream<StreamResponse> {
  return new EventStream(async (emit, signal) => {
    let hasBegun = false;
    try {
      await endingOnFinal((watched) => service.subscribeToTask(request, watched), context, true).pipe((event) => {
        hasBegun = true;
        return emit(event);
      }, signal);
    } catch (error) {
      // The SDKs each refuse in a way of their own, so the task itself has to tell why.
      if (hasBegun || !hasCode(error, 'UNSUPPORTED_OPERATION', 'INVALID_PARAMS', 'INTERNAL_ERROR')) throw error;
      const task = await service.getTask(request, context).catch((reason) => {
        throw hasCode(reason, 'TASK_NOT_FOUND') ? reason : error;
      });
      if (!isTerminal(task.status.state)) throw error;
      emit({ task });
    }
  }, context.signal);
}

/** A 0.3 stream ends with a `final` status. Python's client also fails on a second Task or a late Message. */
function endingOnFinal(
  open: (context: CallContext) => EventStream<StreamResponse>,
  context: CallContext,
  isSubscription = false,
): EventStream<StreamResponse> {
  return new EventStream(async (emit, signal) => {
    let isFromOwnVersion = false;
    let latest: TaskStatusUpdateEvent | undefined;
    let isOver = false;

    const forward = (event: StreamResponse): Flow => {
      const update: (TaskStatusUpdateEvent & MarkedLast) | undefined = event.statusUpdate;
      latest = update ?? (event.task ? statusOf(event.task) : latest);
      const flow = emit(event);
      isOver = flow === 'stop' || (update !== undefined && (update[LAST] === true || endsStream(update.status.state)));
      return isOver ? 'stop' : flow;
    };

    const listener = (event: StreamResponse): Flow => {
      if (latest === undefined) {
        const flow = forward(event);
        // A 1.0 agent holds a subscription to a paused task open.
        return isSubscription && event.task && endsStream(event.task.status.state) ? 'stop' : flow;
      }
      if (isFromOwnVersion || (!event.task && !event.message)) return forward(event);
      if (event.task) context.onLoss?.('repeated-task');
      let flow: Flow;
      for (const update of asUpdates(event, latest)) flow = forward(update);
      return flow;
    };

    const onReply: CallContext['onReply'] = (reply) => {
      isFromOwnVersion = reply.version === '0.3';
      context.onReply?.(reply);
    };
    await open({ ...context, onReply }).pipe(listener, signal);

    if (isOver || latest === undefined || !isSettled(latest.status.state)) return;
    if (isSubscription && isTerminal(latest.status.state)) return;
    const final: TaskStatusUpdateEvent & MarkedLast = { ...latest, [LAST]: true };
    emit({ statusUpdate: final });
  }, context.signal);
}

function asUpdates(
  { task, message }: StreamResponse,
  { taskId, contextId, status }: TaskStatusUpdateEvent,
): StreamResponse[] {
  return task ? updatesFor(task) : [{ statusUpdate: { taskId, contextId, status: { state: status.state, message } } }];
}
