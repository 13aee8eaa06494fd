import { settlesWithin } from '../../model/async.js';
import { CARD_PATH } from '../../model/card.js';
import { A2aError, isAuthError } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import type { CallHead } from '../../pipeline/compose.js';
import { clientAddressOf } from '../client-address.js';
import type { Endpoint } from '../endpoint.js';
import { publicUrlOf } from '../http/address.js';
import type { HttpExchange } from '../http/exchange.js';
import { queryStringOf } from '../http/paths.js';
import type { ServedCard } from '../served-agent.js';

const LIST_WAIT_MS = 1000;

export interface ListedAgent {
  /** Under the server's root. */
  path: string;
  url: string;
  cardUrl: string;
  /** Both are absent while its card cannot be read. */
  name?: string;
  description?: string;
}

/** The agents that the visitor may know of: those whose cards are public, and whose allow lists do not leave it out. */
export async function listAgents(exchange: HttpExchange, endpoints: readonly Endpoint[]): Promise<ListedAgent[]> {
  const callerIdAt = visitorOf(exchange);
  const listed = await Promise.all(
    endpoints.map(async (endpoint): Promise<ListedAgent[]> => {
      const { path, agent, settings } = endpoint;
      if (agent.allow) {
        const id = await callerIdAt(endpoint);
        if (id === undefined || !agent.allow.includes(id)) return [];
      }
      const url = publicUrlOf(exchange, path, settings);
      const address = { path: path || '/', url, cardUrl: cardUrlOf(url) };
      try {
        // Without the visitor's credentials: a token that is meant for one agent must not go to all.
        const { name, description } = (await cardWithin(endpoint, {}, LIST_WAIT_MS)).card;
        return [{ name, description, ...address }];
      } catch (error) {
        return isAuthError(error) || agent.hasPrivateCard?.() ? [] : [address];
      }
    }),
  );
  return listed.flat().sort((one, other) => (one.path < other.path ? -1 : 1));
}

export function cardUrlOf(agentUrl: string): string {
  return agentUrl.replace(/\/+$/, '') + CARD_PATH;
}

export async function cardWithin({ agent }: Endpoint, headers: HeaderMap, ms: number): Promise<ServedCard> {
  const reading = agent.card(headers);
  if (await settlesWithin(reading, ms)) return reading;
  throw new A2aError('UNAVAILABLE', 'The agent is slow to give its card');
}

/** Says who the visitor is to an agent. Agents that authenticate alike ask only once. */
function visitorOf(exchange: HttpExchange): (endpoint: Endpoint) => Promise<string | undefined> {
  const { headers, signal, url } = exchange;
  const ids = new Map<unknown, Promise<string | undefined>>();
  async function identify({ authentication, settings }: Endpoint): Promise<string | undefined> {
    const client = { address: () => clientAddressOf(headers, exchange.remoteAddress, settings.trustProxy) };
    let id: string | undefined;
    await authentication?.<CallHead>(
      { operation: undefined, binding: 'HTTP+JSON', headers, query: queryStringOf(url), signal, client },
      async ({ caller }) => (id = caller?.id),
    ).catch(() => {});
    return id;
  }
  return (endpoint) => {
    const id = ids.get(endpoint.agent.authenticate) ?? identify(endpoint);
    ids.set(endpoint.agent.authenticate, id);
    return id;
  };
}
