import type { JsonObject, JsonValue } from './json.js';

/** Who sent a message: the caller (`ROLE_USER`) or the agent. */
export type Role = 'ROLE_USER' | 'ROLE_AGENT';

/**
 * Where a task stands. Submitted and working tasks are running. Input-required and auth-required ones are waiting for
 * the caller. Completed, failed, canceled and rejected ones are finished.
 */
export type TaskState =
  | 'TASK_STATE_UNSPECIFIED'
  | 'TASK_STATE_SUBMITTED'
  | 'TASK_STATE_WORKING'
  | 'TASK_STATE_COMPLETED'
  | 'TASK_STATE_FAILED'
  | 'TASK_STATE_CANCELED'
  | 'TASK_STATE_INPUT_REQUIRED'
  | 'TASK_STATE_REJECTED'
  | 'TASK_STATE_AUTH_REQUIRED';

/** In the order of their protobuf numbers. */
export const ROLES = ['ROLE_UNSPECIFIED', 'ROLE_USER', 'ROLE_AGENT'] as const;

/** In the order of their protobuf numbers. */
export const TASK_STATES: readonly TaskState[] = [
  'TASK_STATE_UNSPECIFIED',
  'TASK_STATE_SUBMITTED',
  'TASK_STATE_WORKING',
  'TASK_STATE_COMPLETED',
  'TASK_STATE_FAILED',
  'TASK_STATE_CANCELED',
  'TASK_STATE_INPUT_REQUIRED',
  'TASK_STATE_REJECTED',
  'TASK_STATE_AUTH_REQUIRED',
];

/**
 * One piece of a message or an artifact: text, a file or structured data. Exactly one of `text`, `raw`, `url` and
 * `data` is set.
 *
 * @example
 * import type { Part } from 'a2a-interop';
 *
 * export const parts: Part[] = [
 *   { text: 'Here is the report.' },
 *   { url: 'https://example.com/report.pdf', mediaType: 'application/pdf', filename: 'report.pdf' },
 *   { data: { pages: 12 } },
 * ];
 */
export interface Part {
  /** The text of a text part. */
  text?: string;
  /** A file's bytes, in base64. */
  raw?: string;
  /** The URL of a file that is not included. */
  url?: string;
  /** Structured data: any JSON value. */
  data?: JsonValue;
  /** The file's name. */
  filename?: string;
  /** The content's media type, such as `image/png`. */
  mediaType?: string;
  /** Any JSON that the sender attaches. */
  metadata?: JsonObject;
}

/** One message from a caller to an agent, or from an agent to its caller. */
export interface Message {
  /** A unique id, which the sender chooses. */
  messageId: string;
  /** Who sent it. */
  role: Role;
  /** Its content. */
  parts: Part[];
  /** The conversation that it belongs to. A caller leaves it out to start a new one. */
  contextId?: string;
  /** The task that it belongs to. A caller sets it to answer a task that is waiting for input. */
  taskId?: string;
  /** Any JSON that the sender attaches. */
  metadata?: JsonObject;
  /** The URIs of the A2A extensions that it uses. */
  extensions?: string[];
  /** The ids of other tasks that it refers to. */
  referenceTaskIds?: string[];
}

/** A result of a task, such as the text of an answer, a file or structured data. */
export interface Artifact {
  /** Its id, which is unique within the task. */
  artifactId: string;
  /** Its content. */
  parts: Part[];
  /** Its name, for people to read. */
  name?: string;
  /** What it is, for people to read. */
  description?: string;
  /** Any JSON that the agent attaches. */
  metadata?: JsonObject;
  /** The URIs of the A2A extensions that it uses. */
  extensions?: string[];
}

/** The state of a task, with what the agent said about it. */
export interface TaskStatus {
  /** Where the task stands. */
  state: TaskState;
  /** The agent's progress report, question or reason for failing. */
  message?: Message;
  /** When the status was set: RFC 3339, in UTC. */
  timestamp?: string;
}

/** A piece of work that an agent does for a caller. A message starts it, and it may take several turns. */
export interface Task {
  /** Its id, which the agent's server chooses. */
  id: string;
  /** The conversation that it belongs to. */
  contextId?: string;
  /** Its current state. */
  status: TaskStatus;
  /** Its results so far. */
  artifacts?: Artifact[];
  /** Its messages, oldest first. */
  history?: Message[];
  /** Any JSON that the agent attaches. */
  metadata?: JsonObject;
}

/** A stream event that gives a task a new status. */
export interface TaskStatusUpdateEvent {
  taskId: string;
  contextId: string;
  status: TaskStatus;
  metadata?: JsonObject;
}

/** A stream event with an artifact, or with a chunk of one. */
export interface TaskArtifactUpdateEvent {
  taskId: string;
  contextId: string;
  artifact: Artifact;
  /** Whether the parts are added to the earlier artifact with this id. Otherwise they replace it. */
  append?: boolean;
  /** Whether the artifact is now complete. */
  lastChunk?: boolean;
  metadata?: JsonObject;
}

/** The result of `sendMessage`. Exactly one field is set. */
export interface SendMessageResponse {
  /** The task that the message started or continued. */
  task?: Task;
  /** The agent's direct reply, if it made no task. */
  message?: Message;
}

/** One event of a stream. One field is set, or none if the event is of a kind that A2A does not define. */
export interface StreamResponse extends SendMessageResponse {
  /** A new status of the task. */
  statusUpdate?: TaskStatusUpdateEvent;
  /** A new artifact, or a chunk of one. */
  artifactUpdate?: TaskArtifactUpdateEvent;
}

/** Whether a task in this state is finished: completed, failed, canceled or rejected. */
export function isTerminal(state: TaskState): boolean {
  return (
    state === 'TASK_STATE_COMPLETED' ||
    state === 'TASK_STATE_FAILED' ||
    state === 'TASK_STATE_CANCELED' ||
    state === 'TASK_STATE_REJECTED'
  );
}

/** Whether a task in this state is finished, or is waiting for input or credentials from its caller. */
export function isSettled(state: TaskState): boolean {
  return endsStream(state) || state === 'TASK_STATE_AUTH_REQUIRED';
}

/** The task waits for its caller. */
export function isPaused(state: TaskState): boolean {
  return state === 'TASK_STATE_INPUT_REQUIRED' || state === 'TASK_STATE_AUTH_REQUIRED';
}

/** Nothing can follow this state on a stream. Credentials may arrive out of band, so auth-required is not one. */
export function endsStream(state: TaskState): boolean {
  return isTerminal(state) || state === 'TASK_STATE_INPUT_REQUIRED';
}

export function isFromUser({ role }: Message): boolean {
  return role === 'ROLE_USER';
}

/** The task with at most `historyLength` of its latest messages. */
export function trimHistory(task: Task, historyLength: number | undefined): Task {
  if (historyLength === undefined || task.history === undefined) return task;
  if (historyLength > 0 && task.history.length <= historyLength) return task;
  const { history, ...rest } = task;
  return historyLength === 0 ? rest : { ...rest, history: history.slice(-historyLength) };
}

/**
 * Joins the text parts of a message or an artifact, and skips its files and data. The default `separator` is a line
 * break.
 *
 * @example
 * import { textOf } from 'a2a-interop';
 *
 * console.log(textOf({ parts: [{ text: 'Sunny' }, { data: { high: 24 } }, { text: 'all week' }] }, ' ')); // Sunny all week
 */
export function textOf({ parts }: { parts: Part[] }, separator = '\n'): string {
  let joined: string | undefined;
  for (const { text } of parts)
    if (text !== undefined) joined = joined === undefined ? `${text}` : joined + separator + text;
  return joined ?? '';
}
