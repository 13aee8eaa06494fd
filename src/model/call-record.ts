import type { Call } from './call.js';
import type { Caller } from './caller.js';
import type { A2aError } from './errors.js';
import type { HeaderMap } from './headers.js';
import type { Binding } from './operations.js';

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
