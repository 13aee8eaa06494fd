import { isBusy } from '../../model/budget.js';
import type { A2aError } from '../../model/errors.js';
import { ERROR_KINDS, hasCode } from '../../model/errors.js';
import { causeCodeOf, reasonOf } from '../../pipeline/logging/reasons.js';

/** The failures that come before any request is sent, by the code of their cause. */
const UNREACHABLE = new Map([
  ['ECONNREFUSED', 'The connection was refused'],
  ['ENOTFOUND', "The agent's host name was not found"],
  ['EAI_AGAIN', "The agent's host name could not be looked up"],
  ['EHOSTUNREACH', "The agent's host cannot be reached"],
  ['UND_ERR_CONNECT_TIMEOUT', 'Connecting timed out'],
]);

/** Messages of our own that say more than their code. They have no room for anyone's content. */
const OWN_MESSAGE =
  /^(The agent (answered HTTP \d{3}( when asked for its card)?|refuses the gateway's credentials|closed the connection before it answered|did not answer within [\d.]{1,8} s)|The task store is unavailable|The server is (busy|shutting down))/;

/** What went wrong, in our own words. An agent's text may quote a user's message, so it is never used. */
export function reasonFor(error: A2aError): string {
  const cause = causeCodeOf(error);
  const words = UNREACHABLE.get(cause ?? '') ?? OWN_MESSAGE.exec(error.message)?.[0] ?? reasonOf(error);
  const isOwnNumber = error.code === 'AGENT_ERROR' || error.rpcCode !== ERROR_KINDS[error.code].rpc;
  const detail = cause ?? (isOwnNumber && `JSON-RPC ${error.rpcCode}`);
  return detail ? `${words} (${detail})` : words;
}

export function isUnreachable(error: A2aError): boolean {
  return UNREACHABLE.has(causeCodeOf(error) ?? '');
}

/** The call was in order, and the agent or the server could not answer it. Being busy is no fault. */
export function isFault(error: A2aError): boolean {
  return ERROR_KINDS[error.code].http >= 500 && !(hasCode(error, 'UNAVAILABLE') && isBusy(error));
}
