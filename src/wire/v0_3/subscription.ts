import type { Timer } from '../../model/async.js';
import type { Next, OperationCall, Reply } from '../../model/call.js';
import { hasCode, nothingToSubscribeTo } from '../../model/errors.js';
import type { Listener } from '../../model/event-stream.js';
import { type Artifact, endsStream, isTerminal, type StreamResponse, type Task } from '../../model/task.js';
import { mayHideStreamRefusal } from '../../peers/js-sdk.js';

/** How long an open subscription may stay silent before the fetched Task is sent in place of the agent's. */
const TASK_WAIT_MS = 100;
/** That wait before the agent has accepted the subscription. Some agents send their headers only with the first event. */
const HEADERS_WAIT_MS = 500;

/**
 * A 0.3 subscription need not begin with the Task, so the Task is fetched as well. It is fetched first:
 * one fetched later would already hold chunks that the stream then repeats. What the agent sends between the two
 * requests is then in neither, so at the end the Task is fetched again, and an artifact with a gap is sent whole.
 */
export async function subscribeWithTask(call: OperationCall<'subscribeToTask'>, next: Next): Promise<void> {
  let notFound: unknown;
  const getTask = () => next({ ...call, operation: 'getTask', onReply: undefined, onEvent: undefined });
  const fetched = await getTask().catch((error) => {
    if (hasCode(error, 'UNAVAILABLE', 'TIMEOUT')) throw error;
    if (hasCode(error, 'TASK_NOT_FOUND')) notFound = error;
  });
  // 0.3 agents end or refuse a subscription to a task that waits for input.
  if (fetched?.status.state === 'TASK_STATE_INPUT_REQUIRED') return void call.onEvent({ task: fetched });
  let unsent = fetched ? refuseFinished(fetched) : undefined;
  let isFirst = true;
  /** How much of each artifact the caller has, if its stream began with the fetched Task. */
  let sent: Map<string, number> | undefined;
  let last: StreamResponse | undefined;
  const sendFetched = () => {
    if (!unsent) return;
    call.onEvent({ task: unsent });
    sent = new Map(unsent.artifacts?.map((artifact) => [artifact.artifactId, lengthOf(artifact)]));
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
    const { artifactUpdate, statusUpdate } = event;
    if (sent && artifactUpdate) {
      const { artifact, append } = artifactUpdate;
      sent.set(artifact.artifactId, lengthOf(artifact) + ((append && sent.get(artifact.artifactId)) || 0));
    }
    if (!(sent && statusUpdate && endsStream(statusUpdate.status.state))) return call.onEvent(event);
    last = event;
    return 'stop';
  };

  try {
    await next({ ...call, onReply, onEvent });
    sendFetched();
  } catch (error) {
    throw isFirst && mayHideStreamRefusal(error) ? (notFound ?? error) : error;
  } finally {
    clearTimeout(timer);
  }
  if (!last) return;
  // Some agents forget a task as soon as it ends.
  const stored = await getTask().catch((error) =>
    hasCode(error, 'TASK_NOT_FOUND') ? undefined : Promise.reject(error),
  );
  for (const artifact of stored?.artifacts ?? []) {
    if (lengthOf(artifact) <= (sent?.get(artifact.artifactId) ?? 0)) continue;
    const artifactUpdate = { taskId: call.request.id, contextId: stored?.contextId ?? '', artifact, lastChunk: true };
    if ((await call.onEvent({ artifactUpdate })) === 'stop') return;
  }
  call.onEvent(last);
}

function refuseFinished(task: Task): Task {
  if (!isTerminal(task.status.state)) return task;
  throw nothingToSubscribeTo();
}

/** Characters of text, and one for any other part. */
function lengthOf({ parts }: Artifact): number {
  return parts.reduce((length, { text }) => length + (text === undefined ? 1 : String(text).length), 0);
}
