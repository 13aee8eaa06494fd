import { A2aError, ownError } from '../../model/errors.js';

const REASONS: Record<string, string> = {
  ECONNREFUSED: 'the connection was refused',
  ENOTFOUND: 'its host name was not found',
  EAI_AGAIN: 'its host name could not be looked up',
  UND_ERR_CONNECT_TIMEOUT: 'connecting timed out',
  // All that a browser tells, whether the agent is down or refuses the page's origin.
  TypeError: 'the request failed',
};

const CLOSED_CODES: unknown[] = ['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE'];

/** What a failure of the network means for a call. The message names no address, since a gateway shows it to callers. */
export function networkError(cause: Error & { code?: unknown }, isStream: boolean, timeoutMs: number): A2aError {
  if (cause instanceof A2aError) return cause;
  const code = typeof cause.code === 'string' ? cause.code : cause.name;
  if (code === 'UND_ERR_INVALID_ARG') return unsendableRequest(cause);
  if (code === 'UND_ERR_HEADERS_TIMEOUT' || code === 'UND_ERR_BODY_TIMEOUT') return answerTimedOut(timeoutMs, cause);
  if (isStream) return streamCut(cause);
  if (CLOSED_CODES.includes(code)) {
    return ownError('UNAVAILABLE', 'The agent closed the connection before it answered; the request may have run', {
      cause,
    });
  }
  return new A2aError('UNAVAILABLE', `The agent cannot be reached: ${REASONS[code] ?? code}`, { cause });
}

/** Whether `error` may come of a closed connection. In browsers, Deno and Workers, a failed `fetch` has no code to tell by. */
export function wasClosed(error: unknown): boolean {
  if (!(error instanceof A2aError && error.code === 'UNAVAILABLE' && error.cause)) return false;
  const { code } = error.cause as { code?: unknown };
  return typeof code !== 'string' || CLOSED_CODES.includes(code);
}

export function unsendableRequest(cause: Error): A2aError {
  return new A2aError('INVALID_REQUEST', `The request cannot be sent: ${cause.message}`, { cause });
}

export function answerTimedOut(timeoutMs: number, cause?: unknown): A2aError {
  return ownError('TIMEOUT', `The agent did not answer within ${timeoutMs / 1000} s`, { cause });
}

export function streamCut(cause?: unknown): A2aError {
  return ownError('STREAM_CUT', "The agent's stream was cut before its end", { cause });
}

export function answerTooLarge(maxBytes: number): A2aError {
  return ownError('INVALID_AGENT_RESPONSE', `The agent's answer is past the limit of ${maxBytes} bytes`);
}
