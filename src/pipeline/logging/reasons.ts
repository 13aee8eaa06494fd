import type { A2aError, ErrorCode } from '../../model/errors.js';
import { isAuthError } from '../../model/errors.js';

const CALLERS_MISTAKES = {
  PARSE_ERROR: 'The request is not valid JSON or protobuf',
  INVALID_REQUEST: 'The request is not a valid call',
  METHOD_NOT_FOUND: 'There is no such method or route',
  INVALID_PARAMS: "The request's parameters are not valid",
  TASK_NOT_FOUND: 'The task, or its webhook, was not found',
  TASK_NOT_CANCELABLE: 'The task cannot be cancelled',
  PUSH_NOTIFICATION_NOT_SUPPORTED: 'Push notifications are not supported',
  UNSUPPORTED_OPERATION: 'The agent, or the state of the task, does not allow the operation',
  CONTENT_TYPE_NOT_SUPPORTED: 'A content type is not supported',
  EXTENDED_AGENT_CARD_NOT_CONFIGURED: 'There is no extended card',
  EXTENSION_SUPPORT_REQUIRED: 'The caller lacks a required extension',
  VERSION_NOT_SUPPORTED: 'The protocol version is not supported',
  TOO_LARGE: 'The request is past a limit on its size',
};

const REASONS: Record<ErrorCode, string> = {
  ...CALLERS_MISTAKES,
  UNAUTHENTICATED: 'The credentials were refused',
  PERMISSION_DENIED: 'The caller is not allowed to do this',
  RATE_LIMITED: 'The caller is past a rate limit',
  INTERNAL_ERROR: 'An internal error occurred',
  INVALID_AGENT_RESPONSE: "The agent's answer is not valid A2A",
  UNAVAILABLE: 'The agent cannot be reached',
  TIMEOUT: 'The agent did not answer in time',
  STREAM_CUT: "The agent's stream ended before its task did",
  INVALID_AGENT_CARD: "The agent's card cannot be used",
  AGENT_ERROR: 'The agent answered with an error code of its own',
};

/** Why a call failed, in words that hold no content. An error's message may quote an agent, a caller or a hook. */
export function reasonOf({ code, diagnosis }: A2aError): string {
  return diagnosis?.reason ?? REASONS[code];
}

/** Whether the error says nothing about the health of the server or its agent. */
export function isCallersMistake({ code }: A2aError): boolean {
  return code in CALLERS_MISTAKES;
}

export function isRefusedCaller(error: A2aError): boolean {
  return isAuthError(error) || error.code === 'RATE_LIMITED';
}

/** The system's or driver's code behind a failure, such as ECONNREFUSED, SQLITE_FULL or PostgreSQL's 53100. */
export function causeCodeOf(failure: unknown): string | undefined {
  let cause = failure as { code?: unknown; cause?: unknown } | undefined;
  for (let depth = 0; cause && depth < 4; depth++, cause = cause.cause as typeof cause) {
    const { code } = cause;
    if (!('rpcCode' in Object(cause)) && typeof code === 'string' && /^[A-Z\d][A-Z\d_]{2,63}$/.test(code)) return code;
  }
  return undefined;
}
