import { sleep } from '../../model/async.js';
import type { Next, OperationCall } from '../../model/call.js';
import { A2aError, errorWithTaskId, hasCode, isTransient, ownError } from '../../model/errors.js';
import { toStatusUpdate } from '../../model/events.js';
import { stringifyJson } from '../../model/json/stringify.js';
import type { StreamOperation } from '../../model/operations.js';
import type { Task } from '../../model/task.js';
import { isSettled } from '../../model/task.js';
import { wholeTaskGetter } from './history.js';
import { SentArtifacts } from './sent-artifacts.js';
import { stateUnknown } from './stream.js';

const FIRST_POLL_MS = 50;
const MAX_POLL_MS = 2000;
/** With the waits between them, about ten seconds. */
const MAX_POLL_FAILURES = 10;

/**
 * Asks for a task again and again, less often while it stays the same, and yields it each time that it has changed.
 * It ends when the task has settled anew, and throws at `deadline` (as `Date.now` counts).
 */
export async function* pollTask(call: OperationCall, first: Task, next: Next, deadline = Infinity) {
  const getTask = wholeTaskGetter(call, first.id, next);
  let before = first;
  for (let quietRounds = 0, failures = 0; ; quietRounds++) {
    if (before.status.state === 'TASK_STATE_UNSPECIFIED') throw stateUnknown(first.id);
    if (Date.now() >= deadline)
      throw errorWithTaskId(ownError('TIMEOUT', 'The agent did not finish in time'), first.id);
    await sleep(Math.min(FIRST_POLL_MS * 2 ** quietRounds, MAX_POLL_MS, deadline - Date.now()), {
      signal: call.signal,
    });
    let task: Task;
    try {
      task = await getTask();
      failures = 0;
    } catch (error) {
      if (isTransient(error) && ++failures < MAX_POLL_FAILURES) continue;
      throw errorWithTaskId(asNonRetryable(error), first.id);
    }
    const hasNewStatus = !isSame(task.status, before.status);
    const hasNewArtifacts = !isSame(task.artifacts ?? [], before.artifacts ?? []);
    if (!hasNewStatus && !hasNewArtifacts) continue;
    yield { task, before, hasNewStatus };
    if (hasNewStatus && isSettled(task.status.state)) return;
    // An agent that stamps each answer with the time has not moved on for that.
    if (task.status.state !== before.status.state || hasNewArtifacts) quietRounds = 0;
    before = task;
  }
}

/** Follows a task by polling, as the stream that its agent would have sent after `first`. */
export async function streamByPolling(call: OperationCall<StreamOperation>, first: Task, next: Next): Promise<void> {
  const sent = new SentArtifacts();
  sent.begin(first);
  for await (const { task, before, hasNewStatus } of pollTask(call, first, next)) {
    const earlier = new Set(before.artifacts?.map((artifact) => stringifyJson(artifact)));
    const artifacts = task.artifacts?.filter((artifact) => !earlier.has(stringifyJson(artifact)));
    const events = sent.catchUp({ ...task, artifacts }, isSettled(task.status.state));
    for (const event of hasNewStatus ? [...events, { statusUpdate: toStatusUpdate(task) }] : events)
      if ((await call.onEvent(event)) === 'stop') return;
  }
}

/** These codes tell a caller that its request did not run, and may be sent again. The message has run. */
function asNonRetryable(error: unknown): unknown {
  const isMisleading = hasCode(
    error,
    'METHOD_NOT_FOUND',
    'VERSION_NOT_SUPPORTED',
    'UNSUPPORTED_OPERATION',
    'INVALID_REQUEST',
    'INVALID_PARAMS',
  );
  if (!isMisleading) return error;
  return new A2aError(
    'INVALID_AGENT_RESPONSE',
    `The agent left its task unfinished, and refuses to give it: ${(error as Error).message}`,
  );
}

function isSame(one: unknown, other: unknown): boolean {
  return stringifyJson(one) === stringifyJson(other);
}
