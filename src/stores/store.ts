import type { TaskPushNotificationConfig } from '../model/requests.js';
import type { TaskState } from '../model/task.js';

// A store keeps, for each task, a snapshot and a numbered log of events. Both are JSON text that it never reads.
// Appending costs the same however long the task has run, and any process can follow a task by its log.

/** What a task is found by. */
export interface TaskKeys {
  id: string;
  agent: string;
  /** The agent, the caller and the tenant. */
  scope: string;
  context: string;
}

export interface Webhook {
  id: string;
  config: TaskPushNotificationConfig;
  /** The protocol version in which it was registered. */
  version: string;
  /** The number of the last event that it needs no more. */
  delivered: number;
}

/** One atomic step of a task. */
export interface TaskChange extends TaskKeys {
  /** The number of events that the task must have now: 0 if it is new. `unfinished` takes any task not yet over. */
  after: number | 'unfinished';
  /** How many events this step adds. */
  count: number;
  /** Those events, as a JSON array. Left out when nobody can have missed them. */
  events?: string;
  /** The task after this step. A new task needs one. */
  snapshot?: string;
  state: TaskState;
  /** The time of its status, in milliseconds. */
  updatedAt: number;
  /** This process is running a turn of it. */
  isRunning: boolean;
  /** It stands for a direct reply, and is kept only so that a retry gets the same one. */
  isReply?: boolean;
  /** Identifies the message that began this turn. The step is refused if another has it. */
  messageKey?: string;
  webhook?: Webhook;
}

export interface StoredTask {
  scope: string;
  /** How many events it has had. */
  count: number;
  snapshot: string;
  /** The events since the snapshot. */
  log: string[];
  isReply: boolean;
}

/** The events of one step. `last` is the number of the last of them. */
export interface LogEntry {
  last: number;
  events: string;
}

export interface LogPage {
  /** How many events the task has had. */
  count: number;
  entries: LogEntry[];
}

export interface TaskQuery {
  scope: string;
  context?: string;
  state?: TaskState;
  /** Inclusive. */
  updatedSince?: number;
  /** The last task of the page before. */
  before?: TaskPosition;
  limit: number;
}

export interface TaskPosition {
  updatedAt: number;
  id: string;
}

export interface WebhookKey {
  taskId: string;
  id: string;
}

/** Where tasks are kept. A method resolves only once its effect is as durable as the store can make it. */
export interface TaskStore {
  /** Resolves with false, and changes nothing, if the task is not as the step expects. */
  save(change: TaskChange): Promise<boolean>;
  load(id: string): Promise<StoredTask | undefined>;
  /** Removes a task, with its log and its webhooks. */
  delete(id: string): Promise<void>;
  /** The first few log entries that hold events after number `after`. Nothing if there is no such task. */
  readLog(id: string, after: number): Promise<LogPage | undefined>;
  /** Latest first. */
  list(query: TaskQuery): Promise<{ page: TaskPosition[]; total: number }>;
  /** The task that a message has already begun or continued. */
  findByMessage(messageKey: string): Promise<string | undefined>;

  webhooks(taskId: string): Promise<Webhook[]>;
  /** Adds one, or replaces the config of the one with its id. */
  putWebhook(taskId: string, webhook: Webhook): Promise<void>;
  deleteWebhook(key: WebhookKey): Promise<void>;
  /** Takes the sole right to deliver, if the webhook is behind and no other live process has that right. */
  claimWebhook(key: WebhookKey): Promise<Webhook | undefined>;
  /** Records progress. The right to deliver is given up unless `keepClaim`. */
  advanceWebhook(key: WebhookKey, delivered: number, keepClaim: boolean): Promise<void>;

  /**
   * Drops what is no longer needed, and finds the agent's work that no live process is doing.
   * `lost` names tasks that this process may have been running, and is not.
   */
  sweep(
    agent: string,
    lost: string[],
  ): Promise<{ abandoned: { id: string; count: number }[]; undelivered: WebhookKey[] }>;
  /** Tells of changes that this process did not save. With no id, any task may have changed. Returns how to stop. */
  watch(listener: ChangeListener): () => void;
  /** Whether a write would succeed now. It answers within seconds. A store that cannot fail leaves it out. */
  canWrite?(): Promise<boolean>;
  close(): Promise<void>;
}

export type ChangeListener = (taskId?: string) => void;

/** How long an event that a snapshot holds stays in the log, for followers that are behind. */
export const LOG_RETENTION_MS = 10 * 60_000;
/** Entries to a page of the log. */
export const LOG_PAGE = 8;

/** The `watch` half of a store. */
export class Watchers {
  readonly #listeners = new Set<ChangeListener>();

  add(listener: ChangeListener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  readonly tell: ChangeListener = (taskId) => {
    for (const listener of this.#listeners) listener(taskId);
  };
}
