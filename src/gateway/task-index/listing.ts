import { mapConcurrently } from '../../model/async.js';
import type { Next, OperationCall } from '../../model/call.js';
import { createCall } from '../../model/call.js';
import { hasCode, isFinalAnswer } from '../../model/errors.js';
import { stringifyInPieces } from '../../model/json/stringify.js';
import type { ListTasksResponse } from '../../model/requests.js';
import type { Task, TaskState } from '../../model/task.js';
import { isSettled, trimHistory } from '../../model/task.js';
import { listPage, queryOf, READS_AT_ONCE } from '../../stores/listing.js';
import type { TaskQuery } from '../../stores/store.js';
import { restoreTask } from './aliases.js';
import type { TaskRecord } from './entries.js';
import type { TaskIndex } from './task-index.js';

/** In these states a task moves on with no call through the gateway. */
const RUNNING: TaskState[] = ['TASK_STATE_SUBMITTED', 'TASK_STATE_WORKING', 'TASK_STATE_AUTH_REQUIRED'];
/** The most tasks of one state that are brought up to date for one list. */
const MAX_REFRESHED = 200;

/** ListTasks from the index. Each task on the page is read from the agent. */
export async function listIndexed(
  index: TaskIndex,
  scope: string,
  call: OperationCall<'listTasks'>,
  next: Next,
): Promise<ListTasksResponse> {
  const { store } = index.entries;
  const { tenant, historyLength, includeArtifacts } = call.request;
  const query = queryOf(call.request, scope);

  async function read(key: string, length: number | undefined) {
    const known = await index.entries.load(key);
    if (known?.scope !== scope) return undefined;
    try {
      const request = { id: known.taskId, tenant, historyLength: index.historyLengthFor(known.taskId, length) };
      const task = await next(createCall('getTask', request, call));
      return { task, entry: await index.recordTask(known, task) };
    } catch (error) {
      if (!isFinalAnswer(error)) throw error;
      if (!isGone(known, error)) return { task: asLastSeen(known), entry: known };
      await index.entries.hide(known);
      return undefined;
    }
  }

  if (await dependsOnStates(query)) {
    // A paused task can also end unseen, by a time-out or a direct call, but only a filter on states would show it.
    const states: TaskState[] = query.state ? [...RUNNING, 'TASK_STATE_INPUT_REQUIRED'] : RUNNING;
    const { context } = query;
    const lists = await Promise.all(states.map((state) => store.list({ scope, context, state, limit: MAX_REFRESHED })));
    await mapConcurrently(
      lists.flatMap(({ page }) => page),
      READS_AT_ONCE,
      async ({ id }) => void (await read(id, 0)),
    );
  }

  const times = new Map<string, number>();
  const page = await listPage(store, query, call.request, call.incoming?.reservation, async (key) => {
    const { task, entry } = (await read(key, historyLength)) ?? {};
    if (!task || !entry || task.status.state !== (query.state ?? task.status.state)) return undefined;
    times.set(task.id, entry.updatedAt);
    // GetTask has no way to leave out artifacts, and an agent may ignore `historyLength`.
    const { artifacts, ...rest } = trimHistory(task, historyLength);
    const listed = restoreTask(includeArtifacts ? { ...rest, artifacts } : rest, index.callerIdsOf(entry));
    return { bytes: bytesHeldBy(listed), bytesRead: bytesHeldBy(task), read: () => listed };
  });
  const timeOf = ({ id }: Task) => times.get(id) ?? 0;
  page.tasks.sort((one, other) => timeOf(other) - timeOf(one));
  return page;

  /** Whether a stale entry could be on the wrong page. Later pages go by the order that the first one had. */
  async function dependsOnStates({ state, updatedSince, before, limit }: TaskQuery): Promise<boolean> {
    if (before) return false;
    return (
      state !== undefined || updatedSince !== undefined || (await store.list({ ...query, limit: 0 })).total > limit
    );
  }
}

/** A payload that is still bytes keeps all of the agent's answer in memory. */
function bytesHeldBy(task: Task): number {
  const pieces = [stringifyInPieces(task)].flat();
  const buffers = new Set(pieces.flatMap((piece) => (typeof piece === 'string' ? [] : piece.buffer)));
  const chars = pieces.reduce((total, piece) => total + (typeof piece === 'string' ? piece.length : 0), 0);
  return [...buffers].reduce((total, { byteLength }) => total + byteLength, chars);
}

/** An agent with no GetTask may label a direct reply with a task, which would then be listed as working for good. */
function isGone({ state }: TaskRecord, error: unknown): boolean {
  const lacksGetTask = hasCode(error, 'METHOD_NOT_FOUND', 'UNSUPPORTED_OPERATION');
  return hasCode(error, 'TASK_NOT_FOUND') || (lacksGetTask && !isSettled(state));
}

/** One task that the agent will not give must not cost its caller the whole list. */
function asLastSeen({ taskId, contextId, state, updatedAt }: TaskRecord): Task {
  return { id: taskId, contextId, status: { state, timestamp: new Date(updatedAt).toISOString() } };
}
