import { isObject, type JsonObject } from './json.js';

/**
 * The `code` of an `A2aError`. It is stable across releases, versions and bindings. docs/reference/client.md explains
 * each.
 */
export type ErrorCode =
  | 'PARSE_ERROR'
  | 'INVALID_REQUEST'
  | 'METHOD_NOT_FOUND'
  | 'INVALID_PARAMS'
  | 'INTERNAL_ERROR'
  | 'TASK_NOT_FOUND'
  | 'TASK_NOT_CANCELABLE'
  | 'PUSH_NOTIFICATION_NOT_SUPPORTED'
  | 'UNSUPPORTED_OPERATION'
  | 'CONTENT_TYPE_NOT_SUPPORTED'
  | 'INVALID_AGENT_RESPONSE'
  | 'EXTENDED_AGENT_CARD_NOT_CONFIGURED'
  | 'EXTENSION_SUPPORT_REQUIRED'
  | 'VERSION_NOT_SUPPORTED'
  | 'UNAUTHENTICATED'
  | 'PERMISSION_DENIED'
  | 'RATE_LIMITED'
  | 'TOO_LARGE'
  | 'UNAVAILABLE'
  | 'TIMEOUT'
  | 'STREAM_CUT'
  | 'INVALID_AGENT_CARD'
  | 'AGENT_ERROR';

/** Each kind of error, with its JSON-RPC code, its HTTP status in 1.0 and its gRPC status. */
export const ERROR_KINDS: Record<ErrorCode, ErrorKind> = {
  PARSE_ERROR: { rpc: -32700, http: 400, grpc: 'INVALID_ARGUMENT' },
  INVALID_REQUEST: { rpc: -32600, http: 400, grpc: 'INVALID_ARGUMENT' },
  METHOD_NOT_FOUND: { rpc: -32601, http: 404, grpc: 'UNIMPLEMENTED' },
  INVALID_PARAMS: { rpc: -32602, http: 400, grpc: 'INVALID_ARGUMENT' },
  INTERNAL_ERROR: { rpc: -32603, http: 500, grpc: 'INTERNAL' },
  TASK_NOT_FOUND: { rpc: -32001, http: 404, grpc: 'NOT_FOUND' },
  TASK_NOT_CANCELABLE: { rpc: -32002, http: 400, grpc: 'FAILED_PRECONDITION' },
  PUSH_NOTIFICATION_NOT_SUPPORTED: { rpc: -32003, http: 400, grpc: 'FAILED_PRECONDITION' },
  UNSUPPORTED_OPERATION: { rpc: -32004, http: 400, grpc: 'FAILED_PRECONDITION' },
  CONTENT_TYPE_NOT_SUPPORTED: { rpc: -32005, http: 400, grpc: 'INVALID_ARGUMENT' },
  INVALID_AGENT_RESPONSE: { rpc: -32006, http: 500, grpc: 'INTERNAL' },
  EXTENDED_AGENT_CARD_NOT_CONFIGURED: { rpc: -32007, http: 400, grpc: 'FAILED_PRECONDITION' },
  EXTENSION_SUPPORT_REQUIRED: { rpc: -32008, http: 400, grpc: 'FAILED_PRECONDITION' },
  VERSION_NOT_SUPPORTED: { rpc: -32009, http: 400, grpc: 'FAILED_PRECONDITION' },
  // A2A gives the rest no code of their own. They keep their HTTP status on every binding, JSON-RPC included.
  UNAUTHENTICATED: { rpc: -32000, http: 401, grpc: 'UNAUTHENTICATED', transport: true },
  PERMISSION_DENIED: { rpc: -32000, http: 403, grpc: 'PERMISSION_DENIED', transport: true },
  RATE_LIMITED: { rpc: -32000, http: 429, grpc: 'RESOURCE_EXHAUSTED', transport: true },
  TOO_LARGE: { rpc: -32600, http: 413, grpc: 'RESOURCE_EXHAUSTED', transport: true },
  UNAVAILABLE: { rpc: -32603, http: 503, grpc: 'UNAVAILABLE', transport: true },
  TIMEOUT: { rpc: -32603, http: 504, grpc: 'DEADLINE_EXCEEDED', transport: true },
  STREAM_CUT: { rpc: -32603, http: 502, grpc: 'UNAVAILABLE', transport: true },
  INVALID_AGENT_CARD: { rpc: -32006, http: 502, grpc: 'UNAVAILABLE', transport: true },
  /** The agent answered with a code of its own, which is in `rpcCode`. */
  AGENT_ERROR: { rpc: -32000, http: 500, grpc: 'UNKNOWN' },
};

export interface ErrorKind {
  rpc: number;
  http: number;
  grpc: string;
  transport?: true;
}

/** The options of `new A2aError()`. */
export interface A2aErrorOptions {
  /** Structured details, each with an `@type`, as 1.0 writes them. */
  details?: JsonObject[];
  /** Default: the JSON-RPC code of `code`. */
  rpcCode?: number;
  /** The HTTP status to respond with, on every binding. Default: the usual one for `code` and the binding. */
  httpStatus?: number;
  /** Headers for the response, such as `www-authenticate` and `retry-after`. */
  headers?: Record<string, string | string[]>;
  /** The task that the call had begun or continued before it failed. */
  taskId?: string;
  /** The underlying error, as in the standard `Error`. */
  cause?: unknown;
  /** @internal */
  diagnosis?: Diagnosis;
}

/** What logs and spans may say of an error. They never use its message, which may quote an agent or a caller. */
export interface Diagnosis {
  /** In this package's own words, with nothing that varies from call to call. */
  reason: string;
  /** The HTTP status that the agent answered with. */
  upstreamStatus?: number;
  /** The unexpected exception that the error stands for. */
  thrown?: { value: unknown };
}

const BRAND = Symbol.for('a2a-interop.error');

/**
 * The error of a failed call. Throw one in an interceptor to reject a call. Callers see its message, so keep secrets
 * out of it.
 *
 * @example
 * import { A2aError, RemoteA2aAgent } from 'a2a-interop/client';
 *
 * try {
 *   await new RemoteA2aAgent('https://agent.example.com').send('Hello');
 * } catch (error) {
 *   if (!(error instanceof A2aError) || error.code !== 'RATE_LIMITED') throw error;
 *   console.log(`Try again in ${error.headers?.['retry-after']} s`);
 * }
 */
export class A2aError extends Error {
  /** The same for every error. Use `code` to tell them apart. */
  override readonly name = 'A2aError';
  /** What went wrong. It is stable across releases, versions and bindings. */
  readonly code: ErrorCode;
  /** The JSON-RPC error code, such as -32001. */
  readonly rpcCode: number;
  /** Structured details, each with an `@type`, as 1.0 writes them. */
  readonly details: JsonObject[];
  /** The HTTP status, if the error has one of its own, such as 401 or 429. */
  readonly httpStatus: number | undefined;
  /** Response headers that belong to the error, such as `www-authenticate` and `retry-after`. */
  readonly headers: A2aErrorOptions['headers'];
  /** Set if the agent had already started work on a task. You can fetch that task with `getTask`. */
  readonly taskId: string | undefined;
  /** @internal */
  declare readonly diagnosis: Diagnosis | undefined;

  /** Makes an error with a code, and a message for the caller. */
  constructor(code: ErrorCode, message: string, options: A2aErrorOptions = {}) {
    super(message, options.cause === undefined ? undefined : { cause: options.cause });
    const kind = ERROR_KINDS[code];
    this.code = code;
    this.rpcCode = options.rpcCode ?? kind.rpc;
    this.details = options.details ?? [];
    this.httpStatus = options.httpStatus ?? (kind.transport && kind.http);
    this.headers = options.headers;
    this.taskId = options.taskId;
    // Not enumerable, so that it is no part of what users print or compare.
    Object.defineProperty(this, 'diagnosis', { value: options.diagnosis });
  }

  get [BRAND](): true {
    return true;
  }

  /** An agent module may import its own copy of this package, so `instanceof` goes by a brand. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return isObject(value) && BRAND in value;
  }
}

/** An error whose message quotes nobody and names no id, and so is also the reason that is logged. */
export function ownError(code: ErrorCode, message: string, options?: A2aErrorOptions): A2aError {
  return new A2aError(code, message, { ...options, diagnosis: { reason: message } });
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): boolean {
  return error instanceof A2aError && codes.includes(error.code);
}

/** What a caller may see of `error`. The text of an unexpected exception stays behind, as the cause. */
export function toA2aError(error: unknown): A2aError {
  if (error instanceof A2aError) return error;
  const diagnosis = { reason: 'An unexpected exception was thrown', thrown: { value: error } };
  return new A2aError('INTERNAL_ERROR', 'Internal error', { cause: error, diagnosis });
}

export function invalidField(field: string, problem: string): A2aError {
  const fieldViolations = [{ field, description: problem }];
  return new A2aError('INVALID_PARAMS', `${field} ${problem}`, {
    details: [{ '@type': 'type.googleapis.com/google.rpc.BadRequest', fieldViolations }],
  });
}

/** The credentials were missing, wrong or not enough. */
export function isAuthError(error: unknown): boolean {
  return hasCode(error, 'UNAUTHENTICATED', 'PERMISSION_DENIED');
}

/** It may go away if the same thing is tried again. */
export function isTransient(error: unknown): boolean {
  return hasCode(error, 'STREAM_CUT', 'UNAVAILABLE', 'TIMEOUT', 'RATE_LIMITED');
}

/** Neither another try nor other credentials would change it. */
export function isFinalAnswer(error: unknown): boolean {
  return error instanceof A2aError && !isTransient(error) && !isAuthError(error);
}

/** The error with the task's id in its message, since the work has been done and the caller may want to ask for it. */
export function errorWithTaskId(error: unknown, taskId: unknown): unknown {
  if (!(error instanceof A2aError) || typeof taskId !== 'string' || error.taskId !== undefined) return error;
  return errorWithMessage(error, `${error.message} (task ${taskId.slice(0, 200)})`, taskId);
}

export function errorWithMessage(error: A2aError, message: string, taskId = error.taskId): A2aError {
  const { code, details, rpcCode, httpStatus, headers, cause, diagnosis } = error;
  return new A2aError(code, message, { details, rpcCode, httpStatus, headers, taskId, cause, diagnosis });
}

export function taskNotFound(): A2aError {
  return new A2aError('TASK_NOT_FOUND', 'Task not found');
}

export function webhookNotFound(): A2aError {
  return new A2aError('TASK_NOT_FOUND', 'The task has no push notification config with that id');
}

export function nothingToSubscribeTo(): A2aError {
  return new A2aError('UNSUPPORTED_OPERATION', 'The task has finished, so there is nothing to subscribe to');
}

/** Why a call's signal aborts when nobody is left to answer. */
export const CALLER_LEFT = new A2aError('UNAVAILABLE', 'The caller left');
