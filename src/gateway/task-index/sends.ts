import type { Next, SendCall } from '../../model/call.js';
import { A2aError, errorWithMessage, hasCode, invalidField } from '../../model/errors.js';
import { makeStatusUpdate } from '../../model/events.js';
import type { StreamResponse } from '../../model/task.js';
import { isTerminal } from '../../model/task.js';
import { contextMismatch } from '../../pipeline/message-rules.js';
import { restoreError, restoreEvent } from './aliases.js';
import type { IndexEntry } from './entries.js';
import { streamIndexed } from './streams.js';
import type { Recorded, TaskIndex } from './task-index.js';

/** The index keeps these ids, and is not a place for content. */
const MAX_ID_CHARS = 1024;

/** Sends a message under the agent's ids for it, and lets the caller hear the answer once it is recorded. */
export async function sendIndexed(
  index: TaskIndex,
  scope: string,
  found: IndexEntry | undefined,
  call: SendCall,
  next: Next,
): Promise<unknown> {
  const { message } = call.request;
  for (const field of ['messageId', 'contextId'] as const)
    if ((message[field]?.length ?? 0) > MAX_ID_CHARS)
      throw invalidField(`message.${field}`, `must be at most ${MAX_ID_CHARS} characters`);
  const mismatch = found?.contextId && contextMismatch(message, found.contextId);
  if (mismatch) throw mismatch;

  // A later turn shows in the task, and at its webhooks, before it is answered.
  const isLaterTurn = index.isolates && found && !isTerminal(found.state);
  const known = isLaterTurn ? await index.entries.update(found, undefined, [message.messageId]) : found;
  const sent = { scope, messageId: message.messageId, contextId: message.contextId };
  const unrecorded = { ...sent, messageIds: [sent.messageId] };
  const aliased = index.isolates ? await withAliases(index, scope, known, call) : call;
  let isRecorded = false;
  async function record(event: StreamResponse): Promise<Recorded> {
    isRecorded = true;
    const entry = await index.recordAnswer(sent, event, known).catch((error) => {
      // Where the agent keeps its callers apart, the index serves only lists.
      if (!index.isolates) return undefined;
      // A bare 503 would say that nothing ran.
      throw hasCode(error, 'UNAVAILABLE')
        ? errorWithMessage(error, `${error.message}. The agent took the message all the same`)
        : error;
    });
    return { entry, ids: index.callerIdsOf(entry ?? unrecorded) };
  }

  try {
    if (aliased.operation === 'sendStreamingMessage') return await streamIndexed(index, aliased, next, record);
    // A caller that leaves can still list its task, so the answer that names it is waited for.
    const response = await next({ ...aliased, signal: index.closing.signal });
    return restoreEvent(response, (await record(response)).ids);
  } catch (error) {
    if (!(error instanceof A2aError)) throw error;
    // An error after the work names the task, for the caller to ask for.
    const taskId = isRecorded ? undefined : error.taskId;
    if (taskId) await record({ statusUpdate: makeStatusUpdate({ taskId, contextId: '' }, 'TASK_STATE_WORKING') });
    throw restoreError(error, index.callerIdsOf(known ?? unrecorded));
  }
}

async function withAliases<C extends SendCall>(
  index: TaskIndex,
  scope: string,
  known: IndexEntry | undefined,
  call: C,
): Promise<C> {
  await index.requireStore();
  const { message } = call.request;
  const aliased = { ...message, messageId: index.aliasOf('message', message.messageId, scope) };
  if (message.contextId !== undefined)
    aliased.contextId = known?.agentContextId ?? (await index.agentContextFor(scope, message.contextId));
  return { ...call, request: { ...call.request, message: aliased } };
}
