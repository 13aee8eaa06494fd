import type { Timer } from '../../model/async.js';
import type { Interceptor, Next, OperationCall, Reply } from '../../model/call.js';
import { A2aError, hasCode, nothingToSubscribeTo } from '../../model/errors.js';
import type { Listener } from '../../model/event-stream.js';
import { isTerminal, type StreamResponse, type Task } from '../../model/task.js';
import { recodeError } from '../../peers/index.js';
import { mayHideStreamRefusal } from '../../peers/js-sdk.js';

/** Makes a 0.3 agent behave as 1.0 has it. A caller that is itself of 0.3 gets the agent as it is. */
export const agentAdapter: Interceptor = (call, next) => {
  if (call.version === '0.3') {
    // Some 0.3 agents have a list of their own making, which their own callers may use.
    if (call.operation !== 'listTasks') return next(call);
    return next(call).catch((error) => Promise.reject(hasCode(error, 'METHOD_NOT_FOUND') ? noListTasks() : error));
  }
  switch (call.operation) {
    case 'listTasks':
      throw noListTasks();
    case 'subscribeToTask':
      return subscribeWithTask(call, next);
    case 'createTaskPushNotificationConfig': {
      // A 0.3 agent gives every config with no id the same one, so each would replace the last.
      // https://github.com/a2aproject/a2a-js/blob/v0.3.14/src/server/push_notification/push_notification_store.ts#L16-L18
      const request = { ...call.request, id: call.request.id || crypto.randomUUID() };
      return next({ ...call, request }).catch(throwRecoded);
    }
    default:
      return next(call).catch(throwRecoded);
  }
};

function noListTasks(): A2aError {
  return new A2aError('UNSUPPORTED_OPERATION', 'The agent speaks A2A 0.3, which has no ListTasks');
}

function throwRecoded(error: unknown): never {
  throw error instanceof A2aError ? recodeError(error) : error;
}

/** How long an open subscription may stay silent before the fetched Task is sent in place of the agent's. */
const TASK_WAIT_MS = 100;
/** That wait before the agent has accepted the subscription. Some agents send their headers only with the first event. */
const HEADERS_WAIT_MS = 500;

/**
 * A 0.3 subscription need not begin with the Task, so the Task is fetched as well. It is fetched first:
 * one fetched later would already hold chunks that the stream then repeats.
 */
async function subscribeWithTask(call: OperationCall<'subscribeToTask'>, next: Next): Promise<void> {
  let notFound: unknown;
  const fetched = await next({ ...call, operation: 'getTask', onReply: undefined, onEvent: undefined }).catch(
    (error) => {
      if (hasCode(error, 'UNAVAILABLE', 'TIMEOUT')) throw error;
      if (hasCode(error, 'TASK_NOT_FOUND')) notFound = error;
    },
  );
  // 0.3 agents end or refuse a subscription to a task that waits for input.
  if (fetched?.status.state === 'TASK_STATE_INPUT_REQUIRED') return void call.onEvent({ task: fetched });
  let unsent = fetched ? refuseFinished(fetched) : undefined;
  let isFirst = true;
  const sendFetched = () => {
    if (unsent) call.onEvent({ task: unsent });
    unsent = undefined;
  };
  let timer: Timer = setTimeout(sendFetched, HEADERS_WAIT_MS);
  const onReply = (reply: Reply) => {
    call.onReply?.(reply);
    clearTimeout(timer);
    timer = setTimeout(sendFetched, TASK_WAIT_MS);
  };
  const onEvent: Listener<StreamResponse> = (event) => {
    if (isFirst && event.task) {
      if (!fetched) refuseFinished(event.task);
      unsent = undefined;
    }
    isFirst = false;
    sendFetched();
    return call.onEvent(event);
  };

  try {
    await next({ ...call, onReply, onEvent });
    sendFetched();
  } catch (error) {
    throw isFirst && mayHideStreamRefusal(error) ? (notFound ?? error) : error;
  } finally {
    clearTimeout(timer);
  }
}

function refuseFinished(task: Task): Task {
  if (!isTerminal(task.status.state)) return task;
  throw nothingToSubscribeTo();
}
