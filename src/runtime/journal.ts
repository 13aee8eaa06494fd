import type { Deferred } from '../model/async.js';
import { deferred } from '../model/async.js';
import { millisecondsOf } from '../model/events.js';
import { stringifyJson } from '../model/json/stringify.js';
import type { TaskReducer } from '../model/reducer.js';
import type { StreamResponse } from '../model/task.js';
import type { ServerPlatform } from '../server/index.js';
import { withRetry } from '../stores/retry.js';
import type { TaskChange, TaskKeys, TaskStore, Webhook } from '../stores/store.js';
import type { TaskRecord } from './records.js';
import { SnapshotWriter } from './snapshots.js';

export interface JournalListener {
  /** These events, after number `after`, are durable, so callers may be told. */
  onSaved(events: StreamResponse[], after: number): void;
  /** Nothing more will be saved: someone else changed the task or, with an error, the store failed. */
  onLost(error?: unknown): void;
}

/** An agent that gets this far ahead of the store waits for it, which also lets other calls run. */
const MAX_UNSAVED_EVENTS = 256;
const MAX_UNSAVED_CHARS = 256 * 1024;

/** Saves the events of one turn, in batches, one batch at a time. */
export class Journal {
  /** How many of the task's events are saved. */
  saved: number;
  /** How many it has, saved or not. */
  count: number;
  /** What the next save must store besides the events. */
  extras: { messageKey?: string; webhook?: Webhook } | undefined;
  isReply = false;
  /** The task's private state, if it has changed since the last save. */
  privateState: string | undefined;
  readonly #snapshots: SnapshotWriter;
  #unsaved: StreamResponse[] = [];
  #unsavedChars = 0;
  #isSaving = false;
  #isScheduled = false;
  #isClosed = false;
  #isLost = false;
  #mustVerify = false;
  #room: Deferred | undefined;

  constructor(
    private readonly store: TaskStore,
    private readonly platform: ServerPlatform,
    private readonly keys: TaskKeys,
    private readonly reducer: TaskReducer,
    private readonly listener: JournalListener,
    earlier: TaskRecord | undefined,
  ) {
    this.saved = this.count = earlier?.count ?? 0;
    this.#snapshots = new SnapshotWriter(earlier);
  }

  /** The task as the latest snapshot has it, if that is one text. */
  get snapshot(): string | undefined {
    return this.#snapshots.whole;
  }

  get lastUnsaved(): StreamResponse | undefined {
    return this.#unsaved.at(-1);
  }

  isUnsaved(event: StreamResponse): boolean {
    return this.#unsaved.includes(event);
  }

  /** Records an event without saving it yet. */
  note(event: StreamResponse, chars = 0): void {
    if (!event.task) this.reducer.apply(event);
    this.#unsaved.push(event);
    this.#unsavedChars += chars;
    this.count++;
  }

  /** Saves soon, with whatever else comes in this turn of the event loop. A promise asks the agent to wait. */
  saveSoon(): Promise<void> | undefined {
    if (!this.#isScheduled && !this.#isSaving) {
      this.#isScheduled = true;
      this.platform.setImmediate(() => {
        this.#isScheduled = false;
        this.#drain();
      });
    }
    if (this.#unsaved.length < MAX_UNSAVED_EVENTS && this.#unsavedChars < MAX_UNSAVED_CHARS) return undefined;
    this.#room ??= deferred();
    return this.#room.promise;
  }

  /** Saves the turn's last events, with the task as it ends. */
  close(): void {
    this.#isClosed = true;
    this.#drain();
  }

  /** Saves the turn's first events before the agent runs. False if another turn got there first. */
  async claim(): Promise<boolean> {
    const [events, after] = [this.#unsaved, this.saved];
    if (!(await this.store.save(this.#takeChange(true)))) return false;
    this.saved += events.length;
    this.listener.onSaved(events, after);
    return true;
  }

  /** Checks that nobody else has changed the task. */
  async verify(): Promise<void> {
    const { saved } = this;
    this.#mustVerify = this.#isSaving;
    if (this.#isSaving || saved === 0) return;
    const page = await this.store.readLog(this.keys.id, saved).catch(() => ({ count: saved }));
    if (this.#isSaving || this.saved !== saved) return this.verify();
    if (page?.count !== saved) this.lose();
  }

  lose(error?: unknown): void {
    if (this.#isLost) return;
    this.#isLost = true;
    this.#room?.resolve();
    this.listener.onLost(error);
  }

  async #drain(): Promise<void> {
    if (this.#isSaving) return;
    this.#isSaving = true;
    try {
      while ((this.#unsaved.length > 0 || this.privateState !== undefined) && !this.#isLost) {
        const [events, after] = [this.#unsaved, this.saved];
        const change = this.#takeChange(after === 0 || this.#isClosed);
        // Only a task's first save is not retried, since no caller knows of the task yet.
        const isSaved = await (after === 0 ? this.store.save(change) : withRetry(() => this.store.save(change)));
        if (!isSaved) return this.lose();
        this.saved += events.length;
        if (events.length > 0) this.listener.onSaved(events, after);
        this.#room?.resolve();
        this.#room = undefined;
      }
    } catch (error) {
      this.lose(error);
    } finally {
      this.#isSaving = false;
    }
    if (this.#mustVerify && !this.#isClosed) this.verify();
  }

  #takeChange(withSnapshot: boolean): TaskChange {
    const { id, agent, scope, context } = this.keys;
    const { task } = this.reducer;
    const events = this.#unsaved;
    const { messageKey, webhook } = this.extras ?? {};
    // Until a task is first saved, only its sender can be following it, and that one is handed the events.
    const json = (this.saved === 0 && !webhook) || events.length === 0 ? undefined : stringifyJson(events);
    this.#snapshots.note(events, json?.length ?? this.#unsavedChars);
    const written = withSnapshot || this.#snapshots.isDue ? this.#snapshots.take(task, this.count) : undefined;
    this.#unsaved = [];
    this.#unsavedChars = 0;
    this.extras = undefined;
    const { privateState } = this;
    this.privateState = undefined;
    return {
      id,
      agent,
      scope,
      context,
      after: this.saved,
      count: events.length,
      events: json,
      snapshot: written?.snapshot,
      pieces: written?.pieces,
      snapshotAfter: written?.snapshotAfter,
      state: task.status.state,
      updatedAt: millisecondsOf(task.status.timestamp),
      isRunning: !this.#isClosed,
      isReply: this.isReply,
      privateState,
      messageKey,
      webhook,
    };
  }
}
