import type { TaskIds } from '../../model/events.js';
import { LAST_EVENT } from '../../model/events.js';
import { copyJson, type Fields, isObject } from '../../model/json.js';
import type { StreamResponse, TaskState } from '../../model/task.js';
import type { SdkModules } from '../loading/modules.js';
import { readEventKind, type Sdk, unwrapEvent } from '../objects.js';
import type {
  AgentEvent,
  Metadata,
  Publishable,
  RequestContext,
  SdkArtifact,
  SdkArtifactUpdate,
  SdkEventBus,
  SdkMessage,
  SdkPart,
  SdkRole,
  SdkStatusUpdate,
  SdkTask,
  SdkTaskState,
  SdkTaskStatus,
} from '../types.js';
import type { ReadStreamItem } from './calling.js';

/** The name of a task state, as in the `TS_` constants. */
export type StateName =
  'SUBMITTED' | 'WORKING' | 'COMPLETED' | 'FAILED' | 'INPUT_REQUIRED' | 'AUTH_REQUIRED' | 'CANCELED' | 'REJECTED';
/** An object that may have metadata. */
export type WithMetadata = { metadata?: Metadata | undefined };

/** The shim's constants, with the SDK's own types. */
export type Constants<M extends SdkModules> = { [Name in StateName as `TS_${Name}`]: SdkTaskState<M> } & {
  IS_A2A_V1: boolean;
  ROLE_USER: SdkRole<M>;
  ROLE_AGENT: SdkRole<M>;
  TP_JSONRPC: 'JSONRPC';
  TP_HTTP_JSON: 'HTTP+JSON';
  TP_GRPC: 'GRPC';
};

/**
 * The shim's functions for messages, tasks and events. What they make can be passed straight to `eventBus.publish`,
 * under either major.
 */
export interface TaskHelpers<M extends SdkModules> {
  /**
   * Makes a message. The default `messageId` is a random UUID.
   *
   * @example
   * import { makeDataPart, makeMessage, makeTextPart, ROLE_USER } from 'a2a-interop/sdk';
   *
   * export const message = makeMessage({
   *   role: ROLE_USER,
   *   parts: [makeTextPart('Refund this order'), makeDataPart({ data: { order: 7 } })],
   * });
   */
  makeMessage(
    fields: {
      role: SdkRole<M> | 'user' | 'agent';
      parts: SdkPart<M>[];
      messageId?: string;
      extensions?: string[];
      referenceTaskIds?: string[];
    } & Partial<TaskIds> &
      WithMetadata,
  ): Publishable<M, 'message'>;
  /** Makes a task. */
  makeTask(
    fields: {
      id: string;
      contextId?: string;
      status: SdkTaskStatus<M>;
      artifacts?: SdkArtifact<M>[];
      history?: SdkMessage<M>[];
    } & WithMetadata,
  ): Publishable<M, 'task'>;
  /** Makes an artifact. The default `artifactId` is a random UUID. */
  makeArtifact(
    fields: {
      parts: SdkPart<M>[];
      artifactId?: string;
      name?: string;
      description?: string;
      extensions?: string[];
    } & WithMetadata,
  ): SdkArtifact<M>;
  /** Makes a task's status from one of the `TS_` constants. The default `timestamp` is now. */
  makeTaskStatus(
    state: SdkTaskState<M>,
    fields?: { message?: SdkMessage<M>; timestamp?: Date | string },
  ): SdkTaskStatus<M>;
  /**
   * Makes an event that gives a task a new status. By default, `final` is true if the task is finished or needs input.
   */
  makeTaskStatusUpdateEvent(
    fields: TaskIds & { status: SdkTaskStatus<M>; final?: boolean } & WithMetadata,
  ): Publishable<M, 'status-update' | 'statusUpdate'>;
  /** Makes an event with an artifact. With `append`, its parts are added to the earlier artifact with the same id. */
  makeTaskArtifactUpdateEvent(
    fields: TaskIds & { artifact: SdkArtifact<M>; append?: boolean; lastChunk?: boolean } & WithMetadata,
  ): Publishable<M, 'artifact-update' | 'artifactUpdate'>;
  /**
   * Publishes any of the SDK's own objects on an event bus. Use it for a value that has the SDK's type, as in `const
   * task: Task = makeTask(...)`, which `eventBus.publish` does not accept under 1.x.
   */
  publishEvent(
    eventBus: SdkEventBus<M>,
    event: SdkTask<M> | SdkMessage<M> | SdkStatusUpdate<M> | SdkArtifactUpdate<M> | AgentEvent<M>,
  ): void;
  /** Returns an event from an event bus as `{ kind, value }`, without the wrapper that 1.x puts around it. */
  readPublishedEvent(event: AgentEvent<M>): ReadStreamItem<M>;
  /**
   * Returns the state of a task or a status update, to compare with the `TS_` constants. It is `undefined` if there is
   * no task or status.
   */
  taskState(task: SdkTask<M> | SdkStatusUpdate<M> | null | undefined): SdkTaskState<M> | undefined;
  /** Returns the message, or `undefined` if it is absent or is the empty message that 1.x may use in its place. */
  normalizeMessage(message: SdkMessage<M> | null | undefined): SdkMessage<M> | undefined;
  /** Returns the SDK's role as a word. */
  roleToStr(role: SdkRole<M>): 'user' | 'agent';
  /** Returns any of the SDK's objects as the JSON that the SDK's own protocol version sends. */
  a2aToDict(object: object): Metadata;
  /** Returns a shallow copy of metadata, or `{}` if there is none. */
  metaToDict(metadata: Metadata | null | undefined): Metadata;
  /** Returns the value of a key in metadata, or `fallback` if the key or the metadata is absent. */
  metadataGet(metadata: Metadata | null | undefined, key: string, fallback?: unknown): unknown;
  /** Merges keys into an object's metadata, in place. */
  setStructMetadata(holder: WithMetadata, metadata: Metadata): void;
  /** Merges keys into an event's metadata, in place, whether or not the event has the wrapper of 1.x. */
  setEventMetadata(event: object, metadata: Metadata): void;
  /** Tells the caller, in the response's headers, that an extension was activated. */
  addActivatedExtension(context: RequestContext<M>, uri: string): void;
}

export function sdkConstants(sdk: Sdk): Constants<SdkModules> {
  const state = (name: StateName) =>
    (sdk.toObject('task', { id: '', status: { state: `TASK_STATE_${name}` as TaskState } }).status as Fields).state;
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
  const publishable = <Made>(fields: Partial<Record<keyof StreamResponse, object>>) => {
    const model = sdk.fromObject('event', fields, { fromAgent: true, streaming: true });
    const event = sdk.toAgentEvent(model);
    if (!sdk.isV1) return event as Made;
    const hidden = {
      kind: { value: event.kind },
      data: { value: event.data },
      [LAST_EVENT]: { value: model.statusUpdate && LAST_EVENT in model.statusUpdate },
    };
    return Object.defineProperties(event.data, hidden) as Made;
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
        sdk.fromObject('artifact', { ...fields, artifactId: fields.artifactId ?? crypto.randomUUID() }),
      ),
    makeTaskStatus(state, { message, timestamp = new Date() } = {}) {
      const status = { state, message, timestamp: typeof timestamp === 'string' ? timestamp : timestamp.toISOString() };
      return sdk.toObject('task', sdk.fromObject('task', { id: '-', status })).status;
    },
    makeTaskStatusUpdateEvent: (statusUpdate) => publishable({ statusUpdate }),
    makeTaskArtifactUpdateEvent: (artifactUpdate) => publishable({ artifactUpdate }),
    publishEvent(eventBus, event) {
      const isReady = !sdk.isV1 || unwrapEvent(event) !== event;
      const { kind, value: data } = readEventKind(event);
      (eventBus as { publish(event: unknown): void }).publish(isReady ? event : { kind, data });
    },
    readPublishedEvent: (event) => readEventKind(event) as ReadStreamItem<SdkModules>,
    taskState: (task) => task?.status?.state,
    normalizeMessage: (message) => (message?.messageId || message?.parts?.length ? message : undefined),
    roleToStr: (role) => (sdk.fromObject('message', { role }).role === 'ROLE_USER' ? 'user' : 'agent'),
    a2aToDict: (object) => (sdk.isV1 ? toSdkJson(sdk, object as Fields) : copyJson(object as Metadata)),
    metaToDict: (metadata) => ({ ...metadata }),
    metadataGet: (metadata, key, fallback) => (metadata && Object.hasOwn(metadata, key) ? metadata[key] : fallback),
    setStructMetadata,
    setEventMetadata(event, metadata) {
      const inner = unwrapEvent(event) as Fields;
      setStructMetadata((inner === event ? event : Object.values(inner)[0]) as WithMetadata, metadata);
    },
    addActivatedExtension: (context, uri) => (context.context ?? context).addActivatedExtension?.(uri),
  };
}

/** Objects of 1.x do not say what they are, so a field that only one kind has must tell. */
const DISTINGUISHING_FIELDS: [field: string, sdkClass: string][] = [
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

function toSdkJson(sdk: Sdk, object: Fields): Metadata {
  const inner = isObject(object.data) && 'kind' in object ? object.data : object;
  const name =
    'status' in inner && 'id' in inner ? 'Task' : DISTINGUISHING_FIELDS.find(([field]) => field in inner)?.[1];
  const codec = (sdk.modules.core as Record<string, { toJSON(object: unknown): Metadata }>)[name ?? ''];
  return copyJson(codec?.toJSON(inner) ?? inner);
}
