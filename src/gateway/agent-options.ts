import type { CardSource, ConnectOptions } from '../client/index.js';
import { checkForwardedName } from './header-rules.js';

/**
 * One of several agents behind a gateway. Its `headers`, `oauth`, `tls` and `fetch` are the credentials with which the
 * gateway calls it.
 */
export interface GatewayAgent extends Omit<ConnectOptions, 'signal' | 'onWarning'> {
  /** The agent's URL, its card's URL, the path of a card file, or a card. */
  source: CardSource;
  /** Names the agent in the store. Default: its path among several agents, and otherwise its URL or file. */
  id?: string;
  /**
   * Headers to forward to the agent and back, whatever the card says and whoever checks credentials. Default: no extra
   * ones.
   */
  forwardHeaders?: readonly string[];
  /** The ids of the callers that may reach the agent. It needs `authenticate`. Default: all. */
  allow?: readonly string[];
  /** The name of a header in which to send each caller's id to the agent. It needs `authenticate`. Default: none. */
  callerHeader?: string;
  /**
   * The agent's own JSON-RPC methods and HTTP+JSON routes that callers may use when the gateway does not forward their
   * credentials, so that the agent cannot tell them apart. Default: none.
   */
  allowMethods?: readonly string[];
}

/** A `fetch` counts, since nothing shows whether it signs what it sends. */
export function holdsCredentials(agent: GatewayAgent): boolean {
  return ownHeaderNames(agent).length > 0 || agent.tls?.cert !== undefined || agent.fetch !== undefined;
}

/** The headers that the gateway itself sets for the agent, in lower case. */
export function ownHeaderNames({ headers = {}, oauth }: GatewayAgent): string[] {
  return [...Object.keys(headers).map((name) => name.toLowerCase()), ...(oauth ? ['authorization'] : [])];
}

/** Throws for a setting that would otherwise leave the agent more open than was meant. */
export function checkAgentOptions(agent: GatewayAgent, authenticates: boolean): void {
  const { headers = {}, allow, allowMethods, callerHeader } = agent;
  const [empty] = Object.entries(headers).find(([, value]) => !String(value ?? '').trim()) ?? [];
  if (empty) throw new TypeError(`The header ${empty} for the agent has no value`);
  for (const [name, list] of Object.entries({ allow, allowMethods }))
    if (list !== undefined && !Array.isArray(list)) throw new TypeError(`The option ${name} must be a list`);
  const needsCallers = allow ? 'An allow list' : callerHeader !== undefined && 'A caller header';
  if (needsCallers && !authenticates)
    throw new TypeError(`${needsCallers} needs a gateway that authenticates callers, by API keys or JWTs`);
  if (callerHeader !== undefined && ownHeaderNames(agent).includes(checkForwardedName(callerHeader)))
    throw new TypeError(`${callerHeader} cannot name the caller, since it is among the gateway's own headers`);
}
