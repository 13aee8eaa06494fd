import type { OperationCall } from '../model/call.js';
import { taskNotFound } from '../model/errors.js';
import { sha256 } from '../model/hash.js';
import type { TaskStore } from '../stores/store.js';
import { loadRecord, type TaskRecord } from './records.js';

const TASK_ID = /^[\da-f-]{36}$/;

/** A task belongs to its agent, its caller and its tenant. To anyone else it does not exist. */
export class Ownership {
  readonly #anonymous: string;

  constructor(
    private readonly agent: string,
    private readonly store: TaskStore,
  ) {
    this.#anonymous = this.#scope();
  }

  scopeOf({ caller, request: { tenant } }: OperationCall): string {
    return caller || tenant ? this.#scope(caller?.issuer, caller?.id, tenant) : this.#anonymous;
  }

  /** The task, if it is this caller's. */
  async load(taskId: string, call: OperationCall): Promise<TaskRecord> {
    const record = TASK_ID.test(taskId) ? await loadRecord(this.store, taskId) : undefined;
    if (!record || record.scope !== this.scopeOf(call) || record.isReply) throw taskNotFound();
    return record;
  }

  #scope(issuer?: string, callerId?: string, tenant?: string): string {
    return sha256(JSON.stringify([this.agent, issuer, callerId, tenant])).slice(0, 22);
  }
}
