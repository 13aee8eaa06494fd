import type { AgentCard } from '../model/card.js';
import type { A2aError, ErrorCode } from '../model/errors.js';
import type { Fields, JsonValue } from '../model/json.js';
import type { Loss } from '../model/loss.js';
import type { A2aService, Dispatcher, Operation, RequestOf, ResultOf } from '../model/service.js';
import type { Artifact, Message, Part, StreamResponse, Task } from '../model/task.js';
import type { GrpcService } from './protobuf.js';

/** Every object that a codec reads and writes, by name. */
export interface Shapes {
  part: Part;
  message: Message;
  artifact: Artifact;
  task: Task;
  event: StreamResponse;
  card: AgentCard;
  pushConfig: ResultOf<'getTaskPushNotificationConfig'>;
  sendMessageRequest: RequestOf<'sendMessage'>;
  sendMessageResponse: ResultOf<'sendMessage'>;
  getTaskRequest: RequestOf<'getTask'>;
  listTasksRequest: RequestOf<'listTasks'>;
  listTasksResponse: ResultOf<'listTasks'>;
  cancelTaskRequest: RequestOf<'cancelTask'>;
  subscribeRequest: RequestOf<'subscribeToTask'>;
  createPushConfigRequest: RequestOf<'createTaskPushNotificationConfig'>;
  getPushConfigRequest: RequestOf<'getTaskPushNotificationConfig'>;
  listPushConfigsRequest: RequestOf<'listTaskPushNotificationConfigs'>;
  listPushConfigsResponse: ResultOf<'listTaskPushNotificationConfigs'>;
  deletePushConfigRequest: RequestOf<'deleteTaskPushNotificationConfig'>;
  cardRequest: RequestOf<'getExtendedAgentCard'>;
  empty: undefined;
}

export type Shape = keyof Shapes;

export const SIGNATURES: Record<Operation, { request: Shape; result: Shape }> = {
  sendMessage: { request: 'sendMessageRequest', result: 'sendMessageResponse' },
  sendStreamingMessage: { request: 'sendMessageRequest', result: 'event' },
  getTask: { request: 'getTaskRequest', result: 'task' },
  listTasks: { request: 'listTasksRequest', result: 'listTasksResponse' },
  cancelTask: { request: 'cancelTaskRequest', result: 'task' },
  subscribeToTask: { request: 'subscribeRequest', result: 'event' },
  createTaskPushNotificationConfig: { request: 'createPushConfigRequest', result: 'pushConfig' },
  getTaskPushNotificationConfig: { request: 'getPushConfigRequest', result: 'pushConfig' },
  listTaskPushNotificationConfigs: { request: 'listPushConfigsRequest', result: 'listPushConfigsResponse' },
  deleteTaskPushNotificationConfig: { request: 'deletePushConfigRequest', result: 'empty' },
  getExtendedAgentCard: { request: 'cardRequest', result: 'card' },
};

/** The circumstances of one reading or writing. */
export interface Translation {
  /** An agent wrote this. Its gaps are filled where a caller's are refused, since the work has been done. */
  fromAgent?: boolean;
  /** Keep what the version does not define, for a peer of the same version. */
  keepUnknown?: boolean;
  /** This is an event of a stream in flight. */
  streaming?: boolean;
  /** The peer puts base64 text, not bytes, in a protobuf `bytes` field. */
  base64Twice?: boolean;
  /** The peer fails on a field that it does not know. */
  rejectsUnknown?: boolean;
  /** What a card's relative URLs are resolved against. */
  baseUrl?: string;
  onLoss?(loss: Loss): void;
  /** Told of each thing that `keepUnknown` kept. */
  onKept?(loss: Loss): void;
}

export type Reader<T> = (json: unknown, translation: Translation) => T;
export type Writer<T> = (value: T, translation: Translation) => unknown;
export type Readers = { [S in Shape]: Reader<Shapes[S]> };
export type Writers = { [S in Shape]: Writer<Shapes[S]> };

/** One JSON dialect of A2A. */
export interface Codec {
  readers: Readers;
  writers: Writers;
}

/** Marks the event after which its stream says nothing more. Being a symbol, it never reaches the wire. */
export const LAST = Symbol('last event');
export type MarkedLast = { [LAST]?: true };

/** The one metadata key under which a dialect carries what it has no field for. */
export const CARRY_KEY = 'a2a-interop';

export interface RestRoute {
  operation: Operation;
  /** A client uses the first. A server takes them all. */
  methods: readonly string[];
  /** `{id}` and `{taskId}` stand for the request's fields of those names. */
  path: string;
  /** The request's fields that travel in the query. */
  query?: readonly string[];
  /** Another body to try when the server calls the first one malformed. */
  secondBody?(body: Fields): unknown;
}

/** All that is particular to one version of A2A. */
export interface ProtocolVersion {
  /** As written in `A2A-Version`. */
  id: string;
  /** The headers that name extensions to a peer of this version. */
  extensionHeaders: readonly string[];
  /** Whether a stream must begin with a Task or a Message. */
  leadsWithTask: boolean;
  /** Whether a webhook is posted the whole Task, rather than each event. */
  webhookGetsTask: boolean;
  /** Whether its other bindings have a poorer shape than JSON-RPC, on which the SDKs also disagree. */
  hasSecondShape: boolean;
  /** Whether a request can name a tenant. */
  hasTenants: boolean;
  jsonRpc: {
    codec: Codec;
    methods: Record<Operation, string>;
    writeErrorData(error: A2aError): JsonValue | undefined;
    /** Where an agent that lacks the extended card's method serves that card, relative to its endpoint. */
    extendedCardUrl?: string;
  };
  rest: {
    codec: Codec;
    routes: readonly RestRoute[];
    writeError(error: A2aError): { status: number; body: unknown };
  };
  grpc: {
    codec: Codec;
    service: GrpcService;
    /** Where its statuses differ from the model's. */
    statuses?: Partial<Record<ErrorCode, string>>;
  };
  card: {
    /** The card for a client that asks in this version. */
    served(card: AgentCard): Fields;
    /** The card in this version's shape alone. */
    pure(card: AgentCard): Fields;
    /** What this version's signers and verifiers make of a card's JSON, fullest first. */
    signedForms(json: Fields): Fields[];
  };
  /** Makes a service behave as callers of this version expect. */
  towardsCaller(service: A2aService): A2aService;
  /** Makes an agent of this version behave as the model expects. */
  towardsAgent(agent: Dispatcher): Dispatcher;
}
