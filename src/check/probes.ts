import type { Wire } from '../bindings/transport.js';
import { type A2aError, hasCode, isAuthError } from '../model/errors.js';
import type { HeaderMap } from '../model/headers.js';
import { isAgnoPath } from '../peers/agno.js';

/** The answer to a request that runs nothing. */
export interface Probe {
  error?: A2aError;
  headers: HeaderMap;
  /** Absent on gRPC, and if nothing answered. */
  status?: number;
  wasRedirected?: boolean;
  /** On the JSON-RPC binding, whether the response was valid JSON-RPC. */
  isJsonRpc?: boolean;
}

/**
 * What asking for a task that does not exist shows.
 * - `refused`: something answers, and does not know the method or the version.
 * - `broken`: the agent fails, or something that stands before it does.
 * - `absent`: nothing answers, or nothing that speaks the binding.
 */
export type ProbeResult = 'understood' | 'locked' | 'refused' | 'broken' | 'absent';

/** Some agents have no code for an unknown task, and say it in words. */
const NO_SUCH_TASK = /not.?found|no such|no task|unknown task|not exist|could not find/i;

export function classifyProbe({ error, status, isJsonRpc }: Probe): ProbeResult {
  if (!error) return 'understood';
  if (isAuthError(error)) return 'locked';
  if (hasCode(error, 'METHOD_NOT_FOUND', 'VERSION_NOT_SUPPORTED', 'INVALID_REQUEST')) return 'refused';
  if (hasCode(error, 'INTERNAL_ERROR', 'AGENT_ERROR'))
    return NO_SUCH_TASK.test(error.message) ? 'understood' : 'broken';
  if (
    status !== undefined &&
    (status >= 500 || status === 429) &&
    !hasCode(error, 'TASK_NOT_FOUND', 'UNSUPPORTED_OPERATION')
  )
    return 'broken';
  return isJsonRpc === false || error.httpStatus !== undefined || hasCode(error, 'INVALID_AGENT_RESPONSE')
    ? 'absent'
    : 'understood';
}

/** The agent speaks JSON-RPC, and may well take messages, but keeps no tasks. */
export function lacksGetTask({ error, isJsonRpc }: Probe): boolean {
  return isJsonRpc === true && hasCode(error, 'METHOD_NOT_FOUND');
}

/** It is Agno's address for streams, which refuses every other method. */
export function takesOnlyStreams({ binding, url }: Wire, { status }: Probe): boolean {
  return binding === 'JSONRPC' && (status === 400 || status === 422) && isAgnoPath(new URL(url).pathname);
}

/** The agent wants more than a greeting in plain text, which is no fault of its own. */
export function rejectsPlainText(error: unknown): boolean {
  return hasCode(error, 'CONTENT_TYPE_NOT_SUPPORTED', 'EXTENSION_SUPPORT_REQUIRED');
}

export function nameOfWire({ version, binding }: Wire): string {
  return `${version.id} ${binding}`;
}

/** An error's text as part of a sentence, on one line and short. */
export function errorClause(error: A2aError | undefined): string {
  const text = (error?.message ?? '')
    .replace(/^[A-Z](?=[a-z]+\b)/, (letter) => letter.toLowerCase())
    .replace(/\s+/g, ' ');
  return text.length > 200 ? `${text.slice(0, 197)}...` : text;
}
