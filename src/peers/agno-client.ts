import type { Flow, Listener } from '../model/event-stream.js';
import { updatesFor } from '../model/events.js';
import { objectsIn } from '../model/fields.js';
import type { Fields } from '../model/json.js';
import { isObject } from '../model/json.js';
import { hasText } from '../model/parts.js';
import type { Message, Part, SendMessageResponse, StreamResponse, Task, TaskStatus } from '../model/task.js';
import { isSettled, textOf } from '../model/task.js';
import type { ClientForm } from './peer.js';

const ROUTE = /^\/v1\/message:(send|stream)$/;
const UUID_LENGTH = 36;

/**
 * Agno, as a client. By default it posts a JSON-RPC envelope to a route of HTTP+JSON. It reads a task's text from the
 * history alone, and never looks for a JSON-RPC error.
 * https://github.com/agno-agi/agno/blob/main/libs/agno/agno/client/a2a/client.py
 */
export const agnoClient: ClientForm = {
  isSenderOf({ path, envelope: { jsonrpc, id }, isSend, message }) {
    if (!isSend || jsonrpc === undefined) return false;
    if (path !== '/') return ROUTE.test(path);
    // With `protocol="json-rpc"`, it shows by using one UUID for both the request and a message that has no `kind`.
    const hasOneId = typeof id === 'string' && id.length === UUID_LENGTH && id === message?.messageId;
    return hasOneId && message.kind === undefined && objectsIn(message.parts)[0]?.kind === 'text';
  },
  adapter(call, next) {
    if (call.operation === 'sendMessage') return next(call).then(withAnswerInHistory);
    return next(call.onEvent ? { ...call, onEvent: asTextUpdates(call.onEvent) } : call);
  },
  joinsAllText: true,
  needsFailingStatus: true,
  extend: (result) => (result.artifacts ? { ...result, artifacts: objectsIn(result.artifacts).map(withLink) } : result),
};

/** It joins every message of the agent's in the history, so the answer must be the only one. */
function withAnswerInHistory({ task: given, message }: SendMessageResponse): SendMessageResponse {
  const task: Task = given ?? {
    id: message?.taskId ?? message?.messageId ?? '',
    contextId: message?.contextId,
    status: { state: 'TASK_STATE_COMPLETED', message },
    metadata: message?.metadata,
  };
  const texts = (task.artifacts ?? []).map((artifact) => textOf(artifact, '')).filter(Boolean);
  const closing = finalMessage(task.status, texts.length > 0);
  const text = [...texts, ...(closing ? [textOf(closing, '')] : [])].join('\n');
  const answer: Message = { messageId: crypto.randomUUID(), role: 'ROLE_AGENT', parts: [{ text }] };
  const asked = task.history?.filter(({ role }) => role === 'ROLE_USER') ?? [];
  return { task: { ...task, history: text ? [...asked, answer] : asked } };
}

/**
 * It takes a Task as the end of a stream, reads only the first text of an event, and reads none in a status.
 * https://github.com/agno-agi/agno/blob/main/libs/agno/agno/client/a2a/utils.py
 */
function asTextUpdates(emit: Listener<StreamResponse>): Listener<StreamResponse> {
  let hasSaid = false;
  return function onEvent(event): Flow {
    const { task, message, artifactUpdate, statusUpdate } = event;
    if (task) {
      const flows = updatesFor(task).map(onEvent);
      return flows.at(-1);
    }
    if (message) return emit({ message: withOneText(message) });
    if (artifactUpdate) {
      hasSaid ||= hasText(artifactUpdate.artifact.parts);
      return emit({ artifactUpdate: { ...artifactUpdate, artifact: withOneText(artifactUpdate.artifact) } });
    }
    const closing = statusUpdate && finalMessage(statusUpdate.status, hasSaid);
    if (closing) {
      emit({ message: withOneText({ ...closing, parts: [{ text: hasSaid ? '\n' : '' }, ...closing.parts] }) });
      hasSaid = true;
    }
    return emit(event);
  };
}

/**
 * A question or a reason for failing is always part of the answer. A message on success is so only if there is no other
 * text.
 */
function finalMessage({ state, message }: TaskStatus, hasOtherText: boolean): Message | undefined {
  const isAnswer = state === 'TASK_STATE_COMPLETED' ? !hasOtherText : isSettled(state);
  return isAnswer && hasText(message?.parts) ? message : undefined;
}

function withOneText<T extends { parts: Part[] }>(holder: T): T {
  const others = holder.parts.filter(({ text }) => text === undefined);
  if (holder.parts.length - others.length < 2) return holder;
  return { ...holder, parts: [{ text: textOf(holder, '') }, ...others] };
}

/** It looks for a file's address on the artifact, not in its parts. */
function withLink(artifact: Fields): Fields {
  const file = objectsIn(artifact.parts).find(({ file }) => isObject(file) && file.uri)?.file;
  return isObject(file) ? { ...artifact, uri: file.uri, mimeType: file.mimeType } : artifact;
}
