import { A2aError, invalidField } from '../../model/errors.js';
import { camelCase } from '../../model/fields.js';
import { type Fields, isObject } from '../../model/json.js';
import { isTenantRoute } from '../../wire/routes.js';
import { servingOf } from '../../wire/serving.js';
import type { ProtocolVersion, RestRoute } from '../../wire/version.js';
import { VERSIONS } from '../../wire/versions.js';
import type { DecodedRequest, InboundRequest } from '../http/inbound.js';

interface Matcher {
  route: RestRoute;
  version: ProtocolVersion;
  pattern: RegExp;
}

const MATCHERS: Matcher[] = VERSIONS.flatMap((version) =>
  version.rest.routes.map((route) => {
    const source = route.path.replace(/\{(\w+)\}/g, '(?<$1>[^/]+)').replace(':', '(?::|%3[Aa])');
    return { route, version, pattern: new RegExp(`^${source}/?$`) };
  }),
);
const PLAIN_ROUTES = MATCHERS.filter(({ route }) => !isTenantRoute(route));
// A tenant's routes come last, so that a version's prefix is never taken for a tenant.
const ROUTES = [...PLAIN_ROUTES, ...MATCHERS.filter(({ route }) => isTenantRoute(route))];

/** Plain segments that end in a custom verb, such as `/tasks/7:archive`. */
const CUSTOM_VERB = /^(\/[\w~-][\w.~-]*)+:\w+$/;

export function isRestPath(path: string): boolean {
  return PLAIN_ROUTES.some(({ pattern }) => pattern.test(path));
}

/**
 * Whether a request inside an application is A2A's. Any first segment could be a tenant, as `api` in `/api/tasks`,
 * so such a route also needs a stated version or one of A2A's verbs.
 */
export function isRestRequest(method: string, path: string, statedVersion: string | undefined): boolean {
  const { route } = findMatcher(method, path) ?? {};
  return route !== undefined && (!isTenantRoute(route) || statedVersion !== undefined || route.path.includes(':'));
}

function findMatcher(method: string, path: string): Matcher | undefined {
  return ROUTES.find(({ route, pattern }) => route.methods.includes(method) && pattern.test(path));
}

export class RestRequest implements InboundRequest {
  readonly binding = 'HTTP+JSON';
  readonly streamsErrors = false;
  readonly impliedVersion: ProtocolVersion | undefined;
  readonly #match: Matcher | undefined;

  constructor(
    private readonly method: string,
    private readonly path: string,
    private readonly query: string,
    private readonly cardPath: () => string,
  ) {
    this.#match = findMatcher(method, path);
    this.impliedVersion = this.#match?.version;
  }

  decode(body: unknown): DecodedRequest {
    if (!this.#match) return this.#decodeUnknown(body);
    const { route, version, pattern } = this.#match;
    if (body != null && !isObject(body)) throw invalidField('the body', 'must be an object');
    const params: Fields = body ?? {};
    if (this.query) {
      for (const [key, value] of new URLSearchParams(this.query)) {
        const name = camelCase(key);
        if (value !== '' && route.query?.includes(name)) params[name] ??= value;
      }
    }
    for (const [name, encoded] of Object.entries(pattern.exec(this.path)?.groups ?? {})) {
      const value = decodeSegment(name, encoded);
      if (params[name] && params[name] !== value && params[name] !== `tasks/${value}`)
        throw invalidField(name, 'contradicts the path');
      params[name] = value;
    }
    return { operation: route.operation, params, impliedVersion: version };
  }

  #decodeUnknown(params: unknown): DecodedRequest {
    const { method, path } = this;
    const allowed = ROUTES.filter(({ pattern }) => pattern.test(path)).flatMap(({ route }) => route.methods);
    const isOwnVerb = /:(send|stream|cancel|subscribe)$/.test(path);
    if (CUSTOM_VERB.test(path) && !isOwnVerb)
      return { operation: 'extensionMethod', request: { method, path, params } };
    if (allowed.length === 0 && path !== '/')
      throw new A2aError('METHOD_NOT_FOUND', `Route not found. The agent card is at ${this.cardPath()}`);
    const allow = [...new Set(path === '/' ? ['POST'] : allowed)].join(', ');
    throw new A2aError('METHOD_NOT_FOUND', `This route takes ${allow}. The agent card is at ${this.cardPath()}`, {
      httpStatus: 405,
      headers: { allow },
    });
  }

  wrap(result: unknown) {
    return result ?? {};
  }

  fail(error: A2aError, version: ProtocolVersion) {
    return servingOf(version).writeRestError(error);
  }
}

function decodeSegment(name: string, encoded: string): string {
  try {
    return decodeURIComponent(encoded);
  } catch {
    throw invalidField(name, 'is not valid percent-encoding');
  }
}
