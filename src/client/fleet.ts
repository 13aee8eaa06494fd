import { A2aError } from '../model/errors.js';
import { isObject } from '../model/json.js';

const NAMED_IN_MESSAGE = 10;

/** The error for a URL that has a list of agents in place of a card, if `json` is such a list. */
export function fleetError(json: unknown, root: URL): A2aError | undefined {
  if (!isObject(json) || !Array.isArray(json.agents)) return undefined;
  // By path, so that a list cannot lead the user's credentials to another origin.
  const agentUrls = json.agents.flatMap((agent) =>
    isObject(agent) && typeof agent.path === 'string' && agent.path.startsWith('/')
      ? [new URL(root.origin + root.pathname.replace(/\/+$/, '') + agent.path).href + root.search]
      : [],
  );
  if (agentUrls.length < json.agents.length) return undefined;
  // The query may hold a key.
  const named = agentUrls.slice(0, NAMED_IN_MESSAGE).map((url) => url.split('?')[0]);
  const rest = agentUrls.length - named.length;
  const advice =
    named.length > 0
      ? `Use one of: ${named.join(', ')}${rest > 0 ? ` and ${rest} more` : ''}`
      : "It shows none to this caller: pass credentials, or use an agent's own URL";
  const error = new A2aError('INVALID_AGENT_CARD', `This URL lists a server's agents, and is not an agent. ${advice}`);
  return Object.defineProperty(error, 'agentUrls', { value: agentUrls });
}

/** The agents that were listed, if `error` is from `fleetError`. */
export function agentUrlsOf(error: A2aError): string[] {
  return (error as { agentUrls?: string[] }).agentUrls ?? [];
}
