import { A2aError } from '../model/errors.js';
import { copyJson, type Fields, isObject } from '../model/json.js';
import type { Message, StreamResponse, TaskState, TaskStatusUpdateEvent } from '../model/task.js';
import { read } from '../wire/read/object.js';
import { VERSIONS } from '../wire/versions.js';

export interface TaskIds {
  taskId: string;
  contextId: string;
}

/** The agent yielded what A2A cannot carry. The message names the field and quotes nothing. */
export class InvalidOutput extends Error {}

const readEvent = VERSIONS[0].jsonRpc.codec.readers.event;

/** What an agent yielded, checked and with its ids filled in. It is a copy, so the agent may reuse its objects. */
export function toEvent(output: unknown, ids: TaskIds, lastArtifactId: string | undefined): StreamResponse {
  const { statusUpdate, artifactUpdate, message } = isObject(output) ? copyJson(output) : ({} as Fields);
  let event: Fields;
  if (isObject(artifactUpdate) && isObject(artifactUpdate.artifact)) {
    artifactUpdate.artifact.artifactId ||= (artifactUpdate.append && lastArtifactId) || crypto.randomUUID();
    event = { artifactUpdate: Object.assign({}, artifactUpdate, ids) };
  } else if (isObject(statusUpdate) && isObject(statusUpdate.status)) {
    Object.assign(statusUpdate.status, { timestamp: now(), message: withIds(statusUpdate.status.message, ids) });
    event = { statusUpdate: Object.assign({}, statusUpdate, ids) };
  } else if (isObject(message)) {
    event = { message: withIds(message, ids) };
  } else {
    throw new InvalidOutput(
      'it must be a string, { statusUpdate: { status } }, { artifactUpdate: { artifact } } or { message }',
    );
  }

  try {
    const checked = read(readEvent, event, {});
    if (checked.statusUpdate?.status.state === 'TASK_STATE_UNSPECIFIED')
      throw new InvalidOutput('statusUpdate.status.state is required');
    if (checked.artifactUpdate?.artifact.parts.length === 0 && !checked.artifactUpdate.append)
      throw new InvalidOutput('artifactUpdate.artifact.parts must hold at least one part');
    return checked;
  } catch (error) {
    throw error instanceof A2aError ? new InvalidOutput(error.message) : error;
  }
}

function withIds(message: unknown, ids: TaskIds): unknown {
  return isObject(message) ? { messageId: crypto.randomUUID(), role: 'ROLE_AGENT', ...message, ...ids } : message;
}

export function statusUpdate(
  { taskId, contextId }: TaskIds,
  state: TaskState,
  content?: string | Message,
): TaskStatusUpdateEvent {
  const update: TaskStatusUpdateEvent = { taskId, contextId, status: { state, timestamp: now() } };
  if (content === undefined) return update;
  update.status.message =
    typeof content === 'string'
      ? { messageId: crypto.randomUUID(), role: 'ROLE_AGENT', parts: [{ text: content }], taskId, contextId }
      : content;
  return update;
}

let formattedAt = 0;
let formatted = '';

/** Formatting a date costs as much as the rest of an event, and a busy server asks many times each millisecond. */
export function now(): string {
  const time = Date.now();
  if (time !== formattedAt) [formattedAt, formatted] = [time, new Date(time).toISOString()];
  return formatted;
}

export function millisecondsOf(timestamp: string | undefined): number {
  return timestamp === formatted ? formattedAt : Date.parse(timestamp ?? '');
}

/** `Object.assign`, because V8 is slow to add keys to the result of a spread. */
export function addressed(message: Message, ids: TaskIds): Message & TaskIds {
  return Object.assign({}, message, ids);
}
