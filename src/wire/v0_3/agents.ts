import { A2aError, hasCode, nothingToSubscribeTo } from '../../model/errors.js';
import { EventStream } from '../../model/event-stream.js';
import type { SendMessageRequest, SubscribeToTaskRequest } from '../../model/requests.js';
import type { CallContext, Dispatcher } from '../../model/service.js';
import { isTerminal, type StreamResponse, type Task } from '../../model/task.js';

/** Makes a 0.3 agent behave as 1.0 has it, for callers that are not themselves of 0.3. */
export function towardsAgent(agent: Dispatcher): Dispatcher {
  return {
    async unary(operation, request, context) {
      if (operation !== 'listTasks') {
        if (context.incoming?.version === '0.3') return agent.unary(operation, request, context);
        // A 0.3 agent gives every config with no id the same one, so each would replace the last.
        const needsId = operation === 'createTaskPushNotificationConfig' && !(request as { id?: string }).id;
        return agent
          .unary(operation, needsId ? { ...request, id: crypto.randomUUID() } : request, context)
          .catch(recode);
      }
      // Some 0.3 agents have a list of their own making, which their own callers may use.
      if (context.incoming?.version === '0.3') {
        try {
          return await agent.unary(operation, request, context);
        } catch (error) {
          if (!hasCode(error, 'METHOD_NOT_FOUND')) throw error;
        }
      }
      throw new A2aError('UNSUPPORTED_OPERATION', 'The agent speaks A2A 0.3, which has no ListTasks');
    },
    stream(operation, request, context) {
      if (context.incoming?.version === '0.3') return agent.stream(operation, request, context);
      if (operation === 'subscribeToTask') return subscribe(agent, request as SubscribeToTaskRequest, context);
      const events = agent.stream(operation, request, context);
      return (request as SendMessageRequest).message.taskId
        ? new EventStream((emit, signal) => events.pipe(emit, signal).catch(recode), context.signal)
        : events;
    },
  };
}

/** 0.3 has no codes for these two, and its SDKs tell them only by their text. */
function recode(error: Error): never {
  if (hasCode(error, 'INVALID_REQUEST', 'INVALID_PARAMS') && /in (a )?terminal state/i.test(error.message))
    throw new A2aError('UNSUPPORTED_OPERATION', error.message);
  if (hasCode(error, 'INTERNAL_ERROR') && /push notification config.* not found/i.test(error.message))
    throw new A2aError('TASK_NOT_FOUND', error.message);
  throw error;
}

/** How long an open subscription may stay silent before the fetched Task is sent in place of the agent's. */
const TASK_WAIT_MS = 100;

/**
 * A 0.3 subscription need not begin with the Task, so the Task is fetched as well. It is fetched first:
 * one fetched later would already hold chunks that the stream then repeats.
 */
function subscribe(
  agent: Dispatcher,
  request: SubscribeToTaskRequest,
  context: CallContext,
): EventStream<StreamResponse> {
  return new EventStream(async (emit, signal) => {
    let notFound: unknown;
    const fetched = await agent.unary('getTask', request, { ...context, signal, onReply: undefined }).catch((error) => {
      if (hasCode(error, 'UNAVAILABLE', 'TIMEOUT')) throw error;
      if (hasCode(error, 'TASK_NOT_FOUND')) notFound = error;
    });
    let unsent = fetched ? refuseFinished(fetched) : undefined;
    let isFirst = true;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const sendFetched = () => {
      if (unsent) emit({ task: unsent });
      unsent = undefined;
    };
    const onReply: CallContext['onReply'] = (reply) => {
      context.onReply?.(reply);
      timer = setTimeout(sendFetched, TASK_WAIT_MS);
    };

    try {
      await agent.stream('subscribeToTask', request, { ...context, onReply }).pipe((event) => {
        if (isFirst && event.task) {
          if (!fetched) refuseFinished(event.task);
          unsent = undefined;
        }
        isFirst = false;
        sendFetched();
        return emit(event);
      }, signal);
      sendFetched();
    } catch (error) {
      // Over HTTP+JSON, the JavaScript SDK calls every refusal of a stream an internal error.
      throw isFirst && hasCode(error, 'INTERNAL_ERROR') ? (notFound ?? error) : error;
    } finally {
      clearTimeout(timer);
    }
  }, context.signal);
}

function refuseFinished(task: Task): Task {
  if (!isTerminal(task.status.state)) return task;
  throw nothingToSubscribeTo();
}
