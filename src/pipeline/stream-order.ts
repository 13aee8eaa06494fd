import type { Interceptor, Next, OperationCall, Reply } from '../model/call.js';
import { A2aError, hasCode } from '../model/errors.js';
import type { Listener } from '../model/event-stream.js';
import type { TaskIds } from '../model/events.js';
import { INFERRED, LAST_EVENT, type MarkedLast } from '../model/events.js';
import type { StreamOperation } from '../model/operations.js';
import { isSettled, isTerminal, type StreamResponse, type Task, type TaskState } from '../model/task.js';

/**
 * Makes a stream begin with the Task, stop at its end and, if it is cut, end with an error.
 * https://github.com/a2aproject/A2A/blob/v1.0.1/docs/specification.md#312-send-streaming-message
 */
export const streamOrder: Interceptor = (call, next) =>
  call.operation === 'sendStreamingMessage' || call.operation === 'subscribeToTask'
    ? streamInOrder(call, next)
    : next(call);

async function streamInOrder(call: OperationCall<StreamOperation>, next: Next): Promise<void> {
  let state: TaskState | undefined;
  let endsOnMessage = false;
  let isOver = false;
  // A caller of a remote agent's own version gets everything up to that agent's own close.
  let isFromOwnVersion = false;

  const onReply = (reply: Reply) => {
    isFromOwnVersion = reply.version !== undefined && reply.version === call.version;
    call.onReply?.(reply);
  };

  const onEvent: Listener<StreamResponse> = (event) => {
    const { task, message, statusUpdate, artifactUpdate } = event;
    const update = artifactUpdate ?? statusUpdate;
    if (!update && !task && !message) return isFromOwnVersion ? call.onEvent(event) : undefined;
    if (update && state === undefined) {
      call.onEvent({ task: inferTask(update, call), ...(call.incoming && { [INFERRED]: true }) });
    }

    // An artifact after a pause means that the pause was the last turn's.
    state =
      (statusUpdate ?? task)?.status.state ??
      (artifactUpdate && !(state && isTerminal(state)) ? 'TASK_STATE_WORKING' : state);
    endsOnMessage = message !== undefined;
    const flow = call.onEvent(event);
    const hasFinished = !isFromOwnVersion && !artifactUpdate && state !== undefined && isTerminal(state);
    isOver = flow === 'stop' || hasFinished || (statusUpdate as MarkedLast | undefined)?.[LAST_EVENT] === true;
    return isOver ? 'stop' : flow;
  };

  try {
    await next({ ...call, onReply, onEvent });
  } catch (error) {
    if (!(hasCode(error, 'STREAM_CUT') && state && isTerminal(state))) throw error;
  }
  if (isOver || endsOnMessage || (state && isSettled(state))) return;
  throw new A2aError('STREAM_CUT', "The agent's stream ended before its task did");
}

function inferTask({ taskId, contextId }: TaskIds, call: OperationCall<StreamOperation>): Task {
  const message = call.operation === 'sendStreamingMessage' ? call.request.message : undefined;
  const isNew = message !== undefined && message.taskId === undefined;
  const task: Task = {
    id: taskId,
    contextId,
    status: { state: isNew ? 'TASK_STATE_SUBMITTED' : 'TASK_STATE_WORKING' },
  };
  return message ? { ...task, history: [{ ...message, taskId, contextId }] } : task;
}
