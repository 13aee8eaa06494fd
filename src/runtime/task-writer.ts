import { isBusy } from '../model/budget.js';
import type { CallContext, WaitUntil } from '../model/call.js';
import { type CallOrigin, originOf } from '../model/call-record.js';
import { A2aError, errorWithMessage, taskNotFound } from '../model/errors.js';
import { makeStatusUpdate, millisecondsOf } from '../model/events.js';
import { stringifyJson } from '../model/json/stringify.js';
import { isTerminal, type Task, type TaskState } from '../model/task.js';
import type { AgentReporter } from '../server/index.js';
import type { TaskChange, TaskSummary } from '../stores/store.js';
import type { ActiveTasks } from './active-tasks.js';
import { forAnswer, HEAD_ONLY, loadRecord, recordOf, reserveIn } from './loading.js';
import { reducerOf, type TaskRecord } from './records.js';
import { type SnapshotChange, SnapshotWriter } from './snapshots.js';

interface InterruptOptions {
  /** The text of the last status, which is also logged. */
  reason?: string;
  waitUntil?: WaitUntil;
  origin?: CallOrigin;
  /** The record has the whole task, so its snapshot can be written in the same save. */
  isWhole?: boolean;
}

/** Changes stored tasks from outside their turns. A turn's own changes go through its `Journal`. */
export class TaskWriter {
  constructor(
    private readonly tasks: ActiveTasks,
    private readonly reporter: AgentReporter,
  ) {}

  /** Resolves with the task as cancelled, or with nothing if it had already finished. */
  async cancel(summary: TaskSummary, { incoming }: CallContext): Promise<Task | undefined> {
    if (isTerminal(summary.state)) return undefined;
    const { waitUntil, reservation } = incoming ?? {};
    const origin = originOf(incoming?.record);
    const state = 'TASK_STATE_CANCELED';
    if (summary.snapshot) {
      // Most often a small task is still as it was read, so one step can end it and write its snapshot.
      const task = await this.interrupt(recordOf(summary), summary.count, state, { waitUntil, origin, isWhole: true });
      if (task) return task;
    }
    // A cancel frees memory, so it must not wait for room to read the whole task.
    const head = await loadRecord(this.tasks.store, summary, HEAD_ONLY, reserveIn(reservation));
    if (!head) throw taskNotFound();
    if (!(await this.interrupt(head, 'unfinished', state, { waitUntil, origin }))) return undefined;
    const record = await loadRecord(this.tasks.store, summary.id, forAnswer(undefined), reserveIn(reservation)).catch(
      (error) => {
        throw error instanceof A2aError && isBusy(error)
          ? errorWithMessage(
              error,
              'The task is cancelled, but the server has no memory left to give it. Use GetTask',
              summary.id,
            )
          : error;
      },
    );
    if (!record) throw taskNotFound();
    // If this fails, pruning does it later.
    await this.saveSnapshot(record).catch(() => {});
    return record.task;
  }

  /** Ends a task, wherever its turn runs. Resolves with the ended task, or with nothing if it no longer matches `after`. */
  async interrupt(
    record: TaskRecord,
    after: TaskChange['after'],
    state: TaskState,
    { reason, waitUntil, origin, isWhole }: InterruptOptions,
  ): Promise<Task | undefined> {
    const { scope, task } = record;
    const { id: taskId, contextId = '' } = task;
    const update = makeStatusUpdate({ taskId, contextId }, state, reason);
    const event = { statusUpdate: update };
    const reducer = reducerOf(task);
    reducer.apply(event);
    const written = isWhole ? new SnapshotWriter(record).take(reducer.task, record.count + 1) : undefined;
    const keys = this.tasks.keysOf(taskId, scope, contextId);
    // V8 is slow to add keys to the result of a spread.
    const { id, agent, context } = keys;
    const isSaved = await this.tasks.store.save({
      id,
      agent,
      scope,
      context,
      after,
      count: 1,
      events: stringifyJson([event]),
      snapshot: written?.snapshot,
      pieces: written?.pieces,
      state,
      updatedAt: millisecondsOf(update.status.timestamp),
      isRunning: false,
    });
    if (!isSaved) return undefined;
    this.reporter.taskSettled(taskId, state, reason === undefined ? undefined : { level: 'warn', reason });
    this.tasks.onInterrupted(keys, task, origin, waitUntil);
    return reducer.task;
  }

  /** Brings the snapshot of a task that is not running up to its last event. `record` must be the whole task. */
  async saveSnapshot(record: TaskRecord): Promise<void> {
    if (record.log.length > 0)
      await this.saveAtRest(record, new SnapshotWriter(record).take(record.task, record.count));
  }

  /** Marks the task as not running, and adds no event. */
  async saveAtRest({ task, scope, count, isReply }: TaskRecord, snapshot?: SnapshotChange): Promise<void> {
    await this.tasks.store.save({
      ...this.tasks.keysOf(task.id, scope, task.contextId),
      ...snapshot,
      after: count,
      count: 0,
      state: task.status.state,
      updatedAt: millisecondsOf(task.status.timestamp),
      isRunning: false,
      isReply,
    });
  }
}
