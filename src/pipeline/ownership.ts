import type { Call, Interceptor, OperationCall } from '../model/call.js';
import { isSend } from '../model/call.js';
import { taskNotFound } from '../model/errors.js';

/** What a server keeps of a task, if that task is the caller's. */
export type FindOwned<Owned> = (taskId: string, call: OperationCall) => Promise<Owned | undefined>;

/** A task belongs to the caller that began it. To anyone else it does not exist. */
export class Ownership<Owned = unknown> {
  /** What the interceptor found for each request, which saves the handler from looking again. */
  readonly #found = new WeakMap<object, Owned>();

  constructor(private readonly find: FindOwned<Owned>) {}

  /** Refuses a call that names a task that is not its caller's. */
  readonly interceptor: Interceptor = (call, next) => {
    if (call.operation === 'extensionMethod') return next(call);
    const taskId = taskIdOf(call);
    // An anonymous caller has nothing to keep from others, so it may also refer to tasks of other agents.
    const references = isSend(call) && call.caller ? call.request.message.referenceTaskIds : undefined;
    return taskId === undefined && !references
      ? next(call)
      : this.#check(taskId, references, call).then(() => next(call));
  };

  /** The task that the call names: the first time as the interceptor found it, and after that as it is now. */
  async load(taskId: string, call: OperationCall): Promise<Owned> {
    const found = this.#found.get(call.request);
    this.#found.delete(call.request);
    return found ?? this.#require(taskId, call);
  }

  async #check(taskId: string | undefined, references: string[] | undefined, call: OperationCall): Promise<void> {
    for (const reference of new Set(references)) await this.#require(reference, call);
    if (taskId !== undefined) this.#found.set(call.request, await this.#require(taskId, call));
  }

  async #require(taskId: string, call: OperationCall): Promise<Owned> {
    const owned = await this.find(taskId, call);
    if (owned === undefined) throw taskNotFound();
    return owned;
  }
}

/** The task that a call acts on. */
export function taskIdOf(call: Call): string | undefined {
  switch (call.operation) {
    case 'sendMessage':
    case 'sendStreamingMessage':
      return call.request.message.taskId;
    case 'getTask':
    case 'cancelTask':
    case 'subscribeToTask':
      return call.request.id;
    case 'createTaskPushNotificationConfig':
    case 'getTaskPushNotificationConfig':
    case 'listTaskPushNotificationConfigs':
    case 'deleteTaskPushNotificationConfig':
      return call.request.taskId;
    case 'listTasks':
    case 'getExtendedAgentCard':
    case 'extensionMethod':
      return undefined;
  }
}
