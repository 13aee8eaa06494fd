import type { Timer } from '../model/async.js';
import { setBackgroundTimeout, sleep } from '../model/async.js';
import { busy } from '../model/budget.js';
import type { CallContext, WaitUntil } from '../model/call.js';
import { taskNotFound } from '../model/errors.js';
import { makeStatusUpdate, millisecondsOf } from '../model/events.js';
import { stringifyJson } from '../model/json/stringify.js';
import type { Logger } from '../model/log.js';
import { isSettled, isTerminal, type StreamResponse, type Task, type TaskState } from '../model/task.js';
import type { ServerPlatform } from '../server/index.js';
import { toStoreKey } from '../stores/keys.js';
import type { TaskChange, TaskKeys, TaskStore, WebhookKey } from '../stores/store.js';
import { loadRecord, reducerOf, type TaskRecord } from './records.js';
import { openRequestLifetime } from './request-lifetime.js';
import { type NumberedListener, Subscriber } from './subscriber.js';
import type { Turn, TurnHost } from './turn.js';
import type { WebhookDispatcher } from './webhooks/dispatcher.js';

const SWEEP_MS = 1000;
const SERVER_STOPPED = 'The server stopped before the task was finished';

/** What this process has going on for one task. */
interface Activity {
  turn: Turn | undefined;
  subscribers: Subscriber[];
}

/** One agent's tasks in motion: the turns that run here, those who follow them, and what other processes do to them. */
export class ActiveTasks implements TurnHost {
  readonly #active = new Map<string, Activity>();
  /** Tasks whose turn ended here without saving its end. The store may still have them as running. */
  readonly #lost = new Set<string>();
  readonly #stopWatching: () => void;
  #sweepTimer: Timer | undefined;
  #sweptAt = 0;
  #isFinishing = false;
  #isClosed = false;

  constructor(
    readonly agent: string,
    readonly store: TaskStore,
    readonly log: Logger,
    readonly platform: ServerPlatform,
    private readonly dispatcher: WebhookDispatcher,
  ) {
    this.#stopWatching = store.watch((taskId) => {
      for (const id of taskId === undefined ? this.#active.keys() : [taskId]) this.#changedElsewhere(id);
    });
  }

  keysOf(id: string, scope: string, contextId = ''): TaskKeys {
    return { id, agent: this.agent, scope, context: toStoreKey(contextId) };
  }

  /** Refuses a message that would start one turn too many, before anything is saved. */
  requireRoom(call: CallContext): void {
    if (this.#isFinishing) throw busy('it is shutting down');
    call.incoming?.reservation.takeTaskSlot();
  }

  begin(turn: Turn, call: CallContext): void {
    turn.reserve(call.incoming?.reservation);
    turn.lifetime = openRequestLifetime(this.platform, call.incoming?.waitUntil);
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
      const onAbort = () => subscriber.end(signal?.reason);
      const subscriber = new Subscriber(
        this.store,
        taskId,
        after,
        listener,
        (error) => {
          signal?.removeEventListener('abort', onAbort);
          activity.subscribers = activity.subscribers.filter((other) => other !== subscriber);
          this.#forgetIfIdle(taskId, activity);
          if (error === undefined) resolve();
          else reject(error);
        },
        openRequestLifetime(this.platform, undefined),
      );
      activity.subscribers.push(subscriber);
      signal?.addEventListener('abort', onAbort);
      if (!isCurrent) subscriber.wake();
    });
  }

  /** Resolves with the task as cancelled, or with nothing if it had already finished. */
  async cancel(record: TaskRecord, waitUntil: WaitUntil | undefined): Promise<Task | undefined> {
    const { task, count } = record;
    if (isTerminal(task.status.state)) return undefined;
    // Most often the task is still as it was read, so it need not be read again.
    const event = await this.#interrupt(record, count, 'TASK_STATE_CANCELED', { waitUntil });
    if (event) {
      const reducer = reducerOf(task);
      reducer.apply(event);
      return reducer.task;
    }
    if (!(await this.#interrupt(record, 'unfinished', 'TASK_STATE_CANCELED', { waitUntil }))) return undefined;
    const latest = await loadRecord(this.store, task.id);
    if (!latest) throw taskNotFound();
    return latest.task;
  }

  /** Ends a task from outside its turn, wherever that runs, and gives the event. Nothing if `after` no longer holds. */
  async #interrupt(
    { task, scope }: TaskRecord,
    after: TaskChange['after'],
    state: TaskState,
    { reason, waitUntil }: { reason?: string; waitUntil?: WaitUntil },
  ): Promise<StreamResponse | undefined> {
    const { id: taskId, contextId = '' } = task;
    const update = makeStatusUpdate({ taskId, contextId }, state, reason);
    const event = { statusUpdate: update };
    // V8 is slow to add keys to the result of a spread.
    const { id, agent, context } = this.keysOf(taskId, scope, contextId);
    const isSaved = await this.store.save({
      id,
      agent,
      scope,
      context,
      after,
      count: 1,
      events: stringifyJson([event]),
      state,
      updatedAt: millisecondsOf(update.status.timestamp),
      isRunning: false,
    });
    if (!isSaved) return undefined;
    this.#active.get(taskId)?.turn?.journal.lose();
    this.#changedElsewhere(taskId);
    const delivering = this.dispatcher.notify(taskId);
    waitUntil?.(delivering);
    return event;
  }

  onSaved(turn: Turn, events: StreamResponse[], after: number): void {
    const { taskId } = turn.ids;
    for (const subscriber of this.#active.get(taskId)?.subscribers ?? []) subscriber.offer(events, after);
    if (turn.mayNotify) turn.lifetime.keepAlive(this.dispatcher.notify(taskId));
  }

  onEnd(turn: Turn, wasLost: boolean, error?: unknown): void {
    const { taskId } = turn.ids;
    const activity = this.#active.get(taskId);
    turn.release();
    if (activity?.turn !== turn) return;
    activity.turn = undefined;
    if (wasLost) this.#lost.add(taskId);
    for (const subscriber of activity.subscribers) {
      if (error !== undefined || (turn.reply && turn.journal.saved === 0)) subscriber.end(error);
      else if (wasLost) subscriber.wake();
    }
    this.#forgetIfIdle(taskId, activity);
  }

  /** A webhook has been added to the task, so its turn must tell the dispatcher of each save. */
  watchForWebhook(key: WebhookKey, waitUntil: WaitUntil | undefined): void {
    const turn = this.#active.get(key.taskId)?.turn;
    if (turn) turn.mayNotify = true;
    // The task may have had events while it was being added.
    const delivering = this.dispatcher.deliver(key);
    waitUntil?.(delivering);
  }

  /** Fails the tasks of dead processes and resumes undelivered webhooks, now and from time to time. */
  async sweep(waitUntil?: WaitUntil): Promise<void> {
    this.#sweptAt = Date.now();
    try {
      const lost = [...this.#lost];
      const { abandoned, undelivered } = await this.store.sweep(this.agent, lost);
      await Promise.all(
        abandoned.filter(({ id }) => !this.#active.get(id)?.turn).map(({ id, count }) => this.#giveUp(id, count)),
      );
      for (const id of lost) this.#lost.delete(id);
      const deliveries = undelivered.map((key) => this.dispatcher.deliver(key));
      waitUntil?.(Promise.all(deliveries));
    } finally {
      if (!this.#isClosed && !this.platform.endsWithRequest)
        this.#sweepTimer = setBackgroundTimeout(() => this.sweep().catch(() => {}), SWEEP_MS);
    }
  }

  /** Where nothing runs between requests, calls set the sweep off in place of a timer. */
  sweepIfDue(waitUntil: WaitUntil | undefined): void {
    if (waitUntil && Date.now() - this.#sweptAt >= SWEEP_MS) waitUntil(this.sweep(waitUntil).catch(() => {}));
  }

  /** Lets turns run until `deadline`, then fails those that are left and begins no more. Resolves with whether it failed any. */
  async finish(deadline: number): Promise<boolean> {
    if (this.#isFinishing) return false;
    const turns = () => [...this.#active.values()].flatMap(({ turn }) => turn ?? []);
    const settle = async (until: number) => {
      while ((turns().length > 0 || this.dispatcher.isSending) && Date.now() < until) await sleep(10);
    };
    await settle(deadline);
    this.#isFinishing = true;
    const left = turns().filter(({ lastEvent }) => lastEvent === undefined);
    for (const turn of left) {
      // A task that waits for credentials can go on with the next message, on any server.
      if (turn.task.status.state === 'TASK_STATE_AUTH_REQUIRED') turn.suspend(SERVER_STOPPED);
      else {
        this.log.warn({ taskId: turn.ids.taskId }, 'a task outlasted the drain, and is failed');
        turn.stop(SERVER_STOPPED);
      }
    }
    await settle(Date.now() + 1000);
    return left.length > 0;
  }

  async close(deadline: number): Promise<void> {
    await this.finish(deadline);
    this.#isClosed = true;
    clearTimeout(this.#sweepTimer);
    this.#stopWatching();
    this.dispatcher.close();
  }

  async #giveUp(id: string, count: number): Promise<void> {
    const record = await loadRecord(this.store, id);
    if (record?.count !== count) return;
    const {
      contextId,
      status: { state, timestamp },
    } = record.task;
    if (!isSettled(state)) {
      await this.#interrupt(record, count, 'TASK_STATE_FAILED', {
        reason: this.#lost.has(id) ? 'The task could not be saved' : SERVER_STOPPED,
      });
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
    if (activity?.turn?.journal.saved !== 0) for (const subscriber of activity?.subscribers ?? []) subscriber.wake();
  }

  #activityOf(taskId: string): Activity {
    const activity = this.#active.get(taskId) ?? { turn: undefined, subscribers: [] };
    this.#active.set(taskId, activity);
    return activity;
  }

  #forgetIfIdle(taskId: string, activity: Activity): void {
    if (!activity.turn && activity.subscribers.length === 0 && this.#active.get(taskId) === activity)
      this.#active.delete(taskId);
  }
}
