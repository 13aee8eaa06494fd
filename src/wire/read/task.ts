import { isObject } from '../../model/json.js';
import {
  type Artifact,
  type Message,
  type Part,
  ROLES,
  type StreamResponse,
  TASK_STATES,
  type Task,
  type TaskArtifactUpdateEvent,
  type TaskStatus,
  type TaskStatusUpdateEvent,
} from '../../model/task.js';
import type { Reader, Translation } from '../codec.js';
import type { Dialect } from './dialect.js';
import { FieldError, list, object, required, type Spelling, shouldKeep } from './object.js';
import {
  base64,
  isRfc3339,
  longText,
  nonEmpty,
  oneOf,
  text,
  texts,
  toUtc,
  trueOrFalse,
  userObject,
  userValue,
} from './scalars.js';

/** Readers of tasks, of what they hold, and of the events that change them. */
export function taskReaders(dialect: Dialect) {
  const { keepUnknown } = dialect;
  const anyRole = oneOf(ROLES, dialect.roles ?? {});
  const state = oneOf(TASK_STATES, dialect.states ?? {});
  const metadata = userObject;

  const part = object<Part>(
    { text: longText, raw: base64, url: text, data: userValue, filename: nonEmpty, mediaType: nonEmpty, metadata },
    keepUnknown,
    dialect.part ?? {},
    oneContent,
  );
  const parts = list(part);

  const role: Reader<Message['role'] | undefined> = (json, translation) => {
    const name = anyRole(json, translation);
    return name === 'ROLE_UNSPECIFIED' ? undefined : name;
  };
  const message = object<Message>(
    {
      messageId: nonEmpty,
      role,
      parts,
      contextId: nonEmpty,
      taskId: nonEmpty,
      metadata,
      extensions: texts,
      referenceTaskIds: texts,
    },
    keepUnknown,
    dialect.message ?? {},
    { finish: fillAgentMessage },
    required('messageId', 'role', 'parts'),
  );

  const artifact = object<Artifact>(
    { artifactId: text, name: text, description: text, parts, metadata, extensions: texts },
    keepUnknown,
    {
      finish(draft) {
        draft.artifactId ??= '';
        draft.parts ??= [];
      },
    },
  );

  const status = object<TaskStatus>({ state, message, timestamp: statusTime }, keepUnknown, dialect.status ?? {}, {
    finish(draft) {
      draft.state ??= 'TASK_STATE_UNSPECIFIED';
    },
  });

  const task = object<Task>(
    { id: nonEmpty, contextId: nonEmpty, status, artifacts: list(artifact), history: list(message), metadata },
    keepUnknown,
    required('id', 'status'),
    dialect.task ?? {},
  );

  const statusUpdate = object<TaskStatusUpdateEvent>(
    { taskId: nonEmpty, contextId: text, status, metadata },
    keepUnknown,
    required('taskId', 'status'),
    { finish: fillContextId },
    dialect.statusUpdate ?? {},
  );

  const artifactUpdate = object<TaskArtifactUpdateEvent>(
    { taskId: nonEmpty, contextId: text, artifact, append: trueOrFalse, lastChunk: trueOrFalse, metadata },
    keepUnknown,
    required('taskId', 'artifact'),
    { finish: fillContextId },
    dialect.artifactUpdate ?? {},
  );

  const payloads = { task, message, statusUpdate, artifactUpdate };
  const wrappedEvent = object<StreamResponse>(payloads, keepUnknown, dialect.event ?? {}, { finish: onePayload });
  const event: Reader<StreamResponse> = (json, translation) => {
    switch (isObject(json) ? dialect.bareEventField?.(json) : undefined) {
      case 'artifactUpdate':
        return { artifactUpdate: artifactUpdate(json, translation) };
      case 'statusUpdate':
        return { statusUpdate: statusUpdate(json, translation) };
      case 'task':
        return { task: task(json, translation) };
      case 'message':
        return { message: message(json, translation) };
      default:
        return wrappedEvent(json, translation);
    }
  };

  return { part, message, artifact, task, event };
}

const oneContent: Spelling<Part> = {
  finish(part, source, translation) {
    const contents =
      countPresent(part.text) + countPresent(part.raw) + countPresent(part.url) + countPresent(part.data);
    if (contents > 1) throw new FieldError('must hold only one of text, a file and data');
    if (contents === 1) return;
    // `null` is a value for `data` alone, and only where nothing else is the content.
    if (source.data === null) part.data = null;
    // A kind of part that the agent made up may mean something to a caller of its version.
    else if (!(translation.fromAgent && translation.keepUnknown))
      throw new FieldError('must hold text, a file or data');
  },
};

function countPresent(value: unknown): number {
  return value === undefined ? 0 : 1;
}

function fillAgentMessage(message: Partial<Message>, _source: unknown, translation: Translation): void {
  if (!translation.fromAgent) {
    if (message.parts?.length === 0) throw new FieldError('must hold at least one part', 'parts');
    return;
  }
  if (message.role === undefined) translation.onLoss?.('role');
  message.role ??= 'ROLE_AGENT';
  message.messageId ??= '';
  message.parts ??= [];
}

function fillContextId(update: { contextId?: string }): void {
  update.contextId ??= '';
}

function statusTime(json: unknown, translation: Translation): string | undefined {
  const utc = typeof json === 'string' ? toUtc(json) : undefined;
  if (utc === undefined && json !== '') translation.onLoss?.('timestamp');
  else if (utc !== undefined && utc !== json && !isRfc3339(json)) translation.onRepair?.('spelling');
  return utc;
}

function onePayload(event: StreamResponse, _source: unknown, translation: Translation): void {
  const payloads =
    countPresent(event.task) +
    countPresent(event.message) +
    countPresent(event.statusUpdate) +
    countPresent(event.artifactUpdate);
  if (payloads > 1) throw new FieldError('must hold only one of task, message, statusUpdate and artifactUpdate');
  if (payloads === 1) return;
  if (!translation.streaming) throw new FieldError('must be a task, a message, a status update or an artifact update');
  shouldKeep('unknown-event', translation);
}
