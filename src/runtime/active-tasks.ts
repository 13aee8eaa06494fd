import type { Timer } from '../model/async.js';
import { mapConcurrently, setBackgroundTimeout, sleep } from '../model/async.js';
import { type Budget, busy, isBusy, Reservation } from '../model/budget.js';
import type { CallContext, WaitUntil } from '../model/call.js';
import { type CallOrigin, originOf } from '../model/call-record.js';
import { A2aError, reworded, taskNotFound } from '../model/errors.js';
import { makeStatusUpdate, millisecondsOf } from '../model/events.js';
import { stringifyJson } from '../model/json/stringify.js';
import { isSecretMessageId } from '../model/message-id.js';
import { isSettled, isTerminal, type StreamResponse, type Task, type TaskState } from '../model/task.js';
import type { AgentReporter, ServerPlatform } from '../server/index.js';
import { FailedTasks, TurnReport } from '../server/index.js';
import { toStoreKey } from '../stores/keys.js';
import type { Retention } from '../stores/retention.js';
import type { TaskChange, TaskKeys, TaskStore, TaskSummary, WebhookKey } from '../stores/store.js';
import { DelegateCanceller } from './delegation/canceller.js';
import { forAnswer, HEAD_ONLY, loadRecord, recordOf, within } from './loading.js';
import { reducerOf, type TaskRecord } from './records.js';
import { openRequestLifetime } from './request-lifetime.js';
import { type SnapshotChange, SnapshotWriter } from './snapshots.js';
import { type NumberedListener, Subscriber } from './subscriber.js';
import type { Turn, TurnHost } from './turn.js';
import type { WebhookDispatcher } from './webhooks/dispatcher.js';

const SWEEP_MS = 1000;
const ABANDONED_AT_ONCE = 32;
const COULD_NOT_SAVE = 'The task could not be saved';
const SERVER_STOPPED = 'The server stopped before the task was finished';

/** What this process has going on for one task. */
interface Activity {
  turn: Turn | undefined;
  subscribers: Subscriber[];
}

/** One agent's tasks in motion: the turns that run here, those who follow them, and what other processes do to them. */
export class ActiveTasks implements TurnHost {
  readonly failed = new FailedTasks();
  readonly canceller: DelegateCanceller;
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
    private readonly reporter: AgentReporter,
    readonly platform: ServerPlatform,
    private readonly dispatcher: WebhookDispatcher,
    private readonly budget: Budget,
    private readonly retention: Retention | undefined,
  ) {
    this.canceller = new DelegateCanceller(store, platform, reporter);
    this.#stopWatching = store.watch((taskId) => {
      for (const id of taskId === undefined ? this.#active.keys() : [taskId]) this.#changedElsewhere(id);
    });
  }

  keysOf(id: string, scope: string, contextId = ''): TaskKeys {
    return { id, agent: this.agent, scope, context: toStoreKey(contextId) };
  }

  /** The task that a message began, if it is running here and the message's id is a secret. */
  begunBy(messageId: string, scope: string): string | undefined {
    if (!isSecretMessageId(messageId)) return undefined;
    for (const [id, { turn }] of this.#active)
      if (turn?.keys.scope === scope && turn.opening.history?.[0]?.messageId === messageId) return id;
    return undefined;
  }

  /** Refuses a message that would start one turn too many, before anything is saved. */
  requireRoom(call: CallContext): void {
    if (this.#isFinishing) throw busy('it is shutting down');
    call.incoming?.reservation.takeTaskSlot();
  }

  begin(turn: Turn, call: CallContext): void {
    const record = call.incoming?.record;
    if (record) record.taskId = turn.ids.taskId;
    turn.report = new TurnReport(this.reporter, turn.ids.taskId, originOf(record));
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
  async cancel(summary: TaskSummary, { incoming }: CallContext): Promise<Task | undefined> {
    if (isTerminal(summary.state)) return undefined;
    const { waitUntil, reservation } = incoming ?? {};
    const origin = originOf(incoming?.record);
    const state = 'TASK_STATE_CANCELED';
    if (summary.snapshot) {
      // Most often a small task is still as it was read, so one step can end it and write its snapshot.
      const task = await this.#interrupt(recordOf(summary), summary.count, state, { waitUntil, origin, isWhole: true });
      if (task) return task;
    }
    // A cancel frees memory, so it must not wait for room to read the whole task.
    const head = await loadRecord(this.store, summary, HEAD_ONLY, within(reservation));
    if (!head) throw taskNotFound();
    if (!(await this.#interrupt(head, 'unfinished', state, { waitUntil, origin }))) return undefined;
    const record = await loadRecord(this.store, summary.id, forAnswer(undefined), within(reservation)).catch(
      (error) => {
        throw error instanceof A2aError && isBusy(error)
          ? reworded(
              error,
              'The task is cancelled, but the server has no memory left to give it. Use GetTask',
              summary.id,
            )
          : error;
      },
    );
    if (!record) throw taskNotFound();
    // If this fails, pruning does it later.
    await this.#saveSnapshot(record).catch(() => {});
    return record.task;
  }

  /** Ends a task from outside its turn, wherever that runs, and gives it as it then is. Nothing if `after` no longer holds. */
  async #interrupt(
    record: TaskRecord,
    after: TaskChange['after'],
    state: TaskState,
    {
      reason,
      waitUntil,
      origin,
      isWhole,
    }: { reason?: string; waitUntil?: WaitUntil; origin?: CallOrigin; isWhole?: boolean },
  ): Promise<Task | undefined> {
    const { scope, task } = record;
    const { id: taskId, contextId = '' } = task;
    const update = makeStatusUpdate({ taskId, contextId }, state, reason);
    const event = { statusUpdate: update };
    const reducer = reducerOf(task);
    reducer.apply(event);
    const written = isWhole ? new SnapshotWriter(record).take(reducer.task, record.count + 1) : undefined;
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
      snapshot: written?.snapshot,
      pieces: written?.pieces,
      state,
      updatedAt: millisecondsOf(update.status.timestamp),
      isRunning: false,
    });
    if (!isSaved) return undefined;
    this.reporter.taskSettled(taskId, state, reason === undefined ? undefined : { level: 'warn', reason });
    const turn = this.#active.get(taskId)?.turn;
    turn?.journal.lose();
    // A turn cancels its own delegates.
    const cancelling = turn ? undefined : this.canceller.cancelStored({ id, agent, scope, context }, task);
    if (cancelling) waitUntil?.(cancelling);
    this.#changedElsewhere(taskId);
    const delivering = this.dispatcher.notify(taskId, origin);
    waitUntil?.(delivering);
    return reducer.task;
  }

  onSaved(turn: Turn, events: StreamResponse[], after: number): void {
    const { taskId } = turn.ids;
    for (const subscriber of this.#active.get(taskId)?.subscribers ?? []) subscriber.offer(events, after);
    if (turn.mayNotify) turn.lifetime.keepAlive(this.dispatcher.notify(taskId, turn.report?.origin));
  }

  onEnd(turn: Turn, wasLost: boolean, error?: unknown): void {
    const { taskId } = turn.ids;
    const activity = this.#active.get(taskId);
    turn.release();
    if (error !== undefined) turn.report?.blame({ level: 'warn', reason: COULD_NOT_SAVE });
    turn.report?.end(wasLost ? undefined : turn.reply ? 'TASK_STATE_COMPLETED' : turn.task.status.state);
    if (activity?.turn !== turn) return;
    activity.turn = undefined;
    if (wasLost) this.#lost.add(taskId);
    else this.failed.note(turn.reply ? 'TASK_STATE_COMPLETED' : turn.task.status.state);
    for (const subscriber of activity.subscribers) {
      if (error !== undefined) subscriber.end(error);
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
      await mapConcurrently(abandoned, ABANDONED_AT_ONCE, ({ id, count }) => this.#giveUp(id, count));
      for (const id of lost) this.#lost.delete(id);
      const deliveries = undelivered.map((key) => this.dispatcher.deliver(key));
      // These take their own time, and hold up neither the start nor the next sweep.
      const upkeep = [this.store.prune(this.#fold).catch(() => {}), this.retention?.runIfDue()];
      waitUntil?.(Promise.all([...deliveries, ...upkeep]));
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
      else turn.stop(SERVER_STOPPED, { level: 'warn', reason: 'The task outlasted the drain' });
    }
    await settle(Date.now() + 1000);
    return left.length > 0;
  }

  async close(deadline: number): Promise<void> {
    await this.finish(deadline);
    await this.canceller.close();
    this.#isClosed = true;
    clearTimeout(this.#sweepTimer);
    this.retention?.stop();
    this.#stopWatching();
    this.dispatcher.close();
  }

  async #giveUp(id: string, count: number): Promise<void> {
    if (this.#active.get(id)?.turn) return;
    const record = await loadRecord(this.store, id, HEAD_ONLY, within(undefined));
    if (record?.count !== count) return;
    if (!isSettled(record.task.status.state)) {
      await this.#interrupt(record, count, 'TASK_STATE_FAILED', {
        reason: this.#lost.has(id) ? COULD_NOT_SAVE : SERVER_STOPPED,
      });
      return;
    }
    // A task that was waiting for credentials stays paused, for a message to continue.
    await this.#saveAtRest(record);
  }

  readonly #fold = async (id: string, count: number): Promise<void> => {
    if (this.#isClosed) return;
    const reservation = new Reservation(this.budget);
    await loadRecord(this.store, id, forAnswer(undefined), within(reservation))
      // A message may have set it running since the store found it at rest.
      .then((record) => (record?.count === count ? this.#saveSnapshot(record) : undefined))
      .catch(() => {});
    reservation.release();
  };

  /** Brings the snapshot of a task that is not running up to its last event. `record` must be the whole task. */
  async #saveSnapshot(record: TaskRecord): Promise<void> {
    if (record.log.length > 0)
      await this.#saveAtRest(record, new SnapshotWriter(record).take(record.task, record.count));
  }

  /** A step with no events, which leaves the task as not running. */
  async #saveAtRest({ task, scope, count, isReply }: TaskRecord, snapshot?: SnapshotChange): Promise<void> {
    await this.store.save({
      ...this.keysOf(task.id, scope, task.contextId),
      ...snapshot,
      after: count,
      count: 0,
      state: task.status.state,
      updatedAt: millisecondsOf(task.status.timestamp),
      isRunning: false,
      isReply,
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
