import { taskNotFound } from '../../model/errors.js';
import type { StreamResponse } from '../../model/task.js';
import { restoreEvent } from './aliases.js';
import type { SentMessage, TaskIndex } from './task-index.js';
import { subjectOf } from './task-index.js';

/** Gives a notification in its owner's ids. It may come before the answer to its message, so it is recorded as one. */
export async function recordNotification(
  index: TaskIndex,
  { scope, messageId, contextId }: Pick<SentMessage, 'scope'> & Partial<SentMessage>,
  event: StreamResponse,
): Promise<StreamResponse> {
  const { taskId, status } = subjectOf(event);
  let entry = taskId === undefined ? undefined : await index.entries.find(scope, taskId);
  if (messageId !== undefined && !entry?.messageIds.includes(messageId)) {
    entry = await index.recordAnswer({ scope, messageId, contextId, viaWebhook: true }, event);
  } else if (entry) {
    index.requireSameTask(entry, event);
    await index.entries.update(entry, status);
  } else {
    throw taskNotFound();
  }
  return restoreEvent(event, index.callerIdsOf(entry ?? { scope, contextId, messageIds: [] }));
}
