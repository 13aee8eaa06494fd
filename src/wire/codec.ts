import type { AgentCard } from '../model/card.js';
import type { Fields } from '../model/json.js';
import type { Loss } from '../model/loss.js';
import type { Operation, RequestOf, ResponseOf } from '../model/operations.js';
import type { Repair } from '../model/repair.js';
import type { Artifact, Message, Part, StreamResponse, Task } from '../model/task.js';
import type { PeerTraits } from '../peers/peer.js';

/** The kinds of object that `convert`, `decode` and `encode` handle, each by the name to pass as `shape`. */
export interface Shapes {
  part: Part;
  message: Message;
  artifact: Artifact;
  task: Task;
  event: StreamResponse;
  card: AgentCard;
  pushConfig: ResponseOf<'getTaskPushNotificationConfig'>;
  sendMessageRequest: RequestOf<'sendMessage'>;
  sendMessageResponse: ResponseOf<'sendMessage'>;
  getTaskRequest: RequestOf<'getTask'>;
  listTasksRequest: RequestOf<'listTasks'>;
  listTasksResponse: ResponseOf<'listTasks'>;
  cancelTaskRequest: RequestOf<'cancelTask'>;
  subscribeRequest: RequestOf<'subscribeToTask'>;
  createPushConfigRequest: RequestOf<'createTaskPushNotificationConfig'>;
  getPushConfigRequest: RequestOf<'getTaskPushNotificationConfig'>;
  listPushConfigsRequest: RequestOf<'listTaskPushNotificationConfigs'>;
  listPushConfigsResponse: ResponseOf<'listTaskPushNotificationConfigs'>;
  deletePushConfigRequest: RequestOf<'deleteTaskPushNotificationConfig'>;
  cardRequest: RequestOf<'getExtendedAgentCard'>;
  empty: undefined;
}

/** The name of a kind of object, such as `message` or `task`. `Shapes` lists them. */
export type Shape = keyof Shapes;

export type RequestShape = Extract<Shape, `${string}Request`>;
/** An answer, or an object inside one. */
export type ResponseShape = Exclude<Shape, RequestShape>;

export const SIGNATURES: Record<Operation, { request: RequestShape; response: ResponseShape }> = {
  sendMessage: { request: 'sendMessageRequest', response: 'sendMessageResponse' },
  sendStreamingMessage: { request: 'sendMessageRequest', response: 'event' },
  getTask: { request: 'getTaskRequest', response: 'task' },
  listTasks: { request: 'listTasksRequest', response: 'listTasksResponse' },
  cancelTask: { request: 'cancelTaskRequest', response: 'task' },
  subscribeToTask: { request: 'subscribeRequest', response: 'event' },
  createTaskPushNotificationConfig: { request: 'createPushConfigRequest', response: 'pushConfig' },
  getTaskPushNotificationConfig: { request: 'getPushConfigRequest', response: 'pushConfig' },
  listTaskPushNotificationConfigs: { request: 'listPushConfigsRequest', response: 'listPushConfigsResponse' },
  deleteTaskPushNotificationConfig: { request: 'deletePushConfigRequest', response: 'empty' },
  getExtendedAgentCard: { request: 'cardRequest', response: 'card' },
};

/** The context of one reading or writing. */
export interface Translation extends PeerTraits {
  /** An agent wrote this. Its gaps are filled where a caller's are refused, since the work has been done. */
  fromAgent?: boolean;
  /** Keep what the version does not define, for a peer of the same version. */
  keepUnknown?: boolean;
  /** Of what the version does not define, leave out what an agent could take for an id or a tenant. */
  dropsUnknownIds?: boolean;
  /** This is an event of a stream in flight. */
  streaming?: boolean;
  /** What a card's relative URLs are resolved against. */
  baseUrl?: string;
  onLoss?(loss: Loss): void;
  onRepair?(repair: Repair): void;
  /** Called for each thing that `keepUnknown` kept. */
  onKept?(loss: Loss): void;
}

export interface Reader<T> {
  (json: unknown, translation: Translation): T;
  /** It is given a `RawJson` as it is. For any other reader, that is first unfolded. */
  takesRaw?: true;
}
export type Writer<T> = (value: T, translation: Translation) => unknown;
export type Readers<Of extends Shape = Shape> = { [S in Of]: Reader<Shapes[S]> };
export type Writers<Of extends Shape = Shape> = { [S in Of]: Writer<Shapes[S]> };

/** One JSON dialect of A2A, as far as a client needs it. */
export interface Codec {
  /** What `convert` calls it. */
  name: string;
  /** The SDKs each drop or encode some of its fields in their own way, so it is a last resort, and the peer matters. */
  variesByPeer?: true;
  /** Whether this JSON holds a file that means one thing if its writer encodes files twice, and another if not. */
  hasAmbiguousFile?(json: unknown): boolean;
  /** Whether an event or a send's answer is spelled in this dialect, rather than in another that it also reads. */
  isOwnSpelling(json: Fields): boolean;
  readers: Readers<ResponseShape>;
  writers: Writers<RequestShape>;
}

/** A codec that also reads requests and writes answers. `servingOf` gives it. */
export interface FullCodec extends Codec {
  readers: Readers;
  writers: Writers;
}

/** The codec of each binding. */
export type CodecsByBinding<Of extends Codec> = Record<'jsonRpc' | 'rest' | 'grpc', { codec: Of }>;

/** The one metadata key under which a dialect carries what it has no field for. */
export const CARRY_KEY = 'a2a-interop';
