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

/** The options of one call on a `Connection`. */
export interface CallOptions {
  /** Stops waiting when it aborts. That does not cancel the task. */
  signal?: AbortSignal;
  /** Extra HTTP headers for this call. */
  headers?: HeaderMap;
  /** The query string, URL-encoded and without its `?`. */
  query?: string;
  /** The URIs of the A2A extensions to request. */
  extensions?: readonly string[];
  /** Called when the agent has accepted the call, before its result or first event. */
  onReply?(reply: Reply): void;
  /** Called for each thing that has to be dropped in translating between protocol versions. */
  onLoss?(loss: Loss): void;
  /** Called for each departure from the protocol that is corrected in the agent's response. */
  onRepair?(repair: Repair): void;
}

/** What `onReply` receives when an agent has accepted a call. */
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

/** What an interceptor can read of a call, besides its `operation` and `request`. */
export interface CallContext extends CallOptions {
  /** On a server, the headers received. On a client, those to send. A gateway lists only those that it will forward. */
  headers: HeaderMap;
  /** Receives each event, if the operation streams. */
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

/** The context of a streaming call. */
export interface StreamContext extends CallContext {
  /** Receives each event. An interceptor can wrap it to see or change the events. */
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

/** A serverless platform's function that keeps it running after the response, until `work` settles. */
export type WaitUntil = (work: Promise<unknown>) => void;

/** A call of one of A2A's operations. Its request is in the shape of 1.0. */
export type OperationCall<O extends Operation = Operation> = {
  [Each in O]: (Each extends StreamOperation ? StreamContext : CallContext) & {
    operation: Each;
    request: RequestOf<Each>;
  };
}[O];

export type SendCall = OperationCall<'sendMessage' | 'sendStreamingMessage'>;

/** A call of a method that the agent defines and A2A does not. Only a gateway forwards these. */
export interface ExtensionMethodCall extends CallContext {
  /** Tells this call apart from A2A's own operations. */
  operation: 'extensionMethod';
  /** The method and its parameters. */
  request: ExtensionMethodRequest;
  /** Takes each result, if the agent answers with a stream of them. */
  onResult?: Listener<unknown>;
}

/** The request of an `ExtensionMethodCall`. */
export interface ExtensionMethodRequest {
  /** The JSON-RPC method, or the HTTP method. */
  method: string;
  /** On HTTP+JSON, the route, which ends in a custom verb. */
  path?: string;
  /** The method's parameters, whose shape only the agent knows. */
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

/**
 * Passes a call on to the next interceptor, and finally to the agent. It resolves with the result, or when the stream
 * has ended.
 */
export type Next = <C extends Call>(call: C) => Promise<ResultOf<C['operation']>>;

/**
 * Middleware that wraps each call of a client or a server. It may change the call or its result, return a result
 * without calling `next`, or throw an `A2aError`.
 *
 * @example
 * import { A2aError, type Interceptor } from 'a2a-interop';
 *
 * export const onlyAliceCancels: Interceptor = (call, next) => {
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
