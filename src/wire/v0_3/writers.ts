import { LAST_EVENT, type MarkedLast } from '../../model/events.js';
import type { Fields } from '../../model/json.js';
import type { SendMessageRequest, TaskPushNotificationConfig, TenantRequest } from '../../model/requests.js';
import {
  type Artifact,
  endsStream,
  type Message,
  type Part,
  type StreamResponse,
  type Task,
  type TaskArtifactUpdateEvent,
  type TaskStatus,
  type TaskStatusUpdateEvent,
} from '../../model/task.js';
import type { Shapes, Translation, Writer, Writers } from '../codec.js';
import { SIGNATURES } from '../codec.js';
import { keptBy, takeCarried, withKept } from './carry.js';

type Write<T> = (value: T, translation: Translation) => Fields;

/** Where the two shapes of 0.3 differ. */
export interface Style {
  part: Write<Part>;
  message(message: Message, parts: Fields[]): Fields;
  state(state: TaskStatus['state']): string;
  timestamp(time: string, translation: Translation): string | undefined;
  /** Whether objects say what they are in `kind`. If not, an event is wrapped in a field named for it. */
  hasKinds: boolean;
  inlinePushField: string;
}

/** The writers that both shapes of 0.3 share. A field left `undefined` vanishes when it is serialised. */
export function sharedWriters(style: Style) {
  const { part, hasKinds } = style;
  const kind = (name: string) => (hasKinds ? name : undefined);
  const each = <T>(values: T[] | undefined, write: Write<T>, translation: Translation) =>
    values?.map((value) => write(value, translation));

  const message: Write<Message> = (value, translation) =>
    withKept(style.message(value, each(value.parts, part, translation) ?? []), value, translation);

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

  /** `blocking` and `acceptedOutputModes` are always written: SDKs disagree on the first, and 0.2 requires the second. */
  const sendMessageRequest: Write<SendMessageRequest> = (value, translation) => {
    const given = value.configuration ?? {};
    const push = given.taskPushNotificationConfig;
    const configuration: Fields = {
      acceptedOutputModes: given.acceptedOutputModes ?? [],
      blocking: given.returnImmediately !== true,
      historyLength: given.historyLength,
    };
    if (push) configuration[style.inlinePushField] = withKept(pushTarget(push, translation), push, translation);
    const json = {
      message: message(value.message, translation),
      configuration: withKept(configuration, given, translation),
      metadata: value.metadata,
    };
    return withKept(json, value, translation);
  };

  const listTasksRequest: Write<Shapes['listTasksRequest']> = (value, translation) => {
    const { tenant: _, ...filters } = value;
    return withKept({ ...filters, status: value.status && style.state(value.status) }, value, translation);
  };

  const listTasksResponse: Write<Shapes['listTasksResponse']> = (value, translation) => {
    const { nextPageToken, pageSize, totalSize } = value;
    return withKept(
      { tasks: each(value.tasks, task, translation), nextPageToken, pageSize, totalSize },
      value,
      translation,
    );
  };

  return {
    part,
    message,
    artifact,
    task,
    event,
    sendMessageRequest,
    sendMessageResponse: event,
    listTasksRequest,
    listTasksResponse,
  };
}

/** 0.3 has no tenants, so a request that names one loses it. */
export function reportingTenants(writers: Writers): Writers {
  const reporting = Object.values(SIGNATURES).map(({ request: shape }) => {
    const write = writers[shape] as Writer<TenantRequest>;
    const report: Writer<TenantRequest> = (request, translation) => {
      if (request.tenant) translation.onLoss?.('tenant');
      return write(request, translation);
    };
    return [shape, report];
  });
  return { ...writers, ...Object.fromEntries(reporting) };
}

/** The part of a push config that 0.3 nests apart from the task's id. */
export function pushTarget(
  { id, url, token, authentication }: TaskPushNotificationConfig,
  translation: Translation,
): Fields {
  if (authentication === undefined) return { id, url, token };
  const { scheme, credentials } = authentication;
  const json = { schemes: scheme ? [scheme] : [], credentials };
  return { id, url, token, authentication: withKept(json, authentication, translation) };
}
