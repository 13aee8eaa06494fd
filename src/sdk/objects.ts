import { copyJson, type Fields, isObject } from '../model/json.js';
import type { StreamResponse } from '../model/task.js';
import type { Shape, Shapes, Translation } from '../wire/codec.js';
import { read } from '../wire/read/object.js';
import { servingOf } from '../wire/serving.js';
import { requireVersion } from '../wire/versions.js';
import { isMajor1, type SdkModules } from './loading/modules.js';

// Between the model and the SDK's objects in memory. Those of 0.3 are its JSON. Those of 1.x are 1.0's JSON with
// numbers for enums, which the codec reads, and with each choice written as `{ $case, value }`.

const CLASSES: Partial<Record<Shape, string>> = {
  part: 'Part',
  message: 'Message',
  artifact: 'Artifact',
  task: 'Task',
  event: 'StreamResponse',
  card: 'AgentCard',
  sendMessageRequest: 'SendMessageRequest',
  getTaskRequest: 'GetTaskRequest',
  listTasksRequest: 'ListTasksRequest',
  cancelTaskRequest: 'CancelTaskRequest',
  subscribeRequest: 'SubscribeToTaskRequest',
  createPushConfigRequest: 'TaskPushNotificationConfig',
  getPushConfigRequest: 'GetTaskPushNotificationConfigRequest',
  listPushConfigsRequest: 'ListTaskPushNotificationConfigsRequest',
  deletePushConfigRequest: 'DeleteTaskPushNotificationConfigRequest',
  cardRequest: 'GetExtendedAgentCardRequest',
};

const [V0_3, V1_0] = [requireVersion('0.3'), requireVersion('1.0')];

/** The platform's own conversions, since files are too large for `btoa`. */
export interface ByteCodec {
  toBase64(bytes: Uint8Array): string;
  fromBase64(text: string): Uint8Array;
  fromText(text: string): Uint8Array;
}

/** One copy of the SDK, and the conversions to and from its objects. */
export class Sdk {
  readonly isV1: boolean;
  readonly version;

  constructor(
    readonly modules: SdkModules,
    readonly bytes: ByteCodec,
  ) {
    this.isV1 = isMajor1(modules);
    this.version = this.isV1 ? V1_0 : V0_3;
  }

  toObject<S extends Shape>(shape: S, value: Shapes[S]): Fields {
    const json = servingOf(this.version).jsonRpc.codec.writers[shape](value, {});
    if (!this.isV1) return copyJson(json) as Fields;
    const codec = (this.modules.core as Record<string, { fromJSON(json: unknown): Fields }>)[CLASSES[shape] ?? ''];
    return withNullData(codec?.fromJSON(json) ?? {}, json);
  }

  /** Reads an object of either major, or a mixture of the two, and checks it. */
  fromObject<S extends Shape>(shape: S, object: unknown, translation: Translation = { fromAgent: true }): Shapes[S] {
    return read(
      servingOf(V1_0).jsonRpc.codec.readers[shape],
      shape === 'card' ? object : flattenParts(unwrapEvent(object), this.bytes),
      translation,
      `the ${shape}`,
    );
  }

  /** What an executor publishes. */
  toAgentEvent(event: StreamResponse): Fields {
    const object = this.toObject('event', event);
    const { $case: kind, value: data } = (object.payload ?? {}) as Fields;
    return this.isV1 ? { kind, data } : object;
  }
}

/** A stream's item or a bus's event of 1.x, as 1.0 wraps it. */
export function unwrapEvent(object: unknown): unknown {
  if (!isObject(object)) return object;
  const { payload, kind, data } = object;
  if (isObject(payload)) return { [String(payload.$case)]: payload.value };
  const isBusEvent =
    isObject(data) &&
    data !== object &&
    (kind === 'task' || kind === 'message' || kind === 'statusUpdate' || kind === 'artifactUpdate');
  return isBusEvent ? { [kind]: data } : object;
}

/** The kinds of event in a stream. */
export type StreamItemKind = 'task' | 'message' | 'statusUpdate' | 'artifactUpdate';

/** What an event of either major is, wrapped or not, and the object inside. */
export function readEventKind(event: unknown): { kind: StreamItemKind; value: Fields } {
  const inner = unwrapEvent(event) as Fields;
  if (inner !== event) {
    const [[kind, value]] = Object.entries(inner) as [[StreamItemKind, Fields]];
    return { kind, value };
  }
  if ('artifact' in inner) return { kind: 'artifactUpdate', value: inner };
  return { kind: 'messageId' in inner ? 'message' : 'id' in inner ? 'task' : 'statusUpdate', value: inner };
}

/** The fields that lead to parts. Users' data and metadata are not among them. */
const HOLDERS = new Set([
  'task',
  'tasks',
  'message',
  'statusUpdate',
  'artifactUpdate',
  'status',
  'artifact',
  'artifacts',
  'history',
  'parts',
]);

function flattenParts(object: unknown, bytes: ByteCodec): unknown {
  if (Array.isArray(object)) return object.map((item) => flattenParts(item, bytes));
  if (!isObject(object)) return object;
  const { content } = object;
  if (isObject(content) && typeof content.$case === 'string') {
    const { $case, value } = content;
    const { metadata, filename, mediaType } = object;
    return { [$case]: value instanceof Uint8Array ? bytes.toBase64(value) : value, metadata, filename, mediaType };
  }
  // A copy leaves behind the hidden `kind` that makes an object of 1.x publishable.
  const copy = Object.assign({}, object);
  for (const key in copy)
    if (typeof copy[key] === 'object' && HOLDERS.has(key)) copy[key] = flattenParts(copy[key], bytes);
  return copy;
}

/** The SDK's codec takes `data: null` for no content at all. */
function withNullData(object: Fields, json: unknown): Fields {
  const target = isObject(object.payload) ? (unwrapEvent(object) as Fields) : object;
  if (isObject(json) && json.data === null) object.content = { $case: 'data', value: null };
  for (const key of HOLDERS) {
    const [inner, innerJson] = [target[key], (json as Fields | undefined)?.[key]];
    if (Array.isArray(inner) && Array.isArray(innerJson))
      for (const [index, item] of inner.entries()) withNullData(item, innerJson[index]);
    else if (isObject(inner)) withNullData(inner, innerJson);
  }
  return object;
}
