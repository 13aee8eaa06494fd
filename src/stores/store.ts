import type { TaskPushNotificationConfig } from '../model/requests.js';
import type { TaskState } from '../model/task.js';

// A store keeps, for each task, a snapshot and a numbered log of events. Both are JSON text that it never reads.
// Appending costs the same however long the task has run, and any process can follow a task by its log.
// A large task's snapshot is in pieces, so that a step writes only what is new and a read takes only what it wants.

/** The keys by which a `TaskStore` finds a task. */
export interface TaskKeys {
  id: string;
  agent: string;
  /** The agent, the caller and the tenant. */
  scope: string;
  context: string;
}

/** A webhook as a `TaskStore` keeps it, with how far its deliveries have come. */
export interface Webhook {
  id: string;
  config: TaskPushNotificationConfig;
  /** The protocol version in which it was registered. */
  version: string;
  /** The number of the last event that it needs no more. */
  delivered: number;
}

/**
 * The `section` of a `Piece` that has the task's ids, status and metadata.
 * @internal
 */
export const HEAD = -2;
/**
 * The `section` of a `Piece` that has the task's messages. Each artifact has a section of its own, from 0 up.
 * @internal
 */
export const HISTORY = -1;

/**
 * A fragment of a large task's snapshot. A `TaskStore` keeps such a task in pieces, so that a change need not rewrite
 * it all.
 */
export interface Piece {
  /** -2 has the task's ids, status and metadata, and -1 its messages. Each artifact has a section from 0 up. */
  section: number;
  /** It rises within a section. In the history, it is the number of the piece's last message. */
  place: number;
  json: string;
  /** On saving, the section's earlier pieces are dropped. */
  replaces?: boolean;
}

/** Which pieces of a task a `TaskStore` should read. Default: all. The store may return more than was selected. */
export interface Selection {
  historyLength?: number;
  artifacts?: boolean;
  privateState?: boolean;
}

/** One step of a task, which a `TaskStore` saves atomically. */
export interface TaskChange extends TaskKeys {
  /** The number of events that the task must have now: 0 if it is new. `unfinished` takes any task not yet over. */
  after: number | 'unfinished';
  /** How many events this step adds. */
  count: number;
  /** Those events, as a JSON array. Left out when nobody can have missed them. */
  events?: string;
  /** The task after this step, or '' if its pieces now add up to that. A new task needs one. */
  snapshot?: string;
  pieces?: Piece[];
  /** The `snapshotCount` that the task must have now, since its pieces build on that snapshot. */
  snapshotAfter?: number;
  /** JSON that is kept with the task, and never shown to callers. It replaces the earlier. */
  privateState?: string;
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

/** What a `TaskStore` can tell about a task without reading all of it. */
export interface TaskSummary {
  id: string;
  scope: string;
  state: TaskState;
  /** How many events it has had. */
  count: number;
  isReply: boolean;
  /** The whole task, if it is small and no event has come since its snapshot. */
  snapshot: string | undefined;
}

/** A task as a `TaskStore` loads it: a snapshot, and the events since. */
export interface StoredTask {
  scope: string;
  /** How many events it has had. */
  count: number;
  /** How many of them the snapshot holds. */
  snapshotCount: number;
  snapshot: string;
  /** By section, then by place. */
  pieces: Piece[];
  /** The events since the snapshot. */
  log: string[];
  privateState?: string;
  isReply: boolean;
}

/** The events of one step. `last` is the number of the last of them. */
export interface LogEntry {
  last: number;
  events: string;
}

/** A page of a task's event log in a `TaskStore`. */
export interface LogPage {
  /** How many events the task has had. */
  count: number;
  entries: LogEntry[];
}

/** The filters and page of a `TaskStore`'s `list`. */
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

/** A task's place in a `TaskStore`'s listing, which is ordered by the time of its status. */
export interface TaskPosition {
  updatedAt: number;
  id: string;
}

/** Identifies a webhook in a `TaskStore`. */
export interface WebhookKey {
  taskId: string;
  id: string;
}

/**
 * Where tasks are kept. `memoryStore`, `sqliteStore` and `postgresStore` each make one, so you need its methods only to
 * write a store of your own. A method resolves only once its effect is as durable as the store can make it.
 */
export interface TaskStore {
  /** Resolves with false, and changes nothing, if the task is not as the step expects. */
  save(change: TaskChange): Promise<boolean>;
  /** Reads a task's summary, at a cost that does not depend on the task's size. */
  peek(id: string): Promise<TaskSummary | undefined>;
  /** How many bytes `load` would give. */
  measure(id: string, selection?: Selection): Promise<number>;
  /** Reads a task. It resolves with `undefined` if there is no such task. */
  load(id: string, selection?: Selection): Promise<StoredTask | undefined>;
  /** Removes a task, with its log and its webhooks. */
  delete(id: string): Promise<void>;
  /** A page of the log entries that hold events after number `after`. Nothing if there is no such task. */
  readLog(id: string, after: number): Promise<LogPage | undefined>;
  /** Lists a page of matching tasks, latest first, and counts all that match. */
  list(query: TaskQuery): Promise<{ page: TaskPosition[]; total: number }>;
  /** The ids of one context's latest tasks and direct replies, by the time of their status. Latest first. */
  latest(scope: string, context: string, limit: number): Promise<string[]>;
  /** The task that a message has already begun or continued. */
  findByMessage(messageKey: string): Promise<string | undefined>;

  /** Lists a task's webhooks. */
  webhooks(taskId: string): Promise<Webhook[]>;
  /** Adds a webhook, or replaces the config of the one with its id. */
  putWebhook(taskId: string, webhook: Webhook): Promise<void>;
  /** Removes a webhook. */
  deleteWebhook(key: WebhookKey): Promise<void>;
  /** Takes the sole right to deliver, if the webhook is behind and no other live process has that right. */
  claimWebhook(key: WebhookKey): Promise<Webhook | undefined>;
  /** Records progress. The right to deliver is given up unless `keepClaim`. */
  advanceWebhook(key: WebhookKey, delivered: number, keepClaim: boolean): Promise<void>;

  /**
   * Finds the agent's work that no live process is doing.
   * `lost` names tasks that this process may have been running, and is not.
   */
  sweep(
    agent: string,
    lost: string[],
  ): Promise<{ abandoned: { id: string; count: number }[]; undelivered: WebhookKey[] }>;
  /** Drops some of the log entries that nobody needs any more. */
  prune(fold: Fold): Promise<void>;
  /** A batch of the agent's finished tasks that last changed before this time, and owe no webhook anything. */
  findExpired(agent: string, before: number): Promise<string[]>;
  /** Deletes those of a batch that are still expired, with all that is kept for them. */
  deleteExpired(ids: string[], before: number): Promise<void>;
  /** Calls `listener` for changes that this process did not save. It returns a function that stops watching. */
  watch(listener: ChangeListener): () => void;
  /** Whether a write would succeed now. It answers within seconds. A store that cannot fail leaves it out. */
  canWrite?(): Promise<boolean>;
  /** Keeps the status page's counts. A store that does not outlast its process leaves it out. */
  readonly usage?: UsageStore;
  /** Counts a call for the rate limit. Only a store that replicas share across machines has it. */
  countCall?(key: string, windowMs: number): Promise<CallCount>;
  /** Releases the store's connections and timers. */
  close(): Promise<void>;
}

/** The calls counted for a rate limit in the current window, and the time until that window ends. */
export interface CallCount {
  calls: number;
  msLeft: number;
}

/** A small JSON text for each agent, to which every process adds its counts. */
export interface UsageStore {
  read(key: string): Promise<string | undefined>;
  /** Replaces the text, losing no other process's change. `change` may be called more than once. */
  update(key: string, change: (json: string | undefined) => string): Promise<void>;
}

/** Tries to bring a snapshot up to date, if its task still has `count` events and so is not running. It never rejects. */
export type Fold = (taskId: string, count: number) => Promise<void>;

/** Called when another process has changed a task. With no id, any task may have changed. */
export type ChangeListener = (taskId?: string) => void;

/**
 * How long an event that a snapshot holds stays in the log, for followers that are behind.
 * @internal
 */
export const LOG_RETENTION_MS = 10 * 60_000;
/**
 * The most entries in a `LogPage`.
 * @internal
 */
export const LOG_PAGE = 8;
/**
 * The most bytes in a `LogPage`, unless its first entry alone has more.
 * @internal
 */
export const LOG_PAGE_BYTES = 2 ** 20;
/**
 * Up to this size, a snapshot is one text.
 * @internal
 */
export const SMALL_TASK_BYTES = 16 * 1024;
/**
 * The most tasks in a batch of expired ones.
 * @internal
 */
export const EXPIRY_BATCH = 100;
