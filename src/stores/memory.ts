import { isTerminal, type TaskState } from '../model/task.js';
import { ContextIndex } from './memory-contexts.js';
import {
  type ChangeListener,
  EXPIRY_BATCH,
  type Fold,
  HISTORY,
  LOG_PAGE,
  LOG_PAGE_BYTES,
  LOG_RETENTION_MS,
  type LogEntry,
  type Piece,
  type Selection,
  SMALL_TASK_BYTES,
  type TaskChange,
  type TaskPosition,
  type TaskQuery,
  type TaskStore,
  type Webhook,
  type WebhookKey,
} from './store.js';
import { Watchers } from './watchers.js';

/** The limits of a `memoryStore`. */
export interface MemoryStoreOptions {
  /** The most tasks to keep. Default 10,000. */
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
  /** The pieces of each section. */
  sections?: Map<number, Piece[]>;
  privateState?: string;
  log?: (LogEntry & { savedAt: number })[];
  messageKeys?: string[];
  webhooks?: Map<string, Webhook>;
}

/** Eviction frees this share of a limit at once, so that it does not run on every save. */
const HEADROOM = 0.1;
/** Going over every task is done only when something is due, and no more often than this. */
const SCAN_INTERVAL_MS = 60_000;

/**
 * Makes a store that keeps tasks in memory, so they are lost on a restart. When it is full, it drops the oldest
 * finished tasks first, and then the oldest of the rest.
 */
export function memoryStore(options: MemoryStoreOptions = {}): TaskStore {
  const { maxTasks = 10_000, maxBytes = 256 * 2 ** 20, maxAgeMs = 24 * 3_600_000 } = options;
  return new MemoryStore({ maxTasks, maxBytes, maxAgeMs });
}

class MemoryStore implements TaskStore {
  readonly #tasks = new Map<string, Entry>();
  readonly #byMessage = new Map<string, string>();
  readonly #watchers = new Watchers();
  readonly #contexts = new ContextIndex();
  /** The tasks that may owe a webhook something. */
  readonly #owing = new Set<Entry>();
  #bytes = 0;
  /** No task or log entry gets too old before this. */
  #pruneAt = Infinity;
  #prunedAt = 0;

  constructor(private readonly limits: Required<MemoryStoreOptions>) {}

  async save(change: TaskChange): Promise<boolean> {
    const { id, after, events, snapshot, snapshotAfter, pieces, privateState, messageKey, webhook } = change;
    let entry = this.#tasks.get(id);
    const isAsExpected = after === 'unfinished' ? entry && !isTerminal(entry.state) : (entry?.count ?? 0) === after;
    if (!isAsExpected || (messageKey && this.#byMessage.has(messageKey))) return false;
    if (snapshotAfter !== undefined && snapshotAfter !== entry?.snapshotCount) return false;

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
      this.#contexts.add(entry);
    } else if (entry.updatedAt !== change.updatedAt || entry.state !== change.state) {
      entry.updatedAt = change.updatedAt;
      this.#contexts.move(entry);
    }
    // A conversation's link to a delegate is such a row, and goes last if it is still in use.
    if (entry.isReply && this.#tasks.delete(id)) this.#tasks.set(id, entry);
    entry.count += change.count;
    entry.state = change.state;
    entry.isReply = change.isReply === true;
    entry.isRunning = change.isRunning;
    if (change.count > 0) entry.savedAt = Date.now();
    if (events !== undefined) {
      entry.log ??= [];
      entry.log.push({ last: entry.count, events, savedAt: entry.savedAt });
      this.#grow(entry, events.length);
    }
    if (snapshot !== undefined) {
      this.#grow(entry, snapshot.length - entry.snapshot.length);
      entry.snapshot = snapshot;
      entry.snapshotCount = entry.count;
    }
    if (pieces) for (const piece of pieces) this.#addPiece(entry, piece);
    if (privateState !== undefined) {
      this.#grow(entry, privateState.length - (entry.privateState?.length ?? 0));
      entry.privateState = privateState;
    }
    if (messageKey) {
      entry.messageKeys ??= [];
      entry.messageKeys.push(messageKey);
      this.#byMessage.set(messageKey, id);
    }
    if (webhook) this.putWebhook(id, webhook);
    if (entry.webhooks) this.#owing.add(entry);
    this.#schedulePrune(entry);
    if (this.#tasks.size > this.limits.maxTasks || this.#bytes > this.limits.maxBytes) this.#makeRoom(entry);
    return true;
  }

  async peek(id: string) {
    const entry = this.#live(id);
    if (!entry) return undefined;
    const { scope, state, count, isReply, snapshot, snapshotCount } = entry;
    const isWhole = snapshotCount === count && snapshot !== '' && snapshot.length <= SMALL_TASK_BYTES;
    return { id, scope, state, count, isReply, snapshot: isWhole ? snapshot : undefined };
  }

  async measure(id: string, selection?: Selection) {
    const { snapshot = '', pieces = [], log = [], privateState = '' } = this.#select(id, selection) ?? {};
    return lengthOf([snapshot, privateState, ...log, ...pieces.map(({ json }) => json)]);
  }

  async load(id: string, selection?: Selection) {
    return this.#select(id, selection);
  }

  #select(id: string, selection: Selection = {}) {
    const entry = this.#live(id);
    if (!entry) return undefined;
    const { scope, count, snapshot, isReply, snapshotCount } = entry;
    const log =
      snapshotCount === count ? [] : this.#logAfter(entry, snapshotCount, Infinity).map(({ events }) => events);
    const pieces = entry.sections ? selectPieces(entry.sections, selection) : [];
    const privateState = selection.privateState === false ? undefined : entry.privateState;
    return { scope, count, snapshotCount, snapshot, pieces, log, privateState, isReply };
  }

  async delete(id: string) {
    const entry = this.#tasks.get(id);
    if (entry) this.#remove(entry);
  }

  async readLog(id: string, after: number) {
    const entry = this.#live(id);
    if (!entry) return undefined;
    const entries = this.#logAfter(entry, after, LOG_PAGE);
    while (entries.length > 1 && lengthOf(entries.map(({ events }) => events)) > LOG_PAGE_BYTES) entries.pop();
    return { count: entry.count, entries };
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

  async latest(scope: string, context: string, limit: number) {
    return this.#contexts.latest(scope, context, limit).filter((id) => this.#live(id));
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
    this.#owing.add(entry);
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
    const undelivered: WebhookKey[] = [];
    for (const entry of this.#owing) {
      if (!isBehind(entry)) this.#owing.delete(entry);
      else if (entry.agent === agent)
        undelivered.push(...[...(entry.webhooks?.keys() ?? [])].map((id) => ({ taskId: entry.id, id })));
    }
    const abandoned = lost.flatMap((id) => this.#tasks.get(id) ?? []).filter(({ isRunning }) => isRunning);
    return { abandoned: abandoned.map(({ id, count }) => ({ id, count })), undelivered };
  }

  async prune(fold: Fold) {
    const now = Date.now();
    const interval = Math.min(SCAN_INTERVAL_MS, this.limits.maxAgeMs / 10);
    if (now <= this.#pruneAt || now - this.#prunedAt < interval) return;
    this.#prunedAt = now;
    this.#pruneAt = Infinity;
    const before = now - LOG_RETENTION_MS;
    for (const entry of this.#tasks.values()) {
      if (!this.#live(entry.id)) continue;
      if (!entry.isRunning && entry.snapshotCount < entry.count && entry.savedAt < before)
        await fold(entry.id, entry.count);
      if (entry.log && this.#tasks.has(entry.id) && !isBehind(entry)) {
        const spent = entry.log.findLastIndex(({ last, savedAt }) => last <= entry.snapshotCount && savedAt < before);
        this.#grow(entry, -lengthOf(entry.log.splice(0, spent + 1).map(({ events }) => events)));
      }
      this.#schedulePrune(entry);
    }
  }

  async findExpired(agent: string, before: number) {
    const ids: string[] = [];
    for (const entry of this.#tasks.values())
      if (entry.agent === agent && isExpired(entry, before) && ids.push(entry.id) === EXPIRY_BATCH) break;
    return ids;
  }

  async deleteExpired(ids: string[], before: number) {
    for (const entry of ids.flatMap((id) => this.#tasks.get(id) ?? []))
      if (isExpired(entry, before)) this.#remove(entry);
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

  #addPiece(entry: Entry, piece: Piece): void {
    entry.sections ??= new Map();
    const pieces = entry.sections.get(piece.section) ?? [];
    const dropped = piece.replaces ? pieces.splice(0) : [];
    pieces.push(piece);
    entry.sections.set(piece.section, pieces);
    this.#grow(entry, piece.json.length - lengthOf(dropped.map(({ json }) => json)));
  }

  #schedulePrune({ savedAt, log }: Entry): void {
    const logDueAt = (log?.[0]?.savedAt ?? Infinity) + LOG_RETENTION_MS;
    this.#pruneAt = Math.min(this.#pruneAt, savedAt + this.limits.maxAgeMs, logDueAt);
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
    this.#contexts.remove(entry);
    this.#owing.delete(entry);
    this.#bytes -= entry.bytes;
    for (const key of entry.messageKeys ?? []) this.#byMessage.delete(key);
    this.#watchers.notify(entry.id);
  }
}

function selectPieces(sections: Map<number, Piece[]>, { historyLength = Infinity, artifacts = true }: Selection) {
  return [...sections]
    .filter(([section]) => artifacts || section <= HISTORY)
    .sort(([one], [other]) => one - other)
    .flatMap(([section, pieces]) => {
      const skipped = (pieces.at(-1)?.place ?? 0) - historyLength;
      return section === HISTORY ? pieces.filter(({ place }) => place > skipped) : pieces;
    });
}

function lengthOf(texts: string[]): number {
  return texts.reduce((total, { length }) => total + length, 0);
}

function isExpired(entry: Entry, before: number): boolean {
  return entry.savedAt < before && (isTerminal(entry.state) || entry.isReply) && !isBehind(entry);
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
