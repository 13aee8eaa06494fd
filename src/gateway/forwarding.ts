import { EXTENSION_HEADERS } from '../bindings/headers.js';
import type { CallContext } from '../model/call.js';
import type { AgentCard } from '../model/card.js';
import type { HeaderMap } from '../model/headers.js';
import { getHeader, VERSION_HEADER } from '../model/headers.js';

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

/** These belong to one connection or are written anew, whatever a card calls its key. */
const NEVER_FORWARDED = new Set([
  VERSION_HEADER,
  ...EXTENSION_HEADERS,
  'a2a-agent',
  'host',
  'connection',
  'keep-alive',
  'upgrade',
  'expect',
  'te',
  'transfer-encoding',
  'content-length',
  'content-type',
  'content-encoding',
  'accept-encoding',
]);

/** Picks what the agent should see of a caller's headers and query. */
export type Forward = (call: CallContext) => { headers: HeaderMap; query: string };

/** Trace headers and A2A's service parameters go up and, if `withCredentials`, so do those that the card names. */
export function forwardingFor(card: AgentCard, withCredentials: boolean): Forward {
  const keys = Object.values((withCredentials && card.securitySchemes) || {}).flatMap(
    (scheme) => scheme.apiKeySecurityScheme ?? [],
  );
  const keysIn = (place: string) => keys.filter(({ location }) => location === place).map(({ name }) => name);
  const headerNames = new Set([
    ...(withCredentials ? ['authorization', 'dpop'] : []),
    ...TRACE_HEADERS,
    ...keysIn('header').map((name) => name.toLowerCase()),
  ]);
  const [cookieNames, queryNames] = [keysIn('cookie'), keysIn('query')];

  return ({ headers: given, query = '' }) => {
    const headers: HeaderMap = {};
    for (const name in given) {
      if ((headerNames.has(name) || name.startsWith('a2a-')) && !NEVER_FORWARDED.has(name)) headers[name] = given[name];
    }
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
