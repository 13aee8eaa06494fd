import type { Call } from './call.js';
import type { Caller } from './caller.js';
import type { A2aError } from './errors.js';
import type { HeaderMap } from './headers.js';
import { getHeader } from './headers.js';
import type { Binding } from './operations.js';
import type { TaskState } from './task.js';
import type { CallSpan } from './tracing.js';

/** What a server knows of one call, for its logs, metrics and health. The pipeline fills it in as the call goes on. */
export interface CallRecord {
  /** The path that the agent is served under. The root is `''`. */
  readonly agent: string;
  /** `other` for one that is not known. */
  readonly version: string;
  readonly binding: Binding;
  /** Absent for a request that never became a call. */
  readonly operation: Call['operation'] | undefined;
  /** As they came, credentials included. */
  readonly headers: HeaderMap;
  readonly client: Client;
  /** Set once authentication has passed. */
  caller: Caller | undefined;
  /** Set at the end. A caller that leaves is no error. */
  error: A2aError | undefined;
  durationMs: number;
  /** On a gateway, how the agent did. Absent if the call did not reach it, or it refused a caller's mistake. */
  agentOutcome: 'answered' | 'failed' | undefined;
  /** From `X-Request-Id`, or made here. */
  readonly requestId: string;
  /** The task that the request or its answer named, which may be any text. */
  taskId: string | undefined;
  /** The last state that the caller was told of. */
  taskState: TaskState | undefined;
  /** On a gateway, the status of the agent's answer to the last request that was made for this call. */
  upstreamStatus: number | undefined;
  upstreamGrpcStatus: string | undefined;
  /** The caller left before it had an answer, or the first state of a stream's task. */
  wasAbandoned: boolean;
  /** Absent while tracing is off. */
  span: CallSpan | undefined;
}

/** What the log needs of any request: a call, one for the card, or an agent's post to a relay address. */
export interface RequestRecord extends Partial<Omit<CallRecord, 'operation'>> {
  readonly operation?: CallRecord['operation'] | 'getCard' | 'notify';
  readonly headers: HeaderMap;
  readonly client: Client;
  readonly requestId: string;
  durationMs: number;
  webhookStatus?: number;
}

/** The little of a call's record that its task keeps. The record itself would keep the whole request in memory. */
export interface CallOrigin {
  readonly requestId: string;
  readonly callerId: string | undefined;
  readonly operation: CallRecord['operation'];
  readonly traceparent: string | undefined;
  readonly span: CallSpan | undefined;
}

export function originOf(record: CallRecord | undefined): CallOrigin | undefined {
  if (!record) return undefined;
  const { requestId, caller, operation, headers, span } = record;
  return { requestId, callerId: caller?.id, operation, traceparent: getHeader(headers, 'traceparent'), span };
}

/** The other end of a request. */
export interface Client {
  /** The caller's IP address, as a trusted proxy tells it or else as the socket does. A runtime may not tell. */
  address(): string | undefined;
}

export interface CallObserver {
  callBegan?(record: CallRecord): void;
  callEnded(record: CallRecord): void;
}
