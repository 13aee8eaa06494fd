import { A2aError, invalidField } from '../../model/errors.js';
import { type Fields, isObject } from '../../model/json.js';
import type { ProtocolVersion, RestRoute } from '../../wire/codec.js';
import { camelCase } from '../../wire/read/object.js';
import { VERSIONS } from '../../wire/versions.js';
import type { Asked, ServedCall } from '../http/served-call.js';

interface Matcher {
  route: RestRoute;
  version: ProtocolVersion;
  pattern: RegExp;
}

function matchers(version: ProtocolVersion, prefix = ''): Matcher[] {
  return version.rest.routes.map((route) => {
    const source = (prefix + route.path).replace(/\{(\w+)\}/g, '(?<$1>[^/]+)').replace(':', '(?::|%3[Aa])');
    return { route, version, pattern: new RegExp(`^${source}/?$`) };
  });
}

const PLAIN_ROUTES = VERSIONS.flatMap((version) => matchers(version));
// A tenant's routes come last, so that a version's prefix is never taken for a tenant.
const ROUTES = [
  ...PLAIN_ROUTES,
  ...VERSIONS.flatMap((version) => (version.hasTenants ? matchers(version, '/{tenant}') : [])),
];

/** Plain segments that end in a custom verb, such as `/tasks/7:archive`. */
const CUSTOM_VERB = /^(\/[\w~-][\w.~-]*)+:\w+$/;

export function isRestPath(path: string): boolean {
  return PLAIN_ROUTES.some(({ pattern }) => pattern.test(path));
}

export class RestCall implements ServedCall {
  readonly binding = 'HTTP+JSON';
  readonly streamsErrors = false;
  readonly impliedVersion: ProtocolVersion | undefined;
  readonly #match: Matcher | undefined;

  constructor(
    private readonly method: string,
    private readonly path: string,
    private readonly query: string,
  ) {
    this.#match = ROUTES.find(({ route, pattern }) => route.methods.includes(method) && pattern.test(path));
    this.impliedVersion = this.#match?.version;
  }

  decode(body: unknown): Asked {
    if (!this.#match) return this.#decodeUnknown(body);
    const { route, version, pattern } = this.#match;
    if (body != null && !isObject(body)) throw invalidField('the body', 'must be an object');
    const params: Fields = body ?? {};
    if (this.query) {
      for (const [key, value] of new URLSearchParams(this.query)) {
        const name = camelCase(key);
        if (value !== '' && (route.query?.includes(name) || (name === 'tenant' && version.hasTenants)))
          params[name] ??= value;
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

  #decodeUnknown(params: unknown): Asked {
    const { binding, method, path } = this;
    const allowed = ROUTES.filter(({ pattern }) => pattern.test(path)).flatMap(({ route }) => route.methods);
    const isOwnVerb = /:(send|stream|cancel|subscribe)$/.test(path);
    if (CUSTOM_VERB.test(path) && !isOwnVerb) return { extension: { binding, method, path, params } };
    if (allowed.length === 0 && path !== '/')
      throw new A2aError('METHOD_NOT_FOUND', 'Route not found. The agent card is at /.well-known/agent-card.json');
    const allow = [...new Set(path === '/' ? ['POST'] : allowed)].join(', ');
    throw new A2aError(
      'METHOD_NOT_FOUND',
      `This route takes ${allow}. The agent card is at /.well-known/agent-card.json`,
      { httpStatus: 405, headers: { allow } },
    );
  }

  codec(version: ProtocolVersion) {
    return version.rest.codec;
  }

  wrap(result: unknown) {
    return result ?? {};
  }

  fail(error: A2aError, version: ProtocolVersion) {
    return version.rest.writeError(error);
  }
}

function decodeSegment(name: string, encoded: string): string {
  try {
    return decodeURIComponent(encoded);
  } catch {
    throw invalidField(name, 'is not valid percent-encoding');
  }
}
