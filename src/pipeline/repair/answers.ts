import { answerTooLarge } from '../../bindings/http/errors.js';
import type { Handler, Interceptor, Next, OperationCall } from '../../model/call.js';
import { createCall } from '../../model/call.js';
import { A2aError, errorWithTaskId } from '../../model/errors.js';
import type { Listener } from '../../model/event-stream.js';
import { UnaskedEvents } from '../../model/events.js';
import { sizeOfParts } from '../../model/parts.js';
import { TaskReducer } from '../../model/reducer.js';
import type { Message, SendMessageResponse, StreamResponse, Task } from '../../model/task.js';
import { isSettled } from '../../model/task.js';
import { fetchAnswer, hasAnswer, withAnswerFromHistory } from './history.js';
import { StreamRepair } from './stream.js';

/** Makes a remote agent's answers what a correct agent would have sent. `maxBytes` bounds what is held for that. */
export function repairAnswers(maxBytes: number): Interceptor {
  async function repairSend(response: SendMessageResponse, call: OperationCall<'sendMessage'>, next: Next) {
    if (response instanceof UnaskedEvents) {
      call.onRepair?.('framing');
      const replay: Handler = async ({ onEvent }) => response.events.some((event) => onEvent?.(event) === 'stop');
      return foldStream(call, (streamed) => new StreamRepair(streamed, maxBytes).run(replay, next));
    }
    if (!response.task) return response;
    const task = await withAnswer(response.task, call.request.configuration?.historyLength, call, next);
    return task === response.task ? response : { ...response, task };
  }

  return (call, next) => {
    switch (call.operation) {
      case 'sendStreamingMessage':
      case 'subscribeToTask':
        return new StreamRepair(call, maxBytes).run(next, next);
      case 'sendMessage':
        return next(call).then((response) => repairSend(response, call, next));
      case 'getTask':
        return next(call).then((task) => withAnswer(task, call.request.historyLength, call, next));
      default:
        return next(call);
    }
  };
}

/** The answer, or the start of it, may be in the part of the history that the caller did not ask for. */
async function withAnswer(task: Task, historyLength: number | undefined, call: OperationCall, next: Next) {
  const { history = [], status } = task;
  const isCut = history.length === historyLength && history.every(({ role }) => role !== 'ROLE_USER');
  const mayHaveMore = isCut && status.state === 'TASK_STATE_COMPLETED' && !hasAnswer(task);
  return (mayHaveMore && (await fetchAnswer(call, task.id, next))) || withAnswerFromHistory(task, isCut, call);
}

/** Makes a send as a stream, and gives what its events add up to, if that is within `maxBytes`. */
export async function foldStream(
  call: OperationCall<'sendMessage'>,
  stream: (call: OperationCall<'sendStreamingMessage'>) => Promise<unknown>,
  maxBytes = Infinity,
): Promise<SendMessageResponse> {
  let size = 0;
  let reducer: TaskReducer | undefined;
  let message: Message | undefined;
  const onEvent: Listener<StreamResponse> = (event) => {
    const update = event.statusUpdate ?? event.artifactUpdate;
    const id = event.task?.id ?? update?.taskId;
    // A caller that waits reads an answer as one text, and not as its chunks.
    if (id)
      reducer ??= new TaskReducer(
        { id, contextId: update?.contextId, status: { state: 'TASK_STATE_WORKING' } },
        () => true,
      );
    reducer?.apply(event);
    message = event.message ?? message;
    const status = event.statusUpdate?.status;
    if (status && isSettled(status.state)) return 'stop';
    const added = sizeOfParts((event.artifactUpdate?.artifact ?? status?.message)?.parts ?? []);
    size += added;
    call.incoming?.reservation.grow(added);
    if (size > maxBytes) throw answerTooLarge(maxBytes);
    return undefined;
  };
  await stream(createCall('sendStreamingMessage', call.request, call, onEvent)).catch((error) => {
    // The caller has seen no event, and so does not know of its task.
    throw errorWithTaskId(error, reducer?.task.id);
  });
  if (reducer) return { task: reducer.task };
  if (message) return { message };
  throw new A2aError('INVALID_AGENT_RESPONSE', "The agent's answer is not valid A2A: it must be a task or a message");
}
