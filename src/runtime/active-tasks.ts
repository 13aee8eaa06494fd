import { sleep } from '../model/async.js';
import { busy } from '../model/budget.js';
import type { CallContext, WaitUntil } from '../model/call.js';
import { type CallOrigin, originOf } from '../model/call-record.js';
import { isSecretMessageId } from '../model/message-id.js';
import type { StreamResponse, Task } from '../model/task.js';
import type { AgentReporter, ServerPlatform } from '../server/index.js';
import { FailedTasks, TurnReport } from '../server/index.js';
import { toStoreKey } from '../stores/keys.js';
import type { TaskKeys, TaskStore, WebhookKey } from '../stores/store.js';
import { DelegateCanceller } from './delegation/canceller.js';
import { openRequestLifetime } from './request-lifetime.js';
import { type NumberedListener, Subscriber } from './subscriber.js';
import type { Turn, TurnHost } from './turn.js';
import type { WebhookDispatcher } from './webhooks/dispatcher.js';

export const COULD_NOT_SAVE = 'The task could not be saved';
export const SERVER_STOPPED = 'The server stopped before the task was finished';

/** What this process has going on for one task. */
interface Activity {
  turn: Turn | undefined;
  subscribers: Subscriber[];
}

/** The turns of one agent that run in this process, and the subscribers to its tasks' events. */
export class ActiveTasks implements TurnHost {
  readonly failed = new FailedTasks();
  readonly canceller: DelegateCanceller;
  /** Tasks whose turn ended here without saving its end. The store may still have them as running. */
  readonly lost = new Set<string>();
  readonly #active = new Map<string, Activity>();
  readonly #stopWatching: () => void;
  #isFinishing = false;

  constructor(
    readonly agent: string,
    readonly store: TaskStore,
    private readonly reporter: AgentReporter,
    readonly platform: ServerPlatform,
    private readonly dispatcher: WebhookDispatcher,
  ) {
    this.canceller = new DelegateCanceller(store, platform, reporter);
    this.#stopWatching = store.watch((taskId) => {
      for (const id of taskId === undefined ? this.#active.keys() : [taskId]) this.#changedElsewhere(id);
    });
  }

  keysOf(id: string, scope: string, contextId = ''): TaskKeys {
    return { id, agent: this.agent, scope, context: toStoreKey(contextId) };
  }

  isRunning(taskId: string): boolean {
    return this.#active.get(taskId)?.turn !== undefined;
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

  /** Calls `listener` with each event after number `after`, until it says to stop. `isCurrent` skips the first read of the log. */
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

  /** Tells everyone here that a task was ended from outside its turn. `task` is as it was before that. */
  onInterrupted(keys: TaskKeys, task: Task, origin: CallOrigin | undefined, waitUntil: WaitUntil | undefined): void {
    const turn = this.#active.get(keys.id)?.turn;
    turn?.journal.lose();
    // A turn cancels its own delegates.
    const cancelling = turn ? undefined : this.canceller.cancelStored(keys, task);
    if (cancelling) waitUntil?.(cancelling);
    this.#changedElsewhere(keys.id);
    const delivering = this.dispatcher.notify(keys.id, origin);
    waitUntil?.(delivering);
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
    if (error !== undefined) turn.report?.noteFailure({ level: 'warn', reason: COULD_NOT_SAVE });
    const state = turn.reply ? 'TASK_STATE_COMPLETED' : turn.task.status.state;
    turn.report?.end(wasLost ? undefined : state);
    if (activity?.turn !== turn) return;
    activity.turn = undefined;
    if (wasLost) this.lost.add(taskId);
    else this.failed.note(state);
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
    this.#stopWatching();
    this.dispatcher.close();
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
