import type { ErrorCode } from '../model/errors.js';
import { CALLER_LEFT, toA2aError } from '../model/errors.js';
import { getHeader } from '../model/headers.js';
import type { Binding, Operation } from '../model/operations.js';
import type { CallHead, HeadInterceptor } from './compose.js';

/** Every label has a fixed set of values, so no caller can make the metrics grow. */
export interface CallLabels {
  agent: string;
  /** `other` for one that is not known. */
  version: string;
  binding: Binding;
  /** Absent for an agent's own method, and for a request that never became a call. */
  operation: Operation | undefined;
}

export interface CallRecorder {
  /** A call counts towards its version's use from here, even if it is then refused. */
  callBegan(labels: CallLabels, userAgent: string | undefined): void;
  callEnded(labels: CallLabels, seconds: number, error: ErrorCode | undefined): void;
}

export function labelsOfCall(agent: string, { version = 'other', binding, operation }: CallHead): CallLabels {
  return { agent, version, binding, operation: operation === 'extensionMethod' ? undefined : operation };
}

/** The code under which a failure is counted and logged. A caller that leaves is no failure. */
export function errorCodeOf(error: unknown): ErrorCode | undefined {
  return error === CALLER_LEFT ? undefined : toA2aError(error).code;
}

/** Counts and times the calls to the agent that is served under `agentPath`. */
export function callMetrics(recorder: CallRecorder, agentPath: string): HeadInterceptor {
  return (call, next) => {
    const labels = labelsOfCall(agentPath, call);
    const began = performance.now();
    const end = (error?: ErrorCode) => recorder.callEnded(labels, (performance.now() - began) / 1000, error);
    recorder.callBegan(labels, getHeader(call.headers, 'user-agent'));
    return next(call).then(
      (result) => {
        end();
        return result;
      },
      (error) => {
        end(errorCodeOf(error));
        throw error;
      },
    );
  };
}
