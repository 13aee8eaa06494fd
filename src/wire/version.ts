import type { Interceptor } from '../model/call.js';
import type { AgentCard } from '../model/card.js';
import type { A2aError, ErrorCode } from '../model/errors.js';
import type { Fields, JsonValue } from '../model/json.js';
import type { Operation } from '../model/operations.js';
import type { StreamResponse } from '../model/task.js';
import type { Codec, CodecsByBinding, FullCodec } from './codec.js';
import type { GrpcService } from './protobuf.js';

export interface RestRoute {
  operation: Operation;
  /** A client tries them in order. A server takes them all. */
  methods: readonly string[];
  /** `{id}`, `{taskId}` and `{tenant}` stand for the request's fields of those names. */
  path: string;
  /** The request's fields that travel in the query. */
  query?: readonly string[];
  /** Another body to try when the server calls the first one malformed. */
  secondBody?(body: Fields): unknown;
}

/** What is particular to one version of A2A, as far as a client over HTTP needs it. `ServingRules` has the rest. */
export interface ProtocolVersion {
  /** As written in `A2A-Version`. */
  id: string;
  /** The headers that name extensions to a peer of this version. */
  extensionHeaders: readonly string[];
  /** The kinds of event that its webhooks are posted. In place of any other, they get the whole Task. */
  webhookEvents: readonly (keyof StreamResponse)[];
  jsonRpc: {
    codec: Codec;
    methods: Record<Operation, string>;
    /** Where an agent that lacks the extended card's method serves that card, relative to its endpoint. */
    extendedCardUrl?: string;
  };
  rest: {
    codec: Codec;
    routes: readonly RestRoute[];
  };
  grpc: { codec: Codec };
  /** Makes an agent of this version behave as the model expects. */
  agentAdapter?: Interceptor;
}

/** How a server of one version reads requests, writes its answers, errors and card, what it offers over gRPC, and how it behaves. */
export interface ServingRules extends CodecsByBinding<FullCodec> {
  card: {
    /** The card for a client that asks in this version. */
    served(card: AgentCard): Fields;
    /** The card in this version's shape alone. */
    pure(card: AgentCard): Fields;
  };
  writeErrorData(error: A2aError): JsonValue | undefined;
  writeRestError(error: A2aError): { status: number; body: unknown };
  /** What this version's signers and verifiers make of a card's JSON, fullest first. */
  signedForms(json: Fields): Fields[];
  grpcService: GrpcService;
  /** Where its statuses differ from the model's. */
  grpcStatuses?: Partial<Record<ErrorCode, string>>;
  /** Makes a server behave as callers of this version expect, where that differs from the model. */
  callerAdapter?: Interceptor;
}
