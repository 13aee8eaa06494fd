import { deferred, settlesWithin, sleep } from '../model/async.js';
import { createCall, type Next } from '../model/call.js';
import { A2aError, hasCode } from '../model/errors.js';
import type { HeaderMap } from '../model/headers.js';
import { isSecretMessageId } from '../model/message-id.js';
import type { Message, Task } from '../model/task.js';

/** Before each search for the task, about three seconds in all. */
const SEARCH_WAITS_MS = [20, 80, 200, 700, 2000];

/** A message on its way to an agent, whose task can be cancelled before the agent has named it. */
export class PendingSend {
  /** The call ended with no answer, though the agent may be at work. */
  hasFailed = false;
  #taskId: string | undefined;
  #isAnswered = false;
  #onNews: (() => void) | undefined;
  #news: Promise<void> | undefined;

  /** A stream names its task at once. `isStream` is false for a call that waits for the outcome. */
  constructor(
    private readonly message: Message,
    private readonly headers: HeaderMap,
    private readonly isStream: boolean,
  ) {
    this.#taskId = message.taskId;
  }

  readonly noteTask = (taskId: string): void => {
    this.#taskId = taskId;
    this.#onNews?.();
  };

  /** With no id, the answer is a direct reply. */
  noteAnswer(taskId: string | undefined): void {
    this.#taskId = taskId;
    this.#isAnswered = true;
    this.#onNews?.();
  }

  noteFailure(error: unknown): void {
    this.#taskId ??= error instanceof A2aError ? error.taskId : undefined;
    this.hasFailed = true;
    this.#onNews?.();
  }

  async cancel(agent: Next): Promise<Task> {
    const cancel = (id: string) => agent(createCall('cancelTask', { id }, { headers: this.headers }));
    const { messageId } = this.message;
    // Strangers may use the same id as one that the program chose.
    const isSearchable = isSecretMessageId(messageId);
    const isUnknown = () => this.#taskId === undefined && !this.#isAnswered;
    if (!this.#news) ({ promise: this.#news, resolve: this.#onNews } = deferred());
    if (this.isStream && isUnknown() && !this.hasFailed) await this.#news;
    for (const wait of SEARCH_WAITS_MS) {
      if (isUnknown()) await (this.hasFailed ? sleep(wait) : settlesWithin(this.#news, wait));
      if (!isUnknown()) break;
      if (!isSearchable) continue;
      const listed = await this.#findListed(agent);
      const task = await (listed ? cancel(listed) : cancel(messageId).catch(ignoreUnlessDenied));
      if (task) return task;
    }
    if (this.#taskId !== undefined) return cancel(this.#taskId);
    if (this.#isAnswered || this.hasFailed) throw noTaskToCancel();
    throw new A2aError(
      'UNSUPPORTED_OPERATION',
      'The task goes on: this agent names it only when send() ends. To cancel it before then, use stream()',
    );
  }

  async #findListed(agent: Next): Promise<string | undefined> {
    const { contextId, messageId } = this.message;
    for (const status of ['TASK_STATE_WORKING', 'TASK_STATE_SUBMITTED'] as const) {
      const call = createCall('listTasks', { contextId, status, pageSize: 100 }, { headers: this.headers });
      // 0.3 has no such operation.
      const page = await agent(call).catch(() => undefined);
      const task = page?.tasks.find(({ history }) => history?.[0]?.messageId === messageId);
      if (!page || task) return task?.id;
    }
    return undefined;
  }
}

export function noTaskToCancel(): A2aError {
  return new A2aError('TASK_NOT_FOUND', 'There is no task to cancel');
}

/** Agents refuse an id that they do not know in many ways. */
function ignoreUnlessDenied(error: unknown): undefined {
  if (hasCode(error, 'UNAUTHENTICATED', 'PERMISSION_DENIED', 'UNAVAILABLE')) throw error;
  return undefined;
}
