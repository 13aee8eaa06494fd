import { A2aError, hasCode } from '../model/errors.js';
import type { EventStream, Listener } from '../model/event-stream.js';
import {
  isSettled,
  isTerminal,
  type Message,
  type StreamResponse,
  type Task,
  type TaskState,
  trimHistory,
} from '../model/task.js';
import { LAST, type MarkedLast } from '../wire/codec.js';

export interface StreamOrder {
  /** The message that began the stream, unless it is a subscription. */
  message: Message | undefined;
  historyLength: number | undefined;
  /** Put a Task first if the agent does not. */
  needsTask: boolean;
  /** The reader speaks the agent's version, so it gets everything up to the agent's own close. */
  isOwnVersion: boolean;
}

/** Pipes an agent's stream so that it begins with the Task and, if it is cut, ends with an error. */
export async function pipeInOrder(
  source: EventStream<StreamResponse>,
  order: StreamOrder,
  emit: Listener<StreamResponse>,
  signal: AbortSignal | undefined,
): Promise<void> {
  let state: TaskState | undefined;
  let endsOnMessage = false;
  let isOver = false;

  const listener: Listener<StreamResponse> = (event) => {
    const { task, message, statusUpdate, artifactUpdate } = event;
    const update = artifactUpdate ?? statusUpdate;
    if (!update && !task && !message) return order.isOwnVersion ? emit(event) : undefined;
    if (update && state === undefined && order.needsTask) emit({ task: leadingTask(update, order) });

    // An artifact after a pause means that the pause was the last turn's.
    state =
      (statusUpdate ?? task)?.status.state ??
      (artifactUpdate && !(state && isTerminal(state)) ? 'TASK_STATE_WORKING' : state);
    endsOnMessage = message !== undefined;
    const flow = emit(
      task && order.historyLength !== undefined ? { ...event, task: trimHistory(task, order.historyLength) } : event,
    );
    const hasFinished = !order.isOwnVersion && !artifactUpdate && state !== undefined && isTerminal(state);
    isOver = flow === 'stop' || hasFinished || (statusUpdate as MarkedLast | undefined)?.[LAST] === true;
    return isOver ? 'stop' : flow;
  };

  try {
    await source.pipe(listener, signal);
  } catch (error) {
    if (!(hasCode(error, 'STREAM_CUT') && state && isTerminal(state))) throw error;
  }
  if (isOver || endsOnMessage || (state && isSettled(state))) return;
  throw new A2aError('STREAM_CUT', "The agent's stream ended before its task did");
}

function leadingTask(
  { taskId, contextId }: { taskId: string; contextId: string },
  { message, historyLength }: StreamOrder,
): Task {
  const isNew = message !== undefined && message.taskId === undefined;
  const task: Task = {
    id: taskId,
    contextId,
    status: { state: isNew ? 'TASK_STATE_SUBMITTED' : 'TASK_STATE_WORKING' },
  };
  return message ? trimHistory({ ...task, history: [{ ...message, taskId, contextId }] }, historyLength) : task;
}
