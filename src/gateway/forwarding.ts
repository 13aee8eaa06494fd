import type { CallContext } from '../model/call.js';
import type { AgentCard } from '../model/card.js';
import type { HeaderMap } from '../model/headers.js';
import { getHeader, splitList } from '../model/headers.js';
import { REQUEST_ID_HEADER } from '../model/request-id.js';
import { SESSION_HEADER } from '../peers/agentcore.js';
import { headersNamedIn } from './card-headers.js';
import { isNeverForwarded } from './header-rules.js';

const TRACE_HEADERS = [
  'traceparent',
  'tracestate',
  'baggage',
  'b3',
  'x-b3-traceid',
  'x-b3-spanid',
  'x-b3-parentspanid',
  'x-b3-sampled',
  'x-b3-flags',
  'x-request-id',
  'x-correlation-id',
  'x-cloud-trace-context',
  'x-amzn-trace-id',
  'uber-trace-id',
  'sentry-trace',
];

/** What the gateway's operator has settled for one agent. Names are lower case. */
export interface ForwardingRules {
  /** The gateway neither holds nor checks credentials, so the agent deals with each caller itself. */
  passesCredentials: boolean;
  /** These pass both ways in any case. */
  named: readonly string[];
  /** The gateway's own headers for the agent, which no caller may replace. */
  held: readonly string[];
}

/** Picks what the agent should see of a caller's headers and query. */
export type Forward = (call: CallContext) => { headers: HeaderMap; query: string };

export interface Forwarding {
  forward: Forward;
  /** Adds to a caller's answer what it should see of the headers of the agent's. */
  passBack(agentHeaders: HeaderMap, answerHeaders: HeaderMap): void;
  /** All that a forwarded call has by which the agent may know its caller, as one text. Nothing if it has none. */
  credentialsOf(call: CallContext): string | undefined;
}

/** `published` is all of the card that is believed, with the fields that A2A does not define. */
export function forwardingFor(card: AgentCard, published: unknown, rules: ForwardingRules): Forwarding {
  const { passesCredentials, named, held } = rules;
  const all = passesCredentials ? [...named, SESSION_HEADER, ...headersNamedIn(published)] : named;
  const bothWays = new Set(all.filter((name) => !held.includes(name)));
  const keys = apiKeysIn(passesCredentials ? card : undefined);
  const credentialNames = ['authorization', 'cookie', ...keys.header];
  return {
    forward: forwardWith(bothWays, keys, rules),
    credentialsOf({ headers, query }) {
      const valuesOf = (names: readonly string[]) => names.map((name) => getHeader(headers, name)).filter(Boolean);
      const declared = [query || [], valuesOf(credentialNames)].flat();
      // An agent whose card declares no scheme may take its key in a header that the operator has named.
      return (declared.length > 0 ? declared : valuesOf(named)).join('\n') || undefined;
    },
    passBack(agentHeaders, answerHeaders) {
      for (const name in agentHeaders)
        if (bothWays.has(name) && !isHopByHop(name, agentHeaders)) answerHeaders[name] = agentHeaders[name];
    },
  };
}

type ApiKeyNames = Record<'header' | 'cookie' | 'query', string[]>;

function apiKeysIn(card: AgentCard | undefined): ApiKeyNames {
  const keys = Object.values(card?.securitySchemes ?? {}).flatMap((scheme) => scheme.apiKeySecurityScheme ?? []);
  const keysIn = (place: string) => keys.filter(({ location }) => location === place).map(({ name }) => name);
  return {
    header: keysIn('header').map((name) => name.toLowerCase()),
    cookie: keysIn('cookie'),
    query: keysIn('query'),
  };
}

/** Trace headers and A2A's service parameters go up too, and so may the credentials that the card's schemes name. */
function forwardWith(
  bothWays: Set<string>,
  keys: ApiKeyNames,
  { passesCredentials, named, held }: ForwardingRules,
): Forward {
  const headerNames = new Set([
    ...bothWays,
    ...(passesCredentials ? ['authorization', 'dpop'] : []),
    ...TRACE_HEADERS,
    ...keys.header,
  ]);
  const { cookie: cookieNames, query: queryNames } = keys;
  // A header that the operator names may be how a caller is known, so none is made up.
  const sendsRequestId = ![...held, ...named, ...keys.header].includes(REQUEST_ID_HEADER);

  return ({ headers: given, query = '', incoming }) => {
    const headers: HeaderMap = {};
    for (const name in given) {
      if (!headerNames.has(name) && !name.startsWith('a2a-')) continue;
      if (!isNeverForwarded(name) && !held.includes(name) && !isHopByHop(name, given)) headers[name] = given[name];
    }
    if (sendsRequestId && incoming?.record) headers[REQUEST_ID_HEADER] ??= incoming.record.requestId;
    if (cookieNames.length > 0) {
      const cookies = (getHeader(given, 'cookie') ?? '').split(';').map((cookie) => cookie.trim());
      headers.cookie ??=
        cookies.filter((cookie) => cookieNames.includes(cookie.split('=', 1)[0] ?? '')).join('; ') || undefined;
    }
    // Each pair goes as it was written, since a key may hold characters that decoding would change.
    const pairs =
      queryNames.length > 0
        ? query.split('&').filter((pair) => queryNames.some((name) => new URLSearchParams(pair).has(name)))
        : [];
    return { headers, query: pairs.join('&') };
  };
}

/** https://www.rfc-editor.org/rfc/rfc9110#section-7.6.1 */
function isHopByHop(name: string, headers: HeaderMap): boolean {
  const connection = getHeader(headers, 'connection');
  return connection !== undefined && connection !== 'keep-alive' && splitList(connection.toLowerCase()).includes(name);
}
