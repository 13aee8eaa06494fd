import type { HeaderMap } from '../model/headers.js';

/**
 * Amazon Bedrock AgentCore, as a host of agents. Each session has a machine of its own, so a task is found only with
 * the header of the session that made it. A request that has none starts a session, which its answer names.
 * https://docs.aws.amazon.com/bedrock-agentcore/latest/devguide/runtime-sessions.html
 */
export const SESSION_HEADER = 'x-amzn-bedrock-agentcore-runtime-session-id';

/** Adds the session that an answer names to its call's headers, so that polls and fetches for that call stay in it. */
export function joinSession(callHeaders: HeaderMap, answerHeaders: HeaderMap): void {
  const session = answerHeaders[SESSION_HEADER];
  if (session) callHeaders[SESSION_HEADER] ??= session;
}
