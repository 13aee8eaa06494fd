import { LAST_EVENT, type MarkedLast } from '../../model/events.js';
import type { Fields } from '../../model/json.js';
import {
  type Artifact,
  endsStream,
  type StreamResponse,
  type Task,
  type TaskArtifactUpdateEvent,
  type TaskStatus,
  type TaskStatusUpdateEvent,
} from '../../model/task.js';
import type { Shapes, Translation } from '../codec.js';
import { keptBy, takeCarried, withKept } from './carry.js';
import { messageWriter, type Style, type Write } from './writers.js';

/** Where the two shapes of 0.3 differ in answers. */
export interface ResponseStyle extends Style {
  timestamp(time: string, translation: Translation): string | undefined;
  /** Whether objects say what they are in `kind`. If not, an event is wrapped in a field named for it. */
  hasKinds: boolean;
}

/** The writers of answers that both shapes of 0.3 share. */
export function sharedResponseWriters(style: ResponseStyle) {
  const { part, hasKinds } = style;
  const message = messageWriter(style);
  const kind = (name: string) => (hasKinds ? name : undefined);
  const each = <T>(values: T[] | undefined, write: Write<T>, translation: Translation) =>
    values?.map((value) => write(value, translation));

  const artifact: Write<Artifact> = (value, translation) => {
    const { artifactId, name, description, metadata, extensions } = value;
    const parts = each(value.parts, part, translation);
    return withKept({ artifactId, name, description, parts, metadata, extensions }, value, translation);
  };

  const status: Write<TaskStatus> = (value, translation) => {
    const json = {
      state: style.state(value.state),
      message: value.message && message(value.message, translation),
      timestamp: value.timestamp && style.timestamp(value.timestamp, translation),
    };
    return withKept(json, value, translation);
  };

  const task: Write<Task> = (value, translation) => {
    const json = {
      kind: kind('task'),
      id: value.id,
      contextId: value.contextId ?? '',
      status: status(value.status, translation),
      artifacts: each(value.artifacts, artifact, translation),
      history: each(value.history, message, translation),
      metadata: value.metadata,
    };
    return withKept(json, value, translation);
  };

  const statusUpdate: Write<TaskStatusUpdateEvent & MarkedLast> = (value, translation) => {
    const holder = { metadata: value.metadata };
    const carried = takeCarried(holder)?.final;
    const implied = value[LAST_EVENT] === true || endsStream(value.status.state);
    const json = {
      kind: kind('status-update'),
      taskId: value.taskId,
      contextId: value.contextId,
      status: status(value.status, translation),
      final: typeof carried === 'boolean' && !translation.streaming ? carried : implied,
      metadata: holder.metadata,
    };
    return withKept(json, value, translation);
  };

  const artifactUpdate: Write<TaskArtifactUpdateEvent> = (value, translation) => {
    const { taskId, contextId, append, lastChunk, metadata } = value;
    const json = {
      kind: kind('artifact-update'),
      taskId,
      contextId,
      artifact: artifact(value.artifact, translation),
      append,
      lastChunk,
      metadata,
    };
    return withKept(json, value, translation);
  };

  const event: Write<StreamResponse> = (value, translation) => {
    const wrap = (field: string, json: Fields) => withKept(hasKinds ? json : { [field]: json }, value, translation);
    if (value.artifactUpdate) return wrap('artifactUpdate', artifactUpdate(value.artifactUpdate, translation));
    if (value.statusUpdate) return wrap('statusUpdate', statusUpdate(value.statusUpdate, translation));
    if (value.task) return wrap('task', task(value.task, translation));
    if (value.message) return wrap('message', message(value.message, translation));
    return { ...keptBy(value) };
  };

  const listTasksResponse: Write<Shapes['listTasksResponse']> = (value, translation) => {
    const { nextPageToken, pageSize, totalSize } = value;
    return withKept(
      { tasks: each(value.tasks, task, translation), nextPageToken, pageSize, totalSize },
      value,
      translation,
    );
  };

  return { part, message, artifact, task, event, sendMessageResponse: event, listTasksResponse };
}
