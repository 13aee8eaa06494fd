import type { TenantRequest } from '../model/requests.js';
import type { CallContext } from '../model/service.js';
import { hashOf } from '../server/hash.js';
import { loadRecord, type TaskRecord, taskNotFound } from './records.js';
import type { TaskStore } from './stores/store.js';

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

  scopeOf({ tenant }: TenantRequest, { caller }: CallContext): string {
    return caller || tenant ? this.#scope(caller?.issuer, caller?.id, tenant) : this.#anonymous;
  }

  async load(taskId: string, scope: string): Promise<TaskRecord> {
    const record = TASK_ID.test(taskId) ? await loadRecord(this.store, taskId) : undefined;
    if (!record || record.scope !== scope || record.isReply) throw taskNotFound();
    return record;
  }

  #scope(issuer?: string, callerId?: string, tenant?: string): string {
    return hashOf(JSON.stringify([this.agent, issuer, callerId, tenant])).slice(0, 22);
  }
}
