import { VERSION_HEADER } from '../bindings/headers.js';
import { JsonRpcCall } from '../bindings/jsonrpc/server.js';
import { isRestPath, RestCall } from '../bindings/rest/server.js';
import { CARD_PATH, EARLIER_CARD_PATH } from '../model/card.js';
import { A2aError } from '../model/errors.js';
import { stringifyJson } from '../wire/json.js';
import { checkHost, publicPath, publicUrlOf } from './address.js';
import { explainFailure } from './call-report.js';
import { advertise, respondWithCard, withoutMutualTls } from './cards.js';
import { Endpoint } from './endpoint.js';
import type { Exchange } from './exchange.js';
import { HttpCall, toJson } from './http-call.js';
import { nearestVersion, statedVersion } from './negotiation.js';
import type { ServedAgent, ServerSettings } from './served-agent.js';

/** Agents by the path that each is served under. The root is `''`. */
export type AgentPaths = ReadonlyMap<string, ServedAgent>;

export const RELAY_PATH = '/relay/';
const KEYS_PATH = '/.well-known/jwks.json';

/** Sends each HTTP request to a card, a health check or a call on one of the agents. */
export class Router {
  /** Longest path first. */
  readonly endpoints: [path: string, endpoint: Endpoint][];

  constructor(
    agents: AgentPaths,
    readonly settings: ServerSettings,
  ) {
    this.endpoints = [...agents].map(([path, agent]): [string, Endpoint] => [
      path,
      new Endpoint(path, agent, settings),
    ]);
    this.endpoints.sort(([one], [other]) => other.length - one.length);
  }

  /** Whether the request is A2A's at all. Inside an application, the rest are left to its other routes. */
  recognizes({ method, url }: Exchange): boolean {
    const path = pathOf(url);
    if (path === KEYS_PATH) return this.settings.signer !== undefined;
    return (
      isCardPath(path) ||
      (method === 'POST' && path === '/') ||
      new RestCall(method, path, '').impliedVersion !== undefined
    );
  }

  /** It never rejects: every failure is answered. */
  handle(exchange: Exchange): Promise<void> {
    const { method, url } = exchange;
    const mark = url.indexOf('?');
    const query = mark === -1 ? '' : url.slice(mark + 1);
    const fullPath = this.#withoutPublicPath(pathOf(url), exchange);
    const isGet = method === 'GET' || method === 'HEAD';
    if (isGet && (fullPath === '/healthz' || fullPath === '/readyz'))
      return this.#guarded(exchange, query, () => this.#health(exchange, fullPath));

    const { signer } = this.settings;
    if (isGet && signer && fullPath === KEYS_PATH)
      return this.#guarded(exchange, query, async () => respondWithJson(exchange, 200, await signer.publicKeys()));

    const found = this.endpoints.find(([agentPath]) => isUnder(fullPath, agentPath));
    const isRootCard = isCardPath(fullPath) && this.endpoints.length === 1;
    const [agentPath, endpoint] = found ?? (isRootCard ? this.endpoints[0] : undefined) ?? [];
    if (agentPath === undefined || !endpoint)
      return this.#guarded(exchange, query, () => Promise.reject(this.#noAgent()));

    const path = found ? fullPath.slice(agentPath.length) || '/' : fullPath;
    if (isGet && isCardPath(path))
      return this.#guarded(exchange, query, () => this.#card(exchange, query, endpoint.agent, agentPath, path));
    const { relayWebhook } = endpoint.agent;
    if (relayWebhook && method === 'POST' && path.startsWith(RELAY_PATH)) {
      const readJson = async () =>
        toJson(await exchange.readBody(this.settings.limits.maxBodyBytes), exchange.headers, this.settings.limits);
      return this.#guarded(exchange, query, async () =>
        respondWithJson(exchange, await relayWebhook(path.slice(RELAY_PATH.length), exchange.headers, readJson), {}),
      );
    }
    const served = method === 'POST' && path === '/' ? new JsonRpcCall() : new RestCall(method, path, query);
    return new HttpCall(exchange, served, endpoint, query).run();
  }

  /** A proxy may pass the public path on or take it off. Both work. */
  #withoutPublicPath(path: string, exchange: Exchange): string {
    const prefix = path === '/' ? '' : publicPath(exchange.headers, this.settings);
    return prefix && isUnder(path, prefix) && !isRestPath(path) ? path.slice(prefix.length) || '/' : path;
  }

  async #card(exchange: Exchange, query: string, agent: ServedAgent, agentPath: string, path: string): Promise<void> {
    const { settings } = this;
    const url = publicUrlOf(exchange, agentPath, settings);
    const source = await agent.card(exchange.headers);
    // A client that looks at the earlier path fails on a scheme that it does not know.
    const card = advertise(path === CARD_PATH ? source.card : withoutMutualTls(source.card), url, agentPath, settings);
    await respondWithCard(exchange, { ...source, card }, statedVersion(exchange.headers, query), settings);
  }

  /** `/healthz` says that this process is up. `/readyz` says that one of its agents is, too. */
  async #health(exchange: Exchange, path: string): Promise<void> {
    const agents =
      path === '/readyz' ? await Promise.all(this.endpoints.map(([, { agent }]) => agent.isReady?.() ?? true)) : [true];
    const isUp = agents.includes(true);
    respondWithJson(exchange, isUp ? 200 : 503, { status: isUp ? 'ok' : 'agent unavailable' });
  }

  #noAgent(): A2aError {
    return new A2aError(
      'METHOD_NOT_FOUND',
      `Route not found. Agents are served under ${this.endpoints
        .map(([path]) => path)
        .sort()
        .join(', ')}`,
    );
  }

  async #guarded(exchange: Exchange, query: string, respond: () => Promise<void>): Promise<void> {
    try {
      checkHost(exchange.headers, this.settings);
      await respond();
    } catch (failure) {
      const error = explainFailure(failure, exchange.signal, this.settings, {});
      const version = nearestVersion(statedVersion(exchange.headers, query), undefined);
      const { status, body } = version.rest.writeError(error);
      const headers = {
        'content-type': 'application/json',
        [VERSION_HEADER]: version.id,
        vary: 'A2A-Version',
        'cache-control': 'no-store',
      };
      exchange.respond(status, { ...headers, ...error.headers }, stringifyJson(body));
    }
  }
}

function respondWithJson(exchange: Exchange, status: number, json: unknown): void {
  exchange.respond(status, { 'content-type': 'application/json', 'cache-control': 'no-store' }, stringifyJson(json));
}

function isUnder(path: string, prefix: string): boolean {
  return prefix === '' || (path.startsWith(prefix) && (path.length === prefix.length || path[prefix.length] === '/'));
}

function isCardPath(path: string): boolean {
  return path === CARD_PATH || path === EARLIER_CARD_PATH;
}

/** A client that adds a route to a URL that ends in a slash asks for `//route`. */
function pathOf(url: string): string {
  const mark = url.indexOf('?');
  return url.slice(url.startsWith('//') ? 1 : 0, mark === -1 ? undefined : mark);
}
