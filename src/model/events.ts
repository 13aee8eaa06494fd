import type { Message, StreamResponse, Task, TaskState, TaskStatusUpdateEvent } from './task.js';

/** The ids of a task and of its conversation. */
export interface TaskIds {
  taskId: string;
  contextId: string;
}

/** The status text of a hosted task whose agent threw. The exception's own text is kept from the caller. */
export const AGENT_FAILED = 'The agent failed';

export function makeStatusUpdate(
  { taskId, contextId }: TaskIds,
  state: TaskState,
  content?: string | Message,
): TaskStatusUpdateEvent {
  const update: TaskStatusUpdateEvent = { taskId, contextId, status: { state, timestamp: currentTimestamp() } };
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
export function currentTimestamp(): string {
  const time = Date.now();
  if (time !== formattedAt) [formattedAt, formatted] = [time, new Date(time).toISOString()];
  return formatted;
}

export function millisecondsOf(timestamp: string | undefined): number {
  return timestamp === formatted ? formattedAt : Date.parse(timestamp ?? '');
}

/** `Object.assign`, because V8 is slow to add keys to the result of a spread. */
export function withTaskIds(message: Message, ids: TaskIds): Message & TaskIds {
  return Object.assign({}, message, ids);
}

export function toStatusUpdate({ id, contextId = '', status }: Task): TaskStatusUpdateEvent {
  return { taskId: id, contextId, status };
}

/** A task as the updates that would lead to it, for a stream that may hold only one Task. */
export function updatesFor(task: Task): StreamResponse[] {
  const { taskId, contextId, status } = toStatusUpdate(task);
  return [
    ...(task.artifacts ?? []).map((artifact) => ({ artifactUpdate: { taskId, contextId, artifact } })),
    { statusUpdate: { taskId, contextId, status, metadata: task.metadata } },
  ];
}

/** Marks the event after which its stream says nothing more. Being a symbol, it never reaches the wire. */
export const LAST_EVENT = Symbol('last event');
export type MarkedLast = { [LAST_EVENT]?: true };

/** Marks a Task event that a server made up, because the agent began its stream with an update. */
export const INFERRED = Symbol('inferred task');

/** What a transport gives for a plain send that the agent answered with events. The repair stage makes one answer of them. */
export class UnaskedEvents {
  constructor(readonly events: StreamResponse[]) {}
}

/** Holds the place of a task's id that an update left out, until the stream's own is put there. */
export const MISSING_TASK_ID = '\0';
