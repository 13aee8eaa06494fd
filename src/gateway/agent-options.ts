import type { CardSource, ConnectOptions } from '../client/index.js';
import { checkForwardedName } from './header-rules.js';

/** An agent to stand before. Its `headers`, `oauth`, client certificate and `fetch` are the gateway's own credentials for it. */
export interface GatewayAgent extends Omit<ConnectOptions, 'signal' | 'onWarning'> {
  source: CardSource;
  /** Names the agent in the store. Default: its path among several agents, and otherwise its URL or file. */
  id?: string;
  /** Headers that pass both ways, whatever the card says and whoever checks credentials. */
  forwardHeaders?: readonly string[];
  /** The ids of the callers that may reach it. Default: all. */
  allow?: readonly string[];
  /** A header in which it is told each caller's id. */
  callerHeader?: string;
  /** Its own JSON-RPC methods and HTTP+JSON routes that may be called where it sees one caller. Default: none. */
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
