import { ownError } from '../../model/errors.js';
import type { TaskState, TaskStatus } from '../../model/task.js';
import { isTerminal } from '../../model/task.js';
import { toStoreKey } from '../../stores/keys.js';
import type { TaskStore } from '../../stores/store.js';

/** All that the index holds of a task. It has no content and no credentials. */
export interface TaskRecord {
  taskId: string;
  /** As the caller knows it. */
  contextId: string | undefined;
  /** As the agent knows it. Absent until the agent has said. */
  agentContextId: string | undefined;
  /** The ids of the caller's messages, where the agent was given others. */
  messageIds: string[];
  state: TaskState;
  /** The time of its status, in milliseconds. */
  updatedAt: number;
}

export interface IndexEntry extends TaskRecord {
  key: string;
  scope: string;
  /** Rises with each change, so that two replicas of the gateway cannot overwrite each other's writes. */
  version: number;
  /** It is left out of lists. */
  isHidden: boolean;
}

/** A context's use is noted at most this often, or ten times in the time for which it is retained. */
const USE_INTERVAL_MS = 3_600_000;

/**
 * Records who owns each task and context of one agent. Each entry is a store task, whose snapshot is a `TaskRecord`.
 * If `isExclusive`, an id has one owner. Otherwise the agent knows its callers, and may give each the same ids.
 */
export class IndexEntries {
  readonly #useIntervalMs: number;

  constructor(
    readonly store: TaskStore,
    readonly agent: string,
    private readonly isExclusive: boolean,
    private readonly hash: (text: string) => string,
    retainMs = Infinity,
  ) {
    this.#useIntervalMs = Math.min(USE_INTERVAL_MS, retainMs / 10);
  }

  /** The entry of a task, if it is in this scope. */
  async find(scope: string, taskId: string): Promise<IndexEntry | undefined> {
    const entry = await this.load(this.#keyOf('task', taskId, scope));
    return entry?.scope === scope ? entry : undefined;
  }

  async load(key: string): Promise<IndexEntry | undefined> {
    const summary = await this.store.peek(key);
    const stored = summary && summary.snapshot === undefined ? await this.store.load(key) : summary;
    if (!stored?.snapshot) return undefined;
    const record: TaskRecord = JSON.parse(stored.snapshot);
    return { ...record, key, scope: stored.scope, version: stored.count, isHidden: stored.isReply };
  }

  /**
   * Records a task that the agent has just begun. An agent that numbers its tasks begins again at 1 when it restarts,
   * so the entry replaces any with its id, unless `isAnotherCallers` says that this is still that task.
   */
  add(scope: string, record: TaskRecord, isAnotherCallers: () => boolean): Promise<IndexEntry> {
    const key = this.#keyOf('task', record.taskId, scope);
    return this.#put({ ...record, key, scope, version: 1, isHidden: false }, (earlier) => {
      if (earlier.scope !== scope && isAnotherCallers())
        throw ownError('INVALID_AGENT_RESPONSE', "The agent answered with another caller's task");
      if (earlier.scope !== scope || earlier.agentContextId !== record.agentContextId) return undefined;
      // The same task is seen twice when a message is retried, or its notification arrives first.
      const isSameTurn = record.messageIds.every((id) => earlier.messageIds.includes(id));
      if (isSameTurn && isTerminal(earlier.state) && record.messageIds.length > 0) return earlier;
      const { state, updatedAt } = record;
      return {
        ...earlier,
        state,
        updatedAt,
        messageIds: union(earlier.messageIds, record.messageIds),
        isHidden: false,
      };
    });
  }

  /** Updates an entry with a task's latest status and messages. It writes only if something has changed. */
  async update(known: IndexEntry, status: TaskStatus | undefined, messageIds: string[] = []): Promise<IndexEntry> {
    for (let entry: IndexEntry | undefined = known; entry?.scope === known.scope; entry = await this.load(known.key)) {
      // Responses can arrive out of order, so a finished task stays finished unless the agent has taken another message
      // for it.
      const before = messageIds.every((id) => entry?.messageIds.includes(id)) ? entry : undefined;
      const isStale = !status || (before && isTerminal(before.state) && !isTerminal(status.state));
      const latest = isStale ? entry : stateOf(status, before);
      const changed: IndexEntry = {
        ...entry,
        state: latest.state,
        updatedAt: latest.updatedAt,
        messageIds: union(entry.messageIds, messageIds),
        isHidden: false,
      };
      const isSame = !entry.isHidden && changed.state === entry.state && changed.updatedAt === entry.updatedAt;
      if (isSame && changed.messageIds.length === entry.messageIds.length) return entry;
      changed.version++;
      if (await this.#save(changed, entry.version)) return changed;
    }
    return known;
  }

  /** The agent no longer has the task. Its owner is kept, in case that is only true of one replica. */
  async hide(entry: IndexEntry): Promise<void> {
    await this.#save({ ...entry, version: entry.version + 1, isHidden: true }, entry.version);
  }

  /** Records that the agent made this context for this scope. */
  async addContext(scope: string, contextId: string): Promise<void> {
    const entry: IndexEntry = {
      key: this.#keyOf('context', contextId, scope),
      scope,
      version: 1,
      isHidden: true,
      taskId: '',
      contextId: undefined,
      agentContextId: contextId,
      messageIds: [],
      state: 'TASK_STATE_COMPLETED',
      updatedAt: Date.now(),
    };
    await this.#put(entry, (earlier) => (earlier.scope === scope ? earlier : undefined));
  }

  /** Whether the agent made this context for this scope. If so, it is noted as still in use. */
  async useContext(scope: string, contextId: string): Promise<boolean> {
    const entry = await this.load(this.#keyOf('context', contextId, scope));
    if (entry?.scope !== scope) return false;
    if (Date.now() - entry.updatedAt > this.#useIntervalMs) await this.#renew({ ...entry, updatedAt: Date.now() });
    return true;
  }

  /** Keeps a context's entry from expiring if it may have been used since `before`, or still has a task. */
  async renewIfLive(key: string, before: number): Promise<void> {
    const entry = await this.load(key);
    if (entry?.taskId !== '' || !entry.agentContextId) return;
    const isLive =
      entry.updatedAt + this.#useIntervalMs >= before ||
      (await this.store.latest(entry.scope, toStoreKey(entry.agentContextId), 1)).length > 0;
    if (isLive) await this.#renew(entry);
  }

  async #renew(entry: IndexEntry): Promise<void> {
    await this.#save({ ...entry, version: entry.version + 1 }, entry.version);
  }

  /** Saves a new entry. If its key is taken, `merge` gives what the earlier one becomes, or nothing to replace it. */
  async #put(entry: IndexEntry, merge: (earlier: IndexEntry) => IndexEntry | undefined): Promise<IndexEntry> {
    while (!(await this.#save(entry, 0))) {
      const earlier = await this.load(entry.key);
      if (!earlier) continue;
      const merged = merge(earlier);
      if (merged === earlier) return earlier;
      // A late update of the earlier entry must not find its version in the one that replaces it.
      entry.version = earlier.version + 1;
      if (!merged) await this.store.delete(entry.key);
      else if (await this.#save({ ...merged, version: entry.version }, earlier.version))
        return { ...merged, version: entry.version };
    }
    return entry;
  }

  #save({ key, scope, version, isHidden, ...record }: IndexEntry, after: number): Promise<boolean> {
    return this.store.save({
      id: key,
      agent: this.agent,
      scope,
      context: record.contextId ? toStoreKey(record.contextId) : '-',
      after,
      count: version - after,
      snapshot: JSON.stringify(record),
      state: record.state,
      updatedAt: record.updatedAt,
      isRunning: false,
      isReply: isHidden,
    });
  }

  #keyOf(kind: 'task' | 'context', id: string, scope: string): string {
    return this.hash(JSON.stringify([this.agent, kind, id, this.isExclusive ? '' : scope])).slice(0, 22);
  }
}

/** A status with no time of its own is dated when its state is first seen. */
export function stateOf(
  { state, timestamp }: TaskStatus,
  before?: TaskRecord,
): Pick<TaskRecord, 'state' | 'updatedAt'> {
  // Some agents stamp each answer with the time, and reading a finished task must not move it in a list.
  const given = before?.state === state && isTerminal(state) ? before.updatedAt : Date.parse(timestamp ?? '');
  return { state, updatedAt: given >= 0 ? given : before?.state === state ? before.updatedAt : Date.now() };
}

function union(earlier: string[], added: string[]): string[] {
  return [...earlier, ...added.filter((id) => !earlier.includes(id))];
}
