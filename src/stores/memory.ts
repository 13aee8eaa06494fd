import { isTerminal, type TaskState } from '../model/task.js';
import {
  type ChangeListener,
  LOG_PAGE,
  LOG_RETENTION_MS,
  type LogEntry,
  type TaskChange,
  type TaskPosition,
  type TaskQuery,
  type TaskStore,
  Watchers,
  type Webhook,
  type WebhookKey,
} from './store.js';

export interface MemoryStoreOptions {
  /** Default 10,000. */
  maxTasks?: number;
  /** The most JSON to hold, counting a character as a byte. Default 256 MiB. */
  maxBytes?: number;
  /** How long a task is kept after its last event, finished or not. Default 24 hours. */
  maxAgeMs?: number;
}

interface Entry extends TaskPosition {
  agent: string;
  scope: string;
  context: string;
  state: TaskState;
  count: number;
  snapshot: string;
  snapshotCount: number;
  isReply: boolean;
  isRunning: boolean;
  savedAt: number;
  bytes: number;
  log?: LogEntry[];
  messageKeys?: string[];
  webhooks?: Map<string, Webhook>;
}

/** Eviction frees this share of a limit at once, so that it does not run on every save. */
const HEADROOM = 0.1;

/** Keeps tasks in this process. When it is full, the oldest finished tasks go first, then the oldest of the rest. */
export function memoryStore(options: MemoryStoreOptions = {}): TaskStore {
  const { maxTasks = 10_000, maxBytes = 256 * 2 ** 20, maxAgeMs = 24 * 3_600_000 } = options;
  return new MemoryStore({ maxTasks, maxBytes, maxAgeMs });
}

class MemoryStore implements TaskStore {
  readonly #tasks = new Map<string, Entry>();
  readonly #byMessage = new Map<string, string>();
  readonly #watchers = new Watchers();
  #bytes = 0;

  constructor(private readonly limits: Required<MemoryStoreOptions>) {}

  async save(change: TaskChange): Promise<boolean> {
    const { id, after, events, snapshot, messageKey, webhook } = change;
    let entry = this.#tasks.get(id);
    const isAsExpected = after === 'unfinished' ? entry && !isTerminal(entry.state) : (entry?.count ?? 0) === after;
    if (!isAsExpected || (messageKey && this.#byMessage.has(messageKey))) return false;

    if (!entry) {
      const { agent, scope, context, state, updatedAt } = change;
      entry = {
        id,
        agent,
        scope,
        context,
        state,
        updatedAt,
        count: 0,
        snapshot: '',
        snapshotCount: 0,
        isReply: false,
        isRunning: false,
        savedAt: 0,
        bytes: 0,
      };
      this.#tasks.set(id, entry);
    }
    entry.count += change.count;
    entry.state = change.state;
    entry.updatedAt = change.updatedAt;
    entry.isReply = change.isReply === true;
    entry.isRunning = change.isRunning;
    entry.savedAt = Date.now();
    if (events !== undefined) {
      entry.log ??= [];
      entry.log.push({ last: entry.count, events });
      this.#grow(entry, events.length);
    }
    if (snapshot !== undefined) {
      this.#grow(entry, snapshot.length - entry.snapshot.length);
      entry.snapshot = snapshot;
      entry.snapshotCount = entry.count;
    }
    if (messageKey) {
      entry.messageKeys = [...(entry.messageKeys ?? []), messageKey];
      this.#byMessage.set(messageKey, id);
    }
    if (webhook) this.putWebhook(id, webhook);
    if (this.#tasks.size > this.limits.maxTasks || this.#bytes > this.limits.maxBytes) this.#makeRoom(entry);
    return true;
  }

  async load(id: string) {
    const entry = this.#live(id);
    if (!entry) return undefined;
    const { scope, count, snapshot, isReply, snapshotCount } = entry;
    const log =
      snapshotCount === count ? [] : this.#logAfter(entry, snapshotCount, Infinity).map(({ events }) => events);
    return { scope, count, snapshot, log, isReply };
  }

  async delete(id: string) {
    const entry = this.#tasks.get(id);
    if (entry) this.#remove(entry);
  }

  async readLog(id: string, after: number) {
    const entry = this.#live(id);
    return entry && { count: entry.count, entries: this.#logAfter(entry, after, LOG_PAGE) };
  }

  async list({ scope, context, state, updatedSince = -Infinity, before, limit }: TaskQuery) {
    const oldest = Date.now() - this.limits.maxAgeMs;
    const matches: Entry[] = [];
    for (const entry of this.#tasks.values()) {
      if (
        (context ?? entry.context) !== entry.context ||
        entry.scope !== scope ||
        (state ?? entry.state) !== entry.state
      )
        continue;
      if (!entry.isReply && entry.updatedAt >= updatedSince && entry.savedAt >= oldest) matches.push(entry);
    }
    const page = matches
      .filter((entry) => !before || latestFirst(before, entry) < 0)
      .sort(latestFirst)
      .slice(0, limit);
    return { page: page.map(({ id, updatedAt }) => ({ id, updatedAt })), total: matches.length };
  }

  async findByMessage(messageKey: string) {
    return this.#live(this.#byMessage.get(messageKey) ?? '')?.id;
  }

  async webhooks(taskId: string) {
    return [...(this.#live(taskId)?.webhooks?.values() ?? [])].map((webhook) => ({ ...webhook }));
  }

  async putWebhook(taskId: string, webhook: Webhook) {
    const entry = this.#tasks.get(taskId);
    if (!entry) return;
    entry.webhooks ??= new Map();
    const earlier = entry.webhooks.get(webhook.id);
    entry.webhooks.set(webhook.id, { ...webhook, delivered: earlier?.delivered ?? webhook.delivered });
    this.#grow(entry, bytesOf(webhook) - bytesOf(earlier));
  }

  async deleteWebhook({ taskId, id }: WebhookKey) {
    const entry = this.#tasks.get(taskId);
    if (!entry?.webhooks) return;
    this.#grow(entry, -bytesOf(entry.webhooks.get(id)));
    entry.webhooks.delete(id);
  }

  async claimWebhook({ taskId, id }: WebhookKey) {
    const entry = this.#live(taskId);
    const webhook = entry?.webhooks?.get(id);
    return entry && webhook && webhook.delivered < entry.count ? { ...webhook } : undefined;
  }

  async advanceWebhook({ taskId, id }: WebhookKey, delivered: number) {
    const webhook = this.#tasks.get(taskId)?.webhooks?.get(id);
    if (webhook) webhook.delivered = Math.max(webhook.delivered, delivered);
  }

  async sweep(agent: string, lost: string[]) {
    const now = Date.now();
    const undelivered: WebhookKey[] = [];
    for (const entry of this.#tasks.values()) {
      if (now - entry.savedAt > this.limits.maxAgeMs) {
        this.#remove(entry);
      } else if (isBehind(entry)) {
        if (entry.agent === agent)
          undelivered.push(...[...(entry.webhooks?.keys() ?? [])].map((id) => ({ taskId: entry.id, id })));
      } else if (entry.log && entry.snapshotCount === entry.count && now - entry.savedAt > LOG_RETENTION_MS) {
        this.#grow(entry, -entry.log.reduce((bytes, { events }) => bytes + events.length, 0));
        entry.log = undefined;
      }
    }
    const abandoned = lost.flatMap((id) => this.#tasks.get(id) ?? []).filter(({ isRunning }) => isRunning);
    return { abandoned: abandoned.map(({ id, count }) => ({ id, count })), undelivered };
  }

  watch(listener: ChangeListener) {
    return this.#watchers.add(listener);
  }

  async close() {}

  #live(id: string): Entry | undefined {
    const entry = this.#tasks.get(id);
    if (!entry || Date.now() - entry.savedAt <= this.limits.maxAgeMs) return entry;
    this.#remove(entry);
    return undefined;
  }

  #logAfter({ log = [] }: Entry, after: number, limit: number): LogEntry[] {
    const start = log.findLastIndex(({ last }) => last <= after) + 1;
    return log.slice(start, start + limit);
  }

  #grow(entry: Entry, bytes: number): void {
    entry.bytes += bytes;
    this.#bytes += bytes;
  }

  #makeRoom(latest: Entry): void {
    const { maxTasks, maxBytes } = this.limits;
    const hasRoom = (share: number) =>
      this.#tasks.size <= Math.ceil(maxTasks * share) && this.#bytes <= maxBytes * share;
    for (const entry of this.#tasks.values()) {
      if (hasRoom(1 - HEADROOM)) return;
      if (entry !== latest && isTerminal(entry.state) && !isBehind(entry)) this.#remove(entry);
    }
    if (hasRoom(1)) return;
    // A task that is past the limit by itself goes alone.
    const rest =
      latest.bytes > maxBytes ? [latest] : [...this.#tasks.values()].sort((one, other) => one.savedAt - other.savedAt);
    for (const entry of rest) if (!hasRoom(1 - HEADROOM) && (entry !== latest || !hasRoom(1))) this.#remove(entry);
  }

  #remove(entry: Entry): void {
    this.#tasks.delete(entry.id);
    this.#bytes -= entry.bytes;
    for (const key of entry.messageKeys ?? []) this.#byMessage.delete(key);
    this.#watchers.tell(entry.id);
  }
}

function isBehind({ webhooks, count }: Entry): boolean {
  return webhooks !== undefined && [...webhooks.values()].some(({ delivered }) => delivered < count);
}

function bytesOf(webhook: Webhook | undefined): number {
  return webhook ? JSON.stringify(webhook.config).length : 0;
}

function latestFirst(one: TaskPosition, other: TaskPosition): number {
  return other.updatedAt - one.updatedAt || (one.id === other.id ? 0 : one.id < other.id ? 1 : -1);
}
