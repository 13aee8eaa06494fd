import type { Delegate } from '../../model/delegation.js';
import { A2aError, isFinalAnswer } from '../../model/errors.js';
import type { Step } from '../../model/steps.js';
import { hideIds } from './hide-ids.js';
import type { DelegationRecord, MessageContent } from './records.js';
import type { DelegationScope } from './scope.js';

/** Past this many open questions of one agent in one conversation, the oldest is cancelled. */
const MAX_WAITING = 16;

/** A turn's calls that show the caller nothing, such as a model's tools. Their questions are for the agent to answer. */
export class Consultations {
  /** Calls take their waiting tasks in the order in which they were made. */
  #claims: Promise<unknown> = Promise.resolve();
  #lastOrder = 0;

  constructor(private readonly scope: DelegationScope) {}

  async consult(remote: Delegate, content: MessageContent, given: AbortSignal | undefined): Promise<Step> {
    const { scope } = this;
    const { ids } = scope.turn;
    const record = scope.add(remote);
    const claim = this.#claims.then(() => this.#claim(record));
    this.#claims = claim.catch(() => {});
    const order = await claim;
    // Were this call to begin now, its question could be taken as waiting by one that was made with it.
    await this.#claims;
    const { exchange, signal, linked } = scope.open(remote, record, given);
    let last: Step | undefined;
    try {
      for await (last of exchange.send(content, undefined))
        if (last.update?.statusUpdate?.status.state === 'TASK_STATE_AUTH_REQUIRED') break;
      if (record.isOpen) await this.#park(remote, record, order);
      return hideIds(last as Step, record, ids);
    } catch (error) {
      // An answer that did not arrive can be given again.
      const isStillWaiting = record.isOpen && !exchange.hasBegun && !signal.aborted && !isFinalAnswer(error);
      if (isStillWaiting) await this.#park(remote, record, order);
      else scope.cancel(record);
      await scope.unlinkIfRefused(record, error);
      if (signal.aborted) throw signal.reason;
      throw error instanceof A2aError ? new A2aError(error.code, hideIds(error.message, record, ids)) : error;
    } finally {
      await linked();
      if (!record.isOpen && !signal.aborted) scope.records.splice(scope.records.indexOf(record), 1);
    }
  }

  /** Gives the record the conversation's context, and the first task that waits there. Resolves with its order. */
  async #claim(record: DelegationRecord): Promise<number> {
    const { scope } = this;
    const { contextId, waiting } = await scope.readLink(record);
    const taken = waiting?.length ? await scope.updateLink(record, (link) => link.waiting?.shift()) : undefined;
    record.contextId = taken?.contextId ?? contextId;
    if (!taken) {
      this.#lastOrder = Math.max(Date.now(), this.#lastOrder + 1);
      return this.#lastOrder;
    }
    const earlier = scope.records.findIndex(({ agent, taskId }) => agent === record.agent && taskId === taken.taskId);
    if (earlier !== -1) scope.records.splice(earlier, 1);
    Object.assign(record, { taskId: taken.taskId, isOpen: true });
    return taken.order;
  }

  async #park(remote: Delegate, record: DelegationRecord, order: number): Promise<void> {
    const { scope } = this;
    const entry = { taskId: record.taskId as string, contextId: record.contextId, order };
    const dropped = await scope.updateLink(record, (link) => {
      link.waiting = [...(link.waiting ?? []), entry].sort((one, other) => one.order - other.order);
      return link.waiting.splice(0, link.waiting.length - MAX_WAITING);
    });
    record.isParked = true;
    scope.turn.saveState();
    for (const { taskId } of dropped) scope.turn.lifetime.keepAlive(remote.cancel(taskId).catch(() => {}));
  }
}
