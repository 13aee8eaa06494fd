import type { Delegate } from '../../model/delegation.js';
import { hasCode } from '../../model/errors.js';
import type { TaskIds } from '../../model/events.js';
import { isPaused, isTerminal, type Task, type TaskState } from '../../model/task.js';
import type { ServerPlatform } from '../../server/index.js';
import type { TaskKeys, TaskStore } from '../../stores/store.js';
import type { PrivateState } from '../private-state.js';
import type { TaskRecord } from '../records.js';
import type { RequestLifetime } from '../request-lifetime.js';
import type { DelegateCanceller } from './canceller.js';
import { Exchange } from './exchange.js';
import type { Link } from './links.js';
import { lockConversation } from './lock.js';
import { type DelegationRecord, hasRecords, recordFromMetadata } from './records.js';

export interface DelegationHost {
  store: TaskStore;
  platform: ServerPlatform;
  canceller: DelegateCanceller;
}

/** What delegating needs of a turn. */
export interface DelegatingTurn {
  readonly ids: TaskIds;
  readonly keys: TaskKeys;
  readonly opening: Task;
  readonly task: Task;
  readonly earlier?: TaskRecord | undefined;
  readonly privateState: PrivateState;
  readonly signal: AbortSignal;
  readonly lifetime: RequestLifetime;
  saveState(): void;
  /** Ends the turn, and leaves its task waiting for credentials. */
  pause(): void;
}

/** A task's delegations during one turn. It sees to it that none outlives the task. */
export class DelegationScope {
  readonly records: DelegationRecord[];
  readonly #ended = new AbortController();
  /** Whether a later turn has taken the task over, and its delegates with it. */
  #isSuperseded = Promise.resolve(false);

  constructor(
    readonly turn: DelegatingTurn,
    private readonly host: DelegationHost,
  ) {
    const { fields } = turn.privateState;
    fields.delegations ??= [turn.earlier && recordFromMetadata(turn.earlier.task)].filter((one) => one !== undefined);
    this.records = fields.delegations;
  }

  hash(text: string): string {
    return this.host.platform.hashLongText(text);
  }

  add(remote: Delegate, key?: string): DelegationRecord {
    const record = { agent: this.hash(remote.identity), url: remote.url, key, suffix: crypto.randomUUID().slice(0, 8) };
    this.records.push(record);
    return record;
  }

  readLink({ agent }: DelegationRecord): Promise<Link> {
    return this.host.canceller.links.read(this.turn.keys, agent);
  }

  updateLink<Result>({ agent }: DelegationRecord, change: (link: Link) => Result): Promise<Result> {
    return this.host.canceller.links.update(this.turn.keys, agent, change);
  }

  lock(name: string): Promise<void> {
    const { turn, host } = this;
    return lockConversation(host.canceller.links, host.store, turn.keys, name, turn.signal);
  }

  /** `linked` resolves once the conversation's link has the delegate's context. */
  open(remote: Delegate, record: DelegationRecord, given?: AbortSignal) {
    const { turn, host } = this;
    // Each has its own, since Node warns of more than ten listeners on one signal.
    const signal = AbortSignal.any([turn.signal, this.#ended.signal, ...(given ? [given] : [])]);
    let linking: Promise<unknown> | undefined;
    const exchange = new Exchange(remote, record, signal, {
      onChange: () => {
        if (record.isOpen) host.canceller.remember(turn.keys, record, remote);
        else host.canceller.forget(turn.keys, record);
        linking ??= record.contextId ? this.#link(record, record.contextId) : undefined;
        turn.saveState();
      },
      onLeftEarly: (named) => this.#keepAlive(named.then(() => this.cancel(record))),
    });
    if (record.isOpen) host.canceller.remember(turn.keys, record, remote);
    return { exchange, signal, linked: () => linking };
  }

  /** A delegate that has forgotten a context would otherwise refuse the conversation for good. */
  async unlinkIfRefused(record: DelegationRecord, error: unknown): Promise<void> {
    const namesContext = /context|session|thread/i.test((error as Error).message);
    if (record.contextId && !record.taskId && namesContext && hasCode(error, ...REFUSALS))
      await this.#link(record, undefined);
  }

  cancel(record: DelegationRecord): Promise<void> {
    const { turn, host } = this;
    if (!record.isOpen) return Promise.resolve();
    return this.#keepAlive(
      this.#isSuperseded.then((is) => (is ? undefined : host.canceller.cancel(turn.keys, record))),
    );
  }

  /** The turn is over, and has left its task in `state`. With none, it was lost before it could. */
  end(state: TaskState | undefined): void {
    if (!state) this.#isSuperseded = this.#hasLaterTurn();
    this.#ended.abort(new DOMException('The turn has ended', 'AbortError'));
    if (state && isPaused(state)) return;
    for (const record of this.records) {
      // A model puts a consulted agent's question in its own answer, and the next task brings the reply.
      if (record.isParked && state === 'TASK_STATE_COMPLETED') this.host.canceller.forget(this.turn.keys, record);
      else this.cancel(record);
    }
  }

  /** Only a task that waits for credentials takes a message while its turn runs. */
  async #hasLaterTurn(): Promise<boolean> {
    if (this.turn.task.status.state !== 'TASK_STATE_AUTH_REQUIRED') return false;
    const summary = await this.host.store.peek(this.turn.ids.taskId).catch(() => undefined);
    return summary !== undefined && !isTerminal(summary.state);
  }

  /** The store logs its own failure, which must not undo the delegate's work. */
  #link(record: DelegationRecord, contextId: string | undefined): Promise<unknown> {
    return this.updateLink(record, (link) => Object.assign(link, { contextId })).catch(() => {});
  }

  #keepAlive(work: Promise<unknown>): Promise<void> {
    const tracked = this.host.canceller.track(this.turn.keys, work);
    this.turn.lifetime.keepAlive(tracked);
    return tracked;
  }
}

const REFUSALS = ['INVALID_PARAMS', 'INVALID_REQUEST', 'TASK_NOT_FOUND', 'AGENT_ERROR'] as const;

/** Cheap, and never wrongly false. */
export function mayHaveDelegations(earlier: TaskRecord | undefined): boolean {
  return earlier !== undefined && (hasRecords(earlier.privateState) || recordFromMetadata(earlier.task) !== undefined);
}
