import { isRestPath } from '../../bindings/rest/server.js';
import { SERVED_BINDINGS } from '../../bindings/serving.js';
import type { RequestRecord } from '../../model/call-record.js';
import { CARD_PATH } from '../../model/card.js';
import { A2aError } from '../../model/errors.js';
import { getHeader, VERSION_HEADER } from '../../model/headers.js';
import { respondWithCard } from '../cards/response.js';
import { Endpoint } from '../endpoint.js';
import { readStatedVersion } from '../negotiation.js';
import type { AgentsByPath, ServedAgent } from '../served-agent.js';
import type { ServerSettings } from '../settings.js';
import { publicPath } from './address.js';
import { HttpCall } from './call.js';
import { preflightMethodOf } from './cors.js';
import type { HttpExchange } from './exchange.js';
import { isHealthPath, respondWithHealth } from './health.js';
import { isCardPath, isUnder, JWKS_PATH, pathOf, queryStringOf, RELAY_PATH } from './paths.js';
import { respondToRelayPost } from './relay.js';
import { respondSafely, respondWithJson, wantsPage } from './responses.js';

const HTTP_BINDINGS = Object.values(SERVED_BINDINGS).flatMap(({ http }) => http ?? []);

/** Sends each HTTP request to a card, a page, a health check or a call on one of the agents. */
export class Router {
  /** Longest path first. */
  endpoints!: readonly Endpoint[];
  settings!: ServerSettings;
  isClosing = false;

  constructor(agents: AgentsByPath, settings: ServerSettings) {
    this.configure(agents, settings);
  }

  /** Takes effect for the next request. A call in flight keeps the endpoint that it began with. */
  configure(agents: AgentsByPath, settings: ServerSettings): void {
    this.endpoints = [...agents]
      .map(([path, agent]) => new Endpoint(path, agent, settings, realmOf(agent, agents)))
      .sort((one, other) => other.path.length - one.path.length);
    this.settings = settings;
    if (settings.cors?.allowsAny && this.endpoints.some(({ agent }) => !agent.authenticate))
      settings.log.warn(
        {},
        'the CORS origin * lets any web page call an agent whose callers this server does not check',
      );
  }

  /** Whether one of the agents can take calls, and the server is not closing. */
  async isReady(): Promise<boolean> {
    if (this.isClosing) return false;
    const { health } = this.settings;
    const answers = this.endpoints.map(async (endpoint) => {
      const isUp = health ? (await health.report(endpoint)).isUp : await (endpoint.agent.isReady?.() ?? true);
      return isUp || Promise.reject();
    });
    // The first agent that is up settles it, so one that hangs delays nothing.
    return (await Promise.any(answers).catch(() => false)) && !this.isClosing;
  }

  /** Whether the request is A2A's at all. Inside an application, the rest are left to its other routes. */
  recognizes(exchange: HttpExchange): boolean {
    const { url, headers } = exchange;
    // The preflight of a page that is not allowed here is left to the application's own CORS.
    const preflighted = this.settings.cors?.allowedOrigin(exchange) ? preflightMethodOf(exchange) : undefined;
    const method = preflighted ?? exchange.method;
    const path = pathOf(url);
    if (path === JWKS_PATH) return this.settings.signer !== undefined;
    const willState = preflighted && getHeader(headers, 'access-control-request-headers')?.includes(VERSION_HEADER);
    const stated = willState ? '' : readStatedVersion(headers, queryStringOf(url));
    return isCardPath(path) || HTTP_BINDINGS.some((binding) => binding.recognizes(method, path, stated));
  }

  /** It never rejects: every failure is answered. */
  handle(exchange: HttpExchange): Promise<void> {
    const { settings, endpoints } = this;
    const { cors } = settings;
    cors?.applyTo(exchange);
    const { method } = exchange;
    const fullPath = this.#withoutPublicPath(exchange);
    const isGet = method === 'GET' || method === 'HEAD';
    const respond = (work: (record: RequestRecord) => Promise<void>) => respondSafely(exchange, settings, work);

    if (cors && preflightMethodOf(exchange)) return respond(() => cors.answerPreflight(exchange));
    if (isGet && isHealthPath(fullPath)) return respond(() => respondWithHealth(exchange, this, fullPath));
    const { signer } = settings;
    if (isGet && signer && fullPath === JWKS_PATH)
      return respond(async () => respondWithJson(exchange, 200, await signer.publicKeys()));

    const found = endpoints.find(({ path }) => isUnder(fullPath, path));
    if (isGet && this.#isLanding(exchange, fullPath, found))
      return respond(async (record) =>
        (await import('../pages/landing.js')).respondWithLanding(exchange, this, record, found),
      );
    // A lone agent's card is at the root too, wherever the agent is, unless only some may know of it.
    const isLoneCard = !found && isCardPath(fullPath) && endpoints.length === 1 && !endpoints[0]?.agent.allow;
    const endpoint = isLoneCard ? endpoints[0] : found;
    if (!endpoint) return respond(() => Promise.reject(noAgent(exchange, settings)));

    const path = found ? fullPath.slice(found.path.length) || '/' : fullPath;
    if (isGet && isCardPath(path))
      return respondSafely(exchange, settings, () => respondWithCard(exchange, endpoint, path), {
        agent: endpoint.path,
        operation: 'getCard',
      });
    if (endpoint.agent.relayWebhook && method === 'POST' && path.startsWith(RELAY_PATH))
      return respondToRelayPost(exchange, endpoint, path.slice(RELAY_PATH.length));

    const query = queryStringOf(exchange.url);
    const cardPath = () => rootPathOf(exchange, settings) + endpoint.path + CARD_PATH;
    for (const binding of HTTP_BINDINGS) {
      const inbound = binding.accept(method, path, query, cardPath);
      if (inbound) return new HttpCall(exchange, inbound, endpoint, path, query).run();
    }
    return respond(() => Promise.reject(noAgent(exchange, settings)));
  }

  /** Whether a GET is anyone's for a fleet's root, or a browser's for an agent's own URL. */
  #isLanding(exchange: HttpExchange, path: string, found: Endpoint | undefined): boolean {
    if (path === '/' && (!found || this.endpoints.length > 1)) return true;
    return found !== undefined && (path === found.path || path === `${found.path}/`) && wantsPage(exchange);
  }

  /** A proxy may pass the public path on or take it off. Both work. */
  #withoutPublicPath(exchange: HttpExchange): string {
    const path = pathOf(exchange.url);
    const prefix = path === '/' ? '' : publicPath(exchange, this.settings);
    return prefix && isUnder(path, prefix) && !isRestPath(path) ? path.slice(prefix.length) || '/' : path;
  }
}

function rootPathOf(exchange: HttpExchange, settings: ServerSettings): string {
  return publicPath(exchange, settings) + (settings.publicUrl ? '' : exchange.mountPath);
}

/** It names no agent, since the visitor may not know of them all. */
function noAgent(exchange: HttpExchange, settings: ServerSettings): A2aError {
  const advice = `Each agent here has a URL of its own, and GET ${rootPathOf(exchange, settings)}/ lists them`;
  return new A2aError('METHOD_NOT_FOUND', `Route not found. ${advice}`);
}

/** Where agents authenticate in different ways, each way is named by the first path that has it. */
function realmOf({ authenticate }: ServedAgent, agents: AgentsByPath): string {
  const guarded = [...agents].filter(([, agent]) => agent.authenticate);
  const alike = guarded.filter(([, agent]) => agent.authenticate === authenticate).map(([path]) => path);
  return alike.length === guarded.length ? '' : `${alike.sort()[0]}/`;
}
