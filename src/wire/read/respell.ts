import { MISSING_TASK_ID } from '../../model/events.js';
import { camelCase, objectsIn, omit } from '../../model/fields.js';
import { isUserObject } from '../../model/json/fields.js';
import { unfold } from '../../model/json/parse.js';
import type { Fields } from '../../model/json.js';
import { isObject } from '../../model/json.js';
import type { StreamResponse, TaskState } from '../../model/task.js';
import { TASK_STATES } from '../../model/task.js';

// Rewrites an agent's answer in spellings that the readers know, wherever it has one meaning. What has none is left
// as it is, for the readers to refuse by its path.

type EventKind = keyof StreamResponse;

const EVENT_KINDS = new Map<string, EventKind>([
  ['task', 'task'],
  ['message', 'message'],
  ['msg', 'message'],
  ['statusupdate', 'statusUpdate'],
  ['artifactupdate', 'artifactUpdate'],
]);

/** By their letters alone. Words such as `done` and `pending` are left out, since each could be several states. */
const STATES = new Map<string, TaskState>([
  ...TASK_STATES.map((state): [string, TaskState] => [letters(state).replace('taskstate', ''), state]),
  ['cancelled', 'TASK_STATE_CANCELED'],
  ['complete', 'TASK_STATE_COMPLETED'],
  ['success', 'TASK_STATE_COMPLETED'],
  ['succeeded', 'TASK_STATE_COMPLETED'],
  ['failure', 'TASK_STATE_FAILED'],
  ['error', 'TASK_STATE_FAILED'],
  ['running', 'TASK_STATE_WORKING'],
  ['inprogress', 'TASK_STATE_WORKING'],
]);

/** The common case, in a test that is cheap enough for every event. */
export function isWellNamedEvent(json: Fields): boolean {
  const { kind } = json;
  if (kind === undefined) return Boolean(json.artifactUpdate ?? json.statusUpdate ?? json.task ?? json.message);
  return kind === 'artifact-update' || kind === 'status-update' || kind === 'task' || kind === 'message';
}

/** What an event is, wrapped or bare, by its name or else its fields. */
export function eventKindOf(json: Fields): EventKind | undefined {
  if (json.task !== undefined || json.kind === 'task') return 'task';
  return unwrap(json).kind;
}

function unwrap(json: Fields): { kind: EventKind | undefined; body: Fields } {
  const isBare = json.status != null || json.artifact != null || json.parts != null;
  for (const [key, value] of isBare ? [] : Object.entries(json)) {
    const kind = kindNamed(key);
    if (kind && isUserObject(value)) return { kind, body: value };
  }
  const name = json.kind ?? json.type;
  const body = omit(json, 'kind', 'type');
  // A kind that is none of A2A's is the agent's own, whatever fields it has.
  if (json.kind != null || kindNamed(name)) return { kind: kindNamed(name), body };
  if (json.artifact != null) return { kind: 'artifactUpdate', body };
  if (json.status != null) return { kind: json.id == null || 'final' in json ? 'statusUpdate' : 'task', body };
  return { kind: json.parts != null || json.role != null ? 'message' : undefined, body };
}

/** `TaskStatusUpdateEvent`, `status_update` and `taskStatusUpdate` are all one. */
function kindNamed(name: unknown): EventKind | undefined {
  return EVENT_KINDS.get(letters(name).replace(/^task(?!event|$)|event$/g, ''));
}

/** With nothing raw left but `data` and `metadata`, since any other field may be the protocol's in another spelling. */
export function unfoldProtocol(given: unknown): unknown {
  const json = unfold(given);
  if (Array.isArray(json)) return json.map(unfoldProtocol);
  if (!isObject(json)) return json;
  const isPayload = (key: string, value: unknown) => key === 'data' || (key === 'metadata' && isUserObject(value));
  return Object.fromEntries(
    Object.entries(json).map(([key, value]) => [key, isPayload(key, value) ? value : unfoldProtocol(value)]),
  );
}

export function respellEvent(json: unknown): unknown {
  if (typeof json === 'string' && json !== '') return { message: respellMessage(json) };
  if (!isObject(json)) return json;
  const { kind, body } = unwrap(json);
  if (!kind) return json;
  const respell = kind === 'task' ? respellTask : kind === 'message' ? respellMessage : respellUpdate;
  return { [kind]: respell(body) };
}

/** A task, or a page of them. */
export function respellTasks(json: unknown): unknown {
  if (Array.isArray(json)) return { tasks: json.map(respellTask) };
  if (!isObject(json)) return json;
  return 'tasks' in json ? { ...json, tasks: asList(json.tasks)?.map(respellTask) } : respellTask(json.task ?? json);
}

export function taskIdIn(json: unknown): unknown {
  const { task, statusUpdate, artifactUpdate, id } = isObject(json) ? json : ({} as Fields);
  const [body] = objectsIn([task, statusUpdate, artifactUpdate]);
  const found = body?.taskId ?? body?.id ?? id;
  return found === MISSING_TASK_ID ? undefined : found;
}

function respellTask(json: unknown): unknown {
  return edit(json, ({ id, taskId, state, ...task }) => ({
    ...task,
    id: asText(id ?? taskId),
    status: respellStatus(task.status ?? state),
    artifacts: asList(task.artifacts)?.map(respellArtifact),
    history: asList(task.history)?.map(respellMessage),
  }));
}

function respellUpdate(json: unknown): unknown {
  return edit(json, ({ id, ...update }) => ({
    ...update,
    taskId: asText(update.taskId ?? id) || MISSING_TASK_ID,
    status: respellStatus(update.status),
    artifact: respellArtifact(update.artifact),
    append: asBoolean(update.append),
    lastChunk: asBoolean(update.lastChunk),
    final: asBoolean(update.final),
  }));
}

function respellStatus(json: unknown): unknown {
  return edit(typeof json === 'string' ? { state: json } : json, ({ state, message, ...status }) => ({
    ...status,
    state: STATES.get(letters(state).replace('taskstate', '')) ?? state,
    message: respellMessage(message),
  }));
}

function respellMessage(json: unknown): unknown {
  return edit(typeof json === 'string' ? { role: 'agent', parts: json } : json, ({ role, ...message }) => ({
    ...withParts(message),
    role: /^(role)?(agent|assistant|model|ai)$/.test(letters(role))
      ? 'ROLE_AGENT'
      : /^(role)?(user|human)$/.test(letters(role))
        ? 'ROLE_USER'
        : role,
    messageId: asText(message.messageId),
    taskId: asText(message.taskId),
  }));
}

function respellArtifact(json: unknown): unknown {
  return edit(typeof json === 'string' ? { parts: json } : json, ({ id, ...artifact }) => ({
    ...withParts(artifact),
    artifactId: asText(artifact.artifactId ?? id),
  }));
}

function withParts({ parts, content, ...holder }: Fields): Fields {
  return { ...holder, parts: asList(parts ?? content)?.map(respellPart) };
}

function respellPart(json: unknown): unknown {
  // Pydantic's wrapper of a union.
  const given = isObject(json) && isObject(json.root) ? json.root : json;
  return edit(typeof given === 'string' ? { text: given } : given, ({ kind, type, ...part }) => {
    const name = letters(kind ?? type).replace(/part$/, '');
    const isKnown = name === 'text' || name === 'file' || name === 'data';
    // A 1.0 part has no `file`, so its kind says nothing that its fields do not.
    return { ...part, kind: isKnown ? (name in part ? name : undefined) : kind, text: asText(part.text) };
  });
}

/** Applies `change` to an object, with its keys in camelCase and its `contextId` and `metadata` repaired. */
function edit(json: unknown, change: (fields: Fields) => Fields): unknown {
  if (!isObject(json)) return json;
  const fields = Object.fromEntries(
    Object.entries(json).map(([key, value]) => [camelCase(key) in json ? key : camelCase(key), value]),
  );
  // PHP and Lua write an empty object as a list.
  const metadata = Array.isArray(fields.metadata) && fields.metadata.length === 0 ? undefined : fields.metadata;
  return change({ ...fields, contextId: asText(fields.contextId), metadata });
}

function letters(value: unknown): string {
  return typeof value === 'string' ? value.toLowerCase().replace(/[^a-z]/g, '') : '';
}

function asText(value: unknown): unknown {
  return typeof value === 'number' || typeof value === 'bigint' ? String(value) : value;
}

function asBoolean(value: unknown): unknown {
  return value === 1 || letters(value) === 'true' ? true : value === 0 || letters(value) === 'false' ? false : value;
}

function asList(value: unknown): unknown[] | undefined {
  if (value == null || (isObject(value) && Object.keys(value).length === 0)) return undefined;
  return [value].flat().filter((item) => item !== null);
}
