import { hasCode, taskNotFound } from '../../model/errors.js';
import type { StreamResponse, Task } from '../../model/task.js';
import { WHOLE_HISTORY } from '../../pipeline/repair/history.js';
import type { ScopeOf } from '../../stores/keys.js';
import { scopesOf } from '../../stores/keys.js';
import { withRetry } from '../../stores/retry.js';
import type { TaskStore } from '../../stores/store.js';
import type { CallerIds } from './aliases.js';
import { belongsToAnotherCaller, toUuid } from './aliases.js';
import type { IndexEntry } from './entries.js';
import { IndexEntries, stateOf } from './entries.js';
import { expireEntries } from './retention.js';

const MAX_SEQUENTIAL_ID_CHARS = 15;

/** A message as its caller sent it, which is all that is needed to record the agent's answer to it. */
export interface SentMessage {
  scope: string;
  messageId: string;
  contextId: string | undefined;
  /** The event came to the message's webhook, which may have outlived its task. */
  viaWebhook?: boolean;
}

/** What is known of an answer once it is recorded. A direct reply has no entry. */
export interface Recorded {
  entry: IndexEntry | undefined;
  ids: CallerIds;
}

/** A gateway's record of one agent's tasks. If it `isolates`, it also keeps callers apart for that agent. */
export class TaskIndex {
  readonly entries: IndexEntries;
  readonly scopeOf: ScopeOf;
  /** Aborted when the gateway closes. It ends the sends whose callers have left. */
  readonly closing = new AbortController();
  #isFailing = false;

  constructor(
    private readonly store: TaskStore,
    agentId: string,
    readonly isolates: boolean,
    private readonly hash: (text: string) => string,
    retainMs?: number,
  ) {
    // A hosted agent may have the same id, and the same store.
    const agent = `gateway ${hash(agentId).slice(0, 22)}`;
    this.entries = new IndexEntries(store, agent, isolates, hash, retainMs);
    if (retainMs !== undefined) expireEntries(this.entries, retainMs, this.closing.signal);
    this.scopeOf = scopesOf(agent, hash);
  }

  async isReady(): Promise<boolean> {
    return this.store.canWrite?.() ?? true;
  }

  /** Throws while the store is known to be failing, so that the agent does no work whose answer would be lost. */
  async requireStore(): Promise<void> {
    if (this.#isFailing) await this.entries.addContext('', '');
    this.#isFailing = false;
  }

  aliasOf(kind: 'context' | 'message', id: string, scope: string): string {
    return toUuid(this.hash(JSON.stringify([scope, kind, id])));
  }

  /** A context that the agent made for this caller keeps its id. Any other is the caller's own choice. */
  async agentContextFor(scope: string, contextId: string): Promise<string> {
    return (await this.entries.useContext(scope, contextId)) ? contextId : this.aliasOf('context', contextId, scope);
  }

  callerIdsOf({ scope, contextId, messageIds }: Pick<IndexEntry, 'scope' | 'contextId' | 'messageIds'>): CallerIds {
    const ids = new Map<string, string>();
    if (!this.isolates) return ids;
    for (const id of messageIds) ids.set(this.aliasOf('message', id, scope), id);
    return contextId === undefined ? ids : ids.set(this.aliasOf('context', contextId, scope), contextId);
  }

  /**
   * Records what the first event of an answer shows: a task, new or continued, and a context that the agent has made.
   * The caller must hear of neither before this resolves.
   */
  async recordAnswer(sent: SentMessage, event: StreamResponse, known?: IndexEntry): Promise<IndexEntry | undefined> {
    const { scope } = sent;
    const { taskId, contextId: agentContextId, status } = subjectOf(event);
    const earlierIds = known && known.taskId === taskId ? known.messageIds : [];
    const messageIds = this.isolates ? [...new Set([...earlierIds, sent.messageId])] : [];
    if (known && known.taskId === (taskId ?? known.taskId) && known.agentContextId !== undefined)
      return this.#save(() => this.entries.update(known, status ?? { state: 'TASK_STATE_WORKING' }, messageIds));

    const chosen = sent.contextId ?? known?.contextId;
    const isAlias = this.isolates && chosen !== undefined && agentContextId === this.aliasOf('context', chosen, scope);
    const contextId = isAlias ? chosen : (agentContextId ?? chosen);
    const record = { contextId, agentContextId, messageIds, ...stateOf(status ?? { state: 'TASK_STATE_WORKING' }) };
    // An answer is taken to be a new task under an old id unless its history says otherwise. A notification needs proof.
    const isAnotherCallers = () => {
      const asked = event.task?.history?.filter(({ role }) => role === 'ROLE_USER') ?? [];
      const alias = this.aliasOf('message', sent.messageId, scope);
      return (
        (asked.length > 0 || sent.viaWebhook === true) &&
        !isAlias &&
        !asked.some(({ messageId }) => messageId === alias)
      );
    };
    const isNewContext = this.isolates && agentContextId !== undefined && !isAlias && agentContextId !== chosen;
    const addContext = () => isNewContext && this.#save(() => this.entries.addContext(scope, agentContextId));
    if (taskId === undefined) return void (await addContext());
    const add = () => this.#save(() => this.entries.add(scope, { taskId, ...record }, isAnotherCallers));
    // Two writes at once share a commit, but a task that may be refused must not bring its context along.
    if (isNewContext && !isAnotherCallers()) return (await Promise.all([add(), addContext()]))[0];
    const entry = await add();
    await addContext();
    return entry;
  }

  /** Notes the state of a task that the agent has given. It throws if the id has become another task's. */
  async recordTask(entry: IndexEntry, task: Task): Promise<IndexEntry> {
    this.requireSameTask(entry, { task });
    // An entry that was recorded from an error has no context yet.
    if (entry.agentContextId === undefined && task.contextId) {
      const {
        scope,
        contextId,
        messageIds: [messageId = ''],
      } = entry;
      return (await this.recordAnswer({ scope, messageId, contextId }, { task }, entry)) ?? entry;
    }
    // The state is only a hint for lists, so a store that fails must not fail the call.
    return this.entries.update(entry, task.status).catch(() => entry);
  }

  /** An id this short is probably sequential, so an agent that restarts may reuse it for another caller's task. */
  mayBeReused(taskId: string): boolean {
    return this.isolates && taskId.length <= MAX_SEQUENTIAL_ID_CHARS;
  }

  /** How much history to ask the agent for. It shows whose a task is, and is cut to `wanted` on its way out. */
  historyLengthFor(taskId: string, wanted: number | undefined): number | undefined {
    return this.mayBeReused(taskId) ? WHOLE_HISTORY : wanted;
  }

  requireSameTask(entry: IndexEntry, event: StreamResponse): void {
    const { taskId = entry.taskId, contextId } = subjectOf(event);
    // Only a Task is checked: some agents label their updates with whatever context the message had.
    const isElsewhere = event.task && contextId && entry.agentContextId && contextId !== entry.agentContextId;
    if (this.isolates && (taskId !== entry.taskId || isElsewhere)) throw taskNotFound();
    // The agent may count its contexts too, and the new owner is not recorded until its answer comes.
    if (event.task && this.mayBeReused(taskId) && belongsToAnotherCaller(event.task, this.callerIdsOf(entry)))
      throw taskNotFound();
  }

  /** The agent has done the work, so a store that is down is waited for. */
  #save<Result>(write: () => Promise<Result>): Promise<Result> {
    const isStoreFailure = (error: unknown) => {
      this.#isFailing ||= hasCode(error, 'UNAVAILABLE');
      return hasCode(error, 'UNAVAILABLE');
    };
    return this.isolates ? withRetry(write, isStoreFailure) : write();
  }
}

export function subjectOf({ task, message, statusUpdate, artifactUpdate }: StreamResponse) {
  const holder = task ?? statusUpdate ?? artifactUpdate ?? message;
  return {
    taskId: task?.id ?? (statusUpdate ?? artifactUpdate ?? message)?.taskId,
    contextId: holder?.contextId || undefined,
    status: (task ?? statusUpdate)?.status,
  };
}
