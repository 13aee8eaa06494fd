import type { Reservation } from './budget.js';
import type { CallRecord } from './call-record.js';
import type { Caller } from './caller.js';
import { A2aError } from './errors.js';
import type { Listener } from './event-stream.js';
import type { HeaderMap } from './headers.js';
import type { Loss } from './loss.js';
import type { Binding, Operation, RequestOf, ResponseOf, StreamOperation } from './operations.js';
import type { Repair } from './repair.js';
import type { StreamResponse } from './task.js';

/** What may be given with any request to an agent. */
export interface CallOptions {
  /** Aborts when the caller stops waiting. It does not cancel the task. */
  signal?: AbortSignal;
  headers?: HeaderMap;
  /** The query string, URL-encoded and without its `?`. */
  query?: string;
  /** The URIs of the extensions that the caller asks for. */
  extensions?: readonly string[];
  /** Called when the agent has accepted the call, before its result or first event. */
  onReply?(reply: Reply): void;
  /** Called for each thing that translation has to leave out. */
  onLoss?(loss: Loss): void;
  /** Called for each thing that has to be mended in the agent's answer. */
  onRepair?(repair: Repair): void;
}

export interface Reply {
  /** The URIs of the extensions that the agent activated. */
  extensions: readonly string[];
  /** The protocol version of a remote agent's answer. */
  version?: string;
  /** The headers of a remote agent's answer. */
  headers?: HeaderMap;
  /** @internal Ends a remote agent's stream, as answering an event with `'stop'` does. */
  stop?(): void;
}

/** What a call has besides its operation and request. */
export interface CallContext extends CallOptions {
  /** On a server, those that came. On a client, those to send. A gateway lists only those that it will pass on. */
  headers: HeaderMap;
  /** Takes each event, if the operation streams. */
  onEvent?: Listener<StreamResponse>;
  /** On a server that authenticates, who is calling. */
  caller?: Caller;
  /** On a server, the protocol version that the caller speaks. */
  version?: string;
  /** On a server, the binding that the call came by. */
  binding?: Binding;
  /** @internal */
  incoming?: Incoming;
  /** @internal Set on a send whose task may have to be cancelled before the answer names it. */
  onTaskId?(id: string): void;
}

export interface StreamContext extends CallContext {
  onEvent: Listener<StreamResponse>;
}

/** How a call reached a server. Interceptors pass it on as it is. */
export interface Incoming {
  /** As they came, whatever interceptors have made of the call's. */
  headers: HeaderMap;
  query: string;
  /** The framework's own request. */
  native?: unknown;
  /** What the request holds that only an agent of the same version can be given. */
  untranslatable: Set<Loss> | undefined;
  /** The address at which this caller reaches the agent. */
  publicUrl(): string;
  waitUntil?: WaitUntil;
  /** The call's share of the server's memory. */
  reservation: Reservation;
  /** Absent for a request that the server makes of its own accord. */
  record: CallRecord | undefined;
  /** Headers to add to the answer, until it has begun. */
  answerHeaders: HeaderMap;
  /** On a gateway, takes the headers of each answer that the agent gives for this call, failing ones too. */
  onAgentHeaders: ((headers: HeaderMap) => void) | undefined;
}

/** Keeps a serverless platform running, after it has answered, until `work` settles. */
export type WaitUntil = (work: Promise<unknown>) => void;

/** A call of one of A2A's operations. Its request is in the shape of 1.0. */
export type OperationCall<O extends Operation = Operation> = {
  [Each in O]: (Each extends StreamOperation ? StreamContext : CallContext) & {
    operation: Each;
    request: RequestOf<Each>;
  };
}[O];

export type SendCall = OperationCall<'sendMessage' | 'sendStreamingMessage'>;

/** A call of a method that is the agent's own. Only a gateway passes these on. */
export interface ExtensionMethodCall extends CallContext {
  operation: 'extensionMethod';
  request: ExtensionMethodRequest;
  /** Takes each result, if the agent answers with a stream of them. */
  onResult?: Listener<unknown>;
}

export interface ExtensionMethodRequest {
  /** The JSON-RPC method, or the HTTP method. */
  method: string;
  /** On HTTP+JSON, the route, which ends in a custom verb. */
  path?: string;
  params: unknown;
}

/** One request to an agent. Checking `operation` narrows `request`. */
export type Call = OperationCall | ExtensionMethodCall;

/** What a call resolves with. A stream's events go to `onEvent` instead. */
export type ResultOf<O extends Call['operation']> = O extends StreamOperation
  ? undefined
  : O extends Operation
    ? ResponseOf<O>
    : unknown;

/** Whatever answers a call: a hosted agent, a remote one, a transport or an SDK's request handler. */
export type Handler = (call: Call) => Promise<unknown>;

/** The rest of a pipeline. It resolves with the call's result, or when its stream has ended. */
export type Next = <C extends Call>(call: C) => Promise<ResultOf<C['operation']>>;

/**
 * Runs around a call. It may change the call or its result, answer by itself, or throw an `A2aError`.
 *
 * @example
 * const onlyAliceCancels: Interceptor = (call, next) => {
 *   if (call.operation === 'cancelTask' && call.caller?.id !== 'alice')
 *     throw new A2aError('PERMISSION_DENIED', 'Only Alice may cancel');
 *   return next(call);
 * };
 */
export type Interceptor = (call: Call, next: Next) => Promise<unknown>;

export function methodNotFound({ method, path }: ExtensionMethodRequest, advice = ''): A2aError {
  return new A2aError('METHOD_NOT_FOUND', `Method not found: ${(path ?? method).slice(0, 100)}${advice}`);
}

/** Calls that have the same fields in the same order are much cheaper for interceptors to copy. */
export function createCall<O extends Operation>(
  operation: O,
  request: RequestOf<O>,
  {
    headers = {},
    query,
    signal,
    extensions,
    caller,
    version,
    binding,
    onReply,
    onLoss,
    onRepair,
    incoming,
  }: Partial<CallContext>,
  onEvent?: Listener<StreamResponse>,
): OperationCall<O> {
  const call = {
    operation,
    request,
    headers,
    query,
    signal,
    extensions,
    caller,
    version,
    binding,
    onEvent,
    onReply,
    onLoss,
    onRepair,
    incoming,
  };
  return call as OperationCall<O>;
}

export function isSend(call: Call): call is SendCall {
  return call.operation === 'sendMessage' || call.operation === 'sendStreamingMessage';
}

export function withTenant<C extends OperationCall>(call: C, tenant: string | undefined): C {
  return { ...call, request: { ...call.request, tenant } };
}

export interface WatchedCall<C> {
  call: C;
  /** The agent has answered with success so far, so the request may have run. */
  isAccepted(): boolean;
  /** An event has been passed on. */
  hasBegun(): boolean;
}

/** The call, with ways to ask how far it got, for deciding if it may be made again. */
export function watchCall<C extends Call>(call: C): WatchedCall<C> {
  const { onReply, onEvent } = call;
  let isAccepted = false;
  let hasBegun = false;
  const watched = {
    ...call,
    onReply(reply: Reply) {
      isAccepted = true;
      onReply?.(reply);
    },
    onEvent:
      onEvent &&
      ((event: StreamResponse) => {
        hasBegun = true;
        return onEvent(event);
      }),
  };
  return { call: watched, isAccepted: () => isAccepted, hasBegun: () => hasBegun };
}
