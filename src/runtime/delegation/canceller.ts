import { settlesWithin, sleep } from '../../model/async.js';
import { type Delegate, type DelegateRef, knownDelegates } from '../../model/delegation.js';
import { hasCode, isAuthError, isTransient, toA2aError } from '../../model/errors.js';
import { Semaphore } from '../../model/semaphore.js';
import type { Task } from '../../model/task.js';
import type { AgentReporter, ServerPlatform } from '../../server/index.js';
import type { TaskKeys, TaskStore } from '../../stores/store.js';
import { parsePrivateState } from '../private-state.js';
import { ConversationLinks } from './links.js';
import { type DelegationRecord, hasRecords, recordFromMetadata } from './records.js';

const RETRY_WAITS_MS = [250, 1000, 4000, 15_000];
const NO_CLIENT = new Error('No RemoteA2aAgent for it was made with the hosted agent');
const MAX_REMEMBERED = 1000;
const CLOSE_WAIT_MS = 2000;
/** A private state may be large, and these reads are outside any call's budget. */
const READS_AT_ONCE = 4;

/** Cancels the tasks that one hosted agent's tasks leave open at their delegates. */
export class DelegateCanceller {
  readonly links: ConversationLinks;
  /** The remote agents that were made with the hosted one. Later ones may hold a single caller's credentials. */
  #declared: DelegateRef[] = [];
  /** The remote agent that began each paused delegation, oldest first. */
  readonly #makers = new Map<string, Delegate>();
  readonly #pending = new Set<Promise<void>>();
  readonly #reads = new Semaphore(READS_AT_ONCE);

  constructor(
    private readonly store: TaskStore,
    private readonly platform: ServerPlatform,
    private readonly reporter: AgentReporter,
  ) {
    this.links = new ConversationLinks(store, platform.hashLongText);
    // The rest of the agent's module runs first.
    queueMicrotask(() => {
      this.#declared = knownDelegates().toReversed();
    });
  }

  remember(keys: TaskKeys, record: DelegationRecord, remote: Delegate): void {
    this.#makers.set(keys.id + record.suffix, remote);
    if (this.#makers.size > MAX_REMEMBERED) this.#makers.delete(this.#makers.keys().next().value as string);
  }

  forget(keys: TaskKeys, record: DelegationRecord): void {
    this.#makers.delete(keys.id + record.suffix);
  }

  /** It never rejects: a failure is logged. */
  cancel(keys: TaskKeys, record: DelegationRecord): Promise<void> {
    if (!record.isOpen) return Promise.resolve();
    record.isOpen = false;
    const maker = this.#makers.get(keys.id + record.suffix);
    this.forget(keys, record);
    return this.track(keys, this.#cancel(keys, record, maker));
  }

  /** For a task that was ended with no turn running here. `paused` is the task as it was before that. */
  cancelStored(keys: TaskKeys, paused: Task): Promise<void> {
    const cancelAll = async () => {
      const records = (await this.#reads.run(() => this.#readRecords(keys.id))) ?? [recordFromMetadata(paused)];
      await Promise.all(records.map((record) => record && this.cancel(keys, record)));
    };
    return this.track(keys, cancelAll());
  }

  /** Has `close` wait for work that leads to a cancel, and logs its failure. */
  track(keys: TaskKeys, work: Promise<unknown>): Promise<void> {
    const tracked: Promise<void> = work
      .catch((error) => {
        const reason = error === NO_CLIENT ? NO_CLIENT.message : `The cancel ended with ${toA2aError(error).code}`;
        this.reporter.logTask('a delegate could not be cancelled', keys.id, { level: 'warn', reason }, undefined);
      })
      .then(() => void this.#pending.delete(tracked));
    this.#pending.add(tracked);
    return tracked;
  }

  /** Gives the cancels that are under way a moment to arrive. */
  async close(): Promise<void> {
    const deadline = Date.now() + CLOSE_WAIT_MS;
    while (this.#pending.size > 0 && (await settlesWithin(Promise.all(this.#pending), deadline - Date.now())));
  }

  async #readRecords(taskId: string): Promise<DelegationRecord[] | undefined> {
    const json = (await this.store.load(taskId, { historyLength: 0, artifacts: false }))?.privateState;
    return hasRecords(json) ? parsePrivateState(json).delegations : undefined;
  }

  async #cancel(keys: TaskKeys, record: DelegationRecord, maker: Delegate | undefined): Promise<void> {
    const taskId = record.taskId as string;
    if (record.isParked && !(await this.#unpark(keys, record))) return;
    let refusal: unknown = NO_CLIENT;
    // Several may have the same address, and only one of them the credentials that own the task.
    for (const remote of maker ? [maker] : this.#candidates(record)) {
      try {
        return await cancelWithRetry(remote, taskId);
      } catch (error) {
        if (hasCode(error, 'TASK_NOT_CANCELABLE')) return;
        if (!isAuthError(error) && !hasCode(error, 'TASK_NOT_FOUND')) throw error;
        refusal = error;
      }
    }
    throw refusal;
  }

  /** False if another task of the conversation has taken it over. */
  #unpark(keys: TaskKeys, { agent, taskId }: DelegationRecord): Promise<boolean> {
    return this.links.update(keys, agent, (link) => {
      const before = link.waiting ?? [];
      link.waiting = before.filter((one) => one.taskId !== taskId);
      return link.waiting.length < before.length;
    });
  }

  #candidates({ agent, url }: DelegationRecord): Pick<Delegate, 'cancel'>[] {
    const { hashLongText: hash, cancelRemoteTask } = this.platform;
    if (url && cancelRemoteTask) return [{ cancel: (id) => cancelRemoteTask(url, id) }];
    return this.#declared
      .flatMap((ref) => ref.deref() ?? [])
      .filter(({ identity, name }) => hash(identity) === agent || hash(name) === agent);
  }
}

async function cancelWithRetry(remote: Pick<Delegate, 'cancel'>, taskId: string): Promise<void> {
  for (const wait of RETRY_WAITS_MS) {
    try {
      return void (await remote.cancel(taskId));
    } catch (error) {
      if (!isTransient(error)) throw error;
    }
    await sleep(wait, { background: true });
  }
  await remote.cancel(taskId);
}
