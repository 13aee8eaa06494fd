import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from '../model/log.js';
import { isSettled, type StreamResponse, type TaskState } from '../model/task.js';
import { stringifyJson } from '../wire/json.js';
import { Follower, type NumberedListener } from './follower.js';
import { millisecondsOf, statusUpdate } from './outputs.js';
import { keyOf, loadRecord, type TaskRecord } from './records.js';
import type { TaskKeys, TaskStore } from './stores/store.js';
import type { Turn, TurnHost } from './turn.js';
import type { Courier } from './webhooks/courier.js';

const SWEEP_MS = 1000;
const SERVER_STOPPED = 'The server stopped before the task was finished';

/** What this process has going on for one task. */
interface Activity {
  turn: Turn | undefined;
  followers: Follower[];
}

/** One agent's tasks in motion: the turns that run here, those who follow them, and what other processes do to them. */
export class Tasks implements TurnHost {
  readonly #active = new Map<string, Activity>();
  /** Tasks whose turn ended here without saving its end. The store may still have them as running. */
  readonly #lost = new Set<string>();
  readonly #stopWatching: () => void;
  #sweepTimer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(
    readonly agent: string,
    readonly store: TaskStore,
    readonly log: Logger,
    private readonly courier: Courier,
  ) {
    this.#stopWatching = store.watch((taskId) => {
      for (const id of taskId === undefined ? this.#active.keys() : [taskId]) this.#changedElsewhere(id);
    });
  }

  keysOf(id: string, scope: string, contextId = ''): TaskKeys {
    return { id, agent: this.agent, scope, context: keyOf(contextId) };
  }

  begin(turn: Turn): void {
    const activity = this.#activityOf(turn.ids.taskId);
    // A turn that was waiting for credentials gives way to the message that brings them.
    const earlier = activity.turn;
    activity.turn = turn;
    earlier?.journal.lose();
  }

  /** Calls `listener` with each event after number `after`, until it says to stop. */
  follow(
    taskId: string,
    after: number,
    listener: NumberedListener,
    signal: AbortSignal | undefined,
    isCurrent = false,
  ): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const activity = this.#activityOf(taskId);
      const onAbort = () => follower.end(signal?.reason);
      const follower = new Follower(this.store, taskId, after, listener, (error) => {
        signal?.removeEventListener('abort', onAbort);
        activity.followers = activity.followers.filter((other) => other !== follower);
        this.#forgetIfIdle(taskId, activity);
        if (error === undefined) resolve();
        else reject(error);
      });
      activity.followers.push(follower);
      signal?.addEventListener('abort', onAbort);
      if (!isCurrent) follower.wake();
    });
  }

  /** Ends a task from outside its turn, wherever that runs. False if the task is no longer as expected. */
  async interrupt({ task, scope, count }: TaskRecord, state: TaskState, reason?: string): Promise<boolean> {
    const { id: taskId, contextId = '' } = task;
    const update = statusUpdate({ taskId, contextId }, state, reason);
    const isSaved = await this.store.save({
      ...this.keysOf(taskId, scope, contextId),
      after: state === 'TASK_STATE_CANCELED' ? 'unfinished' : count,
      count: 1,
      events: stringifyJson([{ statusUpdate: update }]),
      state,
      updatedAt: millisecondsOf(update.status.timestamp),
      isRunning: false,
    });
    if (!isSaved) return false;
    this.#active.get(taskId)?.turn?.journal.lose();
    this.#changedElsewhere(taskId);
    this.courier.notify(taskId);
    return true;
  }

  onSaved(turn: Turn, events: StreamResponse[], after: number): void {
    const { taskId } = turn.ids;
    for (const follower of this.#active.get(taskId)?.followers ?? []) follower.offer(events, after);
    if (turn.mayNotify) this.courier.notify(taskId);
  }

  onEnd(turn: Turn, wasLost: boolean, error?: unknown): void {
    const { taskId } = turn.ids;
    const activity = this.#active.get(taskId);
    if (activity?.turn !== turn) return;
    activity.turn = undefined;
    if (wasLost) this.#lost.add(taskId);
    for (const follower of activity.followers) {
      if (error !== undefined || (turn.reply && turn.journal.saved === 0)) follower.end(error);
      else if (wasLost) follower.wake();
    }
    this.#forgetIfIdle(taskId, activity);
  }

  /** A webhook has been added to the task, so its turn must tell the courier of each save. */
  watchForWebhooks(taskId: string): void {
    const turn = this.#active.get(taskId)?.turn;
    if (turn) turn.mayNotify = true;
    this.courier.notify(taskId);
  }

  /** Fails the tasks of dead processes and resumes undelivered webhooks, now and from time to time. */
  async sweep(): Promise<void> {
    clearTimeout(this.#sweepTimer);
    try {
      const lost = [...this.#lost];
      const { abandoned, undelivered } = await this.store.sweep(this.agent, lost);
      await Promise.all(
        abandoned.filter(({ id }) => !this.#active.get(id)?.turn).map(({ id, count }) => this.#giveUp(id, count)),
      );
      for (const id of lost) this.#lost.delete(id);
      for (const key of undelivered) this.courier.deliver(key);
    } finally {
      if (!this.#isClosed) this.#sweepTimer = setTimeout(() => this.sweep().catch(() => {}), SWEEP_MS).unref();
    }
  }

  /** Lets turns run until `deadline`, then fails those that are left. */
  async close(deadline: number): Promise<void> {
    const turns = () => [...this.#active.values()].flatMap(({ turn }) => turn ?? []);
    const settle = async (until: number) => {
      while ((turns().length > 0 || this.courier.isSending) && Date.now() < until) await delay(10);
    };
    await settle(deadline);
    for (const turn of turns()) turn.stop(SERVER_STOPPED);
    await settle(Date.now() + 1000);
    this.#isClosed = true;
    clearTimeout(this.#sweepTimer);
    this.#stopWatching();
    this.courier.close();
  }

  async #giveUp(id: string, count: number): Promise<void> {
    const record = await loadRecord(this.store, id);
    if (record?.count !== count) return;
    const {
      contextId,
      status: { state, timestamp },
    } = record.task;
    if (!isSettled(state)) {
      await this.interrupt(
        record,
        'TASK_STATE_FAILED',
        this.#lost.has(id) ? 'The task could not be saved' : SERVER_STOPPED,
      );
      return;
    }
    // A task that was waiting for credentials stays paused, for a message to continue.
    await this.store.save({
      ...this.keysOf(id, record.scope, contextId),
      after: count,
      count: 0,
      state,
      updatedAt: millisecondsOf(timestamp),
      isRunning: false,
    });
  }

  #changedElsewhere(taskId: string): void {
    const activity = this.#active.get(taskId);
    activity?.turn?.journal.verify();
    // The sender of a task that is not yet saved has nothing to read.
    if (activity?.turn?.journal.saved !== 0) for (const follower of activity?.followers ?? []) follower.wake();
  }

  #activityOf(taskId: string): Activity {
    const activity = this.#active.get(taskId) ?? { turn: undefined, followers: [] };
    this.#active.set(taskId, activity);
    return activity;
  }

  #forgetIfIdle(taskId: string, activity: Activity): void {
    if (!activity.turn && activity.followers.length === 0 && this.#active.get(taskId) === activity)
      this.#active.delete(taskId);
  }
}
