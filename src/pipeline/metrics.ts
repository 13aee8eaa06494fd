import type { ErrorCode } from '../model/errors.js';
import { CALLER_LEFT, toA2aError } from '../model/errors.js';
import type { Binding, Operation } from '../model/operations.js';
import type { CallHead } from './compose.js';

/** Every label has a fixed set of values, so no caller can make the metrics grow. */
export interface CallLabels {
  agent: string;
  /** `other` for one that is not known. */
  version: string;
  binding: Binding;
  /** Absent for an agent's own method, and for a request that never became a call. */
  operation: Operation | undefined;
}

export function labelsOfCall(
  agent: string,
  { version = 'other', binding, operation }: Pick<CallHead, 'version' | 'binding' | 'operation'>,
): CallLabels {
  return { agent, version, binding, operation: operation === 'extensionMethod' ? undefined : operation };
}

/** The code under which a failure is counted and logged. A caller that leaves is no failure. */
export function errorCodeOf(error: unknown): ErrorCode | undefined {
  return error === CALLER_LEFT ? undefined : toA2aError(error).code;
}
