import { fromBase64Url } from '../../model/base64url.js';
import type { A2aError } from '../../model/errors.js';
import { errorWithMessage } from '../../model/errors.js';
import type { Message, StreamResponse, Task, TaskStatus } from '../../model/task.js';

// An agent that sees one caller would take two callers' context "1", or message "1", for the same. So it is given an
// alias of each id that a caller chooses, and the caller is given its own id back.

/** Tells an alias from an id that the agent made. It holds a UUID's version and variant. */
const ALIAS_MARK = '-4a2a-8a2a-';

/** A UUID of version 4 in form, since some agents take no other, made of a hash in base64url. */
export function toUuid(hash: string): string {
  const bytes = (fromBase64Url(hash) ?? '').slice(0, 16);
  const hex = Array.from(bytes, (byte) => byte.charCodeAt(0).toString(16).padStart(2, '0')).join('');
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}${ALIAS_MARK}${hex.slice(20)}`;
}

/** Whether the history shows that callers have spoken in this task, and none of them under these aliases. */
export function belongsToAnotherCaller({ history = [] }: Task, ids: CallerIds): boolean {
  const aliased = history.filter(({ messageId }) => messageId.includes(ALIAS_MARK));
  return aliased.length > 0 && !aliased.some(({ messageId }) => ids.has(messageId));
}

/** The callers' ids, by their aliases. */
export type CallerIds = ReadonlyMap<string | undefined, string>;

export function restoreEvent(event: StreamResponse, ids: CallerIds): StreamResponse {
  const { task, message, statusUpdate, artifactUpdate } = event;
  if (artifactUpdate) return { ...event, artifactUpdate: restoreContext(artifactUpdate, ids) };
  if (statusUpdate) return { ...event, statusUpdate: restoreStatus(statusUpdate, ids) };
  if (task) return { ...event, task: restoreTask(task, ids) };
  return message ? { ...event, message: restoreMessage(message, ids) } : event;
}

export function restoreTask(task: Task, ids: CallerIds): Task {
  const restored = restoreStatus(task, ids);
  return task.history
    ? { ...restored, history: task.history.map((message) => restoreMessage(message, ids)) }
    : restored;
}

/** An agent that refuses an id names its alias, which means nothing to the caller. */
export function restoreError(error: A2aError, ids: CallerIds): A2aError {
  let { message } = error;
  // Some agents name a task after its context.
  for (const [alias, id] of ids) if (alias && alias !== error.taskId) message = message.split(alias).join(id);
  return message === error.message ? error : errorWithMessage(error, message);
}

function restoreStatus<Holder extends { contextId?: string; status: TaskStatus }>(
  holder: Holder,
  ids: CallerIds,
): Holder {
  const { status } = holder;
  const restored = restoreContext(holder, ids);
  return status.message
    ? { ...restored, status: { ...status, message: restoreMessage(status.message, ids) } }
    : restored;
}

function restoreMessage(message: Message, ids: CallerIds): Message {
  const messageId = ids.get(message.messageId);
  return restoreContext(messageId === undefined ? message : { ...message, messageId }, ids);
}

function restoreContext<Holder extends { contextId?: string }>(holder: Holder, ids: CallerIds): Holder {
  const contextId = ids.get(holder.contextId);
  return contextId === undefined ? holder : { ...holder, contextId };
}
