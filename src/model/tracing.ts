import type { CallRecord } from './call-record.js';
import type { TaskState } from './task.js';

// What the core knows of tracing. A platform that has OpenTelemetry supplies it.

export interface Tracer {
  /** Starts a server's span for a call, in its caller's trace. */
  startCall(record: CallRecord): CallSpan;
}

interface Span {
  readonly traceId: string;
  readonly spanId: string;
  /** Makes this the active span for `work`, and for all that it sets off. */
  run<Result>(work: () => Result): Result;
}

export interface CallSpan extends Span {
  startTurn(agent: string, taskId: string): TurnSpan;
  end(record: CallRecord): void;
}

export interface TurnSpan extends Span {
  /** `failure` says why the turn failed, in this package's own words. */
  end(state: TaskState | undefined, failure: string | undefined): void;
}
