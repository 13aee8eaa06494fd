import { copyJson, type Fields, isObject } from '../model/json.js';
import type { TaskState as ModelState, StreamResponse } from '../model/task.js';
import { LAST } from '../wire/codec.js';
import type { SdkModules } from './modules.js';
import { fromObject, type Sdk, unwrapped } from './objects.js';
import type {
  Artifact,
  Message,
  Metadata,
  Part,
  Publishable,
  RequestContext,
  Role,
  TaskState,
  TaskStatus,
} from './types.js';

type StateName =
  'SUBMITTED' | 'WORKING' | 'COMPLETED' | 'FAILED' | 'INPUT_REQUIRED' | 'AUTH_REQUIRED' | 'CANCELED' | 'REJECTED';
type Ids = { taskId: string; contextId: string };
type WithMetadata = { metadata?: Metadata | undefined };

export type Constants<M extends SdkModules> = { [Name in StateName as `TS_${Name}`]: TaskState<M> } & {
  IS_A2A_V1: boolean;
  ROLE_USER: Role<M>;
  ROLE_AGENT: Role<M>;
  TP_JSONRPC: 'JSONRPC';
  TP_HTTP_JSON: 'HTTP+JSON';
  TP_GRPC: 'GRPC';
};

/** Messages, tasks and events. What these make can be given straight to `eventBus.publish`, under either major. */
export interface TaskHelpers<M extends SdkModules> {
  makeMessage(
    fields: {
      role: Role<M> | 'user' | 'agent';
      parts: Part<M>[];
      messageId?: string;
      extensions?: string[];
      referenceTaskIds?: string[];
    } & Partial<Ids> &
      WithMetadata,
  ): Publishable<M, 'message'>;
  makeTask(
    fields: {
      id: string;
      contextId?: string;
      status: TaskStatus<M>;
      artifacts?: Artifact<M>[];
      history?: Message<M>[];
    } & WithMetadata,
  ): Publishable<M, 'task'>;
  makeArtifact(
    fields: {
      parts: Part<M>[];
      artifactId?: string;
      name?: string;
      description?: string;
      extensions?: string[];
    } & WithMetadata,
  ): Artifact<M>;
  /** The timestamp is now by default. */
  makeTaskStatus(state: TaskState<M>, fields?: { message?: Message<M>; timestamp?: Date | string }): TaskStatus<M>;
  /** `final` is true by default for a terminal state and for input-required. */
  makeTaskStatusUpdateEvent(
    fields: Ids & { status: TaskStatus<M>; final?: boolean } & WithMetadata,
  ): Publishable<M, 'status-update' | 'statusUpdate'>;
  makeTaskArtifactUpdateEvent(
    fields: Ids & { artifact: Artifact<M>; append?: boolean; lastChunk?: boolean } & WithMetadata,
  ): Publishable<M, 'artifact-update' | 'artifactUpdate'>;
  /** Nothing for a message that is absent or, as 1.x may have it, empty. */
  normalizeMessage(message: Message<M> | null | undefined): Message<M> | undefined;
  roleToStr(role: Role<M>): 'user' | 'agent';
  /** Any of the SDK's objects as the JSON that its own version puts on the wire. */
  a2aToDict(object: object): Metadata;
  metaToDict(metadata: Metadata | null | undefined): Metadata;
  metadataGet(metadata: Metadata | null | undefined, key: string, fallback?: unknown): unknown;
  /** Adds to an object's metadata. */
  setStructMetadata(holder: WithMetadata, metadata: Metadata): void;
  /** The same for an event, wrapped or not. */
  setEventMetadata(event: object, metadata: Metadata): void;
  /** Reports an extension as activated in the answer's headers. */
  addActivatedExtension(context: RequestContext<M>, uri: string): void;
}

export function constants(sdk: Sdk): Constants<SdkModules> {
  const state = (name: StateName) =>
    (sdk.toObject('task', { id: '', status: { state: `TASK_STATE_${name}` as ModelState } }).status as Fields).state;
  const role = (name: 'ROLE_USER' | 'ROLE_AGENT') =>
    sdk.toObject('message', { messageId: '', role: name, parts: [] }).role;
  return {
    IS_A2A_V1: sdk.isV1,
    ROLE_USER: role('ROLE_USER'),
    ROLE_AGENT: role('ROLE_AGENT'),
    TS_SUBMITTED: state('SUBMITTED'),
    TS_WORKING: state('WORKING'),
    TS_COMPLETED: state('COMPLETED'),
    TS_FAILED: state('FAILED'),
    TS_INPUT_REQUIRED: state('INPUT_REQUIRED'),
    TS_AUTH_REQUIRED: state('AUTH_REQUIRED'),
    TS_CANCELED: state('CANCELED'),
    TS_REJECTED: state('REJECTED'),
    TP_JSONRPC: 'JSONRPC',
    TP_HTTP_JSON: 'HTTP+JSON',
    TP_GRPC: 'GRPC',
  };
}

export function taskHelpers(sdk: Sdk): TaskHelpers<SdkModules> {
  /** Under 1.x the object is its own `{ kind, data }` wrapper, in properties that nothing else sees. */
  const publishable = (fields: Partial<Record<keyof StreamResponse, object>>) => {
    const model = fromObject('event', fields, { fromAgent: true, streaming: true });
    const event = sdk.toAgentEvent(model);
    if (!sdk.isV1) return event as never;
    const hidden = {
      kind: { value: event.kind },
      data: { value: event.data },
      [LAST]: { value: model.statusUpdate && LAST in model.statusUpdate },
    };
    return Object.defineProperties(event.data, hidden) as never;
  };
  const setStructMetadata = (holder: WithMetadata, metadata: Metadata) => {
    holder.metadata = { ...holder.metadata, ...metadata };
  };

  return {
    makeMessage: (fields) =>
      publishable({ message: { ...fields, messageId: fields.messageId ?? crypto.randomUUID() } }),
    makeTask: (task) => publishable({ task }),
    makeArtifact: (fields) =>
      sdk.toObject(
        'artifact',
        fromObject('artifact', { ...fields, artifactId: fields.artifactId ?? crypto.randomUUID() }),
      ),
    makeTaskStatus(state, { message, timestamp = new Date() } = {}) {
      const status = { state, message, timestamp: typeof timestamp === 'string' ? timestamp : timestamp.toISOString() };
      return sdk.toObject('task', fromObject('task', { id: '-', status })).status;
    },
    makeTaskStatusUpdateEvent: (statusUpdate) => publishable({ statusUpdate }),
    makeTaskArtifactUpdateEvent: (artifactUpdate) => publishable({ artifactUpdate }),
    normalizeMessage: (message) => (message?.messageId || message?.parts?.length ? message : undefined),
    roleToStr: (role) => (fromObject('message', { role }).role === 'ROLE_USER' ? 'user' : 'agent'),
    a2aToDict: (object) => (sdk.isV1 ? toJson(sdk, object as Fields) : copyJson(object as Metadata)),
    metaToDict: (metadata) => ({ ...metadata }),
    metadataGet: (metadata, key, fallback) => (metadata && Object.hasOwn(metadata, key) ? metadata[key] : fallback),
    setStructMetadata,
    setEventMetadata(event, metadata) {
      const inner = unwrapped(event) as Fields;
      setStructMetadata((inner === event ? event : Object.values(inner)[0]) as WithMetadata, metadata);
    },
    addActivatedExtension: (context, uri) => (context.context ?? context).addActivatedExtension?.(uri),
  };
}

/** Objects of 1.x do not say what they are, so a field that only one kind has must tell. */
const TELLING_FIELDS: [field: string, sdkClass: string][] = [
  ['payload', 'StreamResponse'],
  ['supportedInterfaces', 'AgentCard'],
  ['messageId', 'Message'],
  ['artifactId', 'Artifact'],
  ['artifact', 'TaskArtifactUpdateEvent'],
  ['status', 'TaskStatusUpdateEvent'],
  ['state', 'TaskStatus'],
  ['message', 'SendMessageRequest'],
  ['content', 'Part'],
  ['scheme', 'SecurityScheme'],
];

function toJson(sdk: Sdk, object: Fields): Metadata {
  const inner = isObject(object.data) && 'kind' in object ? object.data : object;
  const name = 'status' in inner && 'id' in inner ? 'Task' : TELLING_FIELDS.find(([field]) => field in inner)?.[1];
  const codec = (sdk.modules.core as Record<string, { toJSON(object: unknown): Metadata }>)[name ?? ''];
  return copyJson(codec?.toJSON(inner) ?? inner);
}
