import { isRestPath } from '../../bindings/rest/server.js';
import { SERVED_BINDINGS } from '../../bindings/serving.js';
import { A2aError } from '../../model/errors.js';
import { respondWithCard } from '../cards/response.js';
import { Endpoint } from '../endpoint.js';
import { readStatedVersion } from '../negotiation.js';
import type { AgentsByPath } from '../served-agent.js';
import type { ServerSettings } from '../settings.js';
import { publicPath } from './address.js';
import { HttpCall } from './call.js';
import type { HttpExchange } from './exchange.js';
import { isHealthPath, respondWithHealth } from './health.js';
import { isCardPath, isUnder, JWKS_PATH, pathOf, queryStringOf, RELAY_PATH } from './paths.js';
import { respondToRelayPost } from './relay.js';
import { respondSafely, respondWithJson } from './responses.js';

const HTTP_BINDINGS = Object.values(SERVED_BINDINGS).flatMap(({ http }) => http ?? []);

/** Sends each HTTP request to a card, a health check or a call on one of the agents. */
export class Router {
  /** Longest path first. */
  readonly endpoints: readonly Endpoint[];
  isClosing = false;

  constructor(
    agents: AgentsByPath,
    readonly settings: ServerSettings,
  ) {
    this.endpoints = [...agents]
      .map(([path, agent]) => new Endpoint(path, agent, settings))
      .sort((one, other) => other.path.length - one.path.length);
  }

  /** Whether one of the agents can take calls, and the server is not closing. */
  async isReady(): Promise<boolean> {
    if (this.isClosing) return false;
    const answers = await Promise.allSettled(this.endpoints.map(({ agent }) => agent.isReady?.() ?? true));
    return !this.isClosing && answers.some((answer) => answer.status === 'fulfilled' && answer.value);
  }

  /** Whether the request is A2A's at all. Inside an application, the rest are left to its other routes. */
  recognizes({ method, url, headers }: HttpExchange): boolean {
    const path = pathOf(url);
    if (path === JWKS_PATH) return this.settings.signer !== undefined;
    const stated = readStatedVersion(headers, queryStringOf(url));
    return isCardPath(path) || HTTP_BINDINGS.some((binding) => binding.recognizes(method, path, stated));
  }

  /** It never rejects: every failure is answered. */
  handle(exchange: HttpExchange): Promise<void> {
    const { settings, endpoints } = this;
    const { method } = exchange;
    const fullPath = this.#withoutPublicPath(exchange);
    const isGet = method === 'GET' || method === 'HEAD';
    const respond = (work: () => Promise<void>) => respondSafely(exchange, settings, work);

    if (isGet && isHealthPath(fullPath)) return respond(() => respondWithHealth(exchange, this, fullPath));
    const { signer } = settings;
    if (isGet && signer && fullPath === JWKS_PATH)
      return respond(async () => respondWithJson(exchange, 200, await signer.publicKeys()));

    const found = endpoints.find(({ path }) => isUnder(fullPath, path));
    // A lone agent's card is at the root too, wherever the agent is.
    const endpoint = found ?? (isCardPath(fullPath) && endpoints.length === 1 ? endpoints[0] : undefined);
    if (!endpoint) return respond(() => Promise.reject(this.#noAgent()));

    const path = found ? fullPath.slice(found.path.length) || '/' : fullPath;
    if (isGet && isCardPath(path))
      return respondSafely(exchange, settings, () => respondWithCard(exchange, endpoint, path), {
        agent: endpoint.path,
        operation: 'getCard',
      });
    if (endpoint.agent.relayWebhook && method === 'POST' && path.startsWith(RELAY_PATH))
      return respondToRelayPost(exchange, endpoint, path.slice(RELAY_PATH.length));

    const query = queryStringOf(exchange.url);
    for (const binding of HTTP_BINDINGS) {
      const inbound = binding.accept(method, path, query);
      if (inbound) return new HttpCall(exchange, inbound, endpoint, path, query).run();
    }
    return respond(() => Promise.reject(this.#noAgent()));
  }

  /** A proxy may pass the public path on or take it off. Both work. */
  #withoutPublicPath(exchange: HttpExchange): string {
    const path = pathOf(exchange.url);
    const prefix = path === '/' ? '' : publicPath(exchange, this.settings);
    return prefix && isUnder(path, prefix) && !isRestPath(path) ? path.slice(prefix.length) || '/' : path;
  }

  #noAgent(): A2aError {
    const paths = this.endpoints.map(({ path }) => path).sort();
    return new A2aError('METHOD_NOT_FOUND', `Route not found. Agents are served under ${paths.join(', ')}`);
  }
}
