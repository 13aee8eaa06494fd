import { adviceHeaders } from '../bindings/headers.js';
import type { Fetch } from '../bindings/http/fetch-client.js';
import { fetchClient } from '../bindings/http/fetch-client.js';
import type { HttpClient } from '../bindings/http/request.js';
import { sendHttpRequest } from '../bindings/http/request.js';
import type { ClientPlatform } from '../bindings/transport.js';
import { CARD_PATH, EARLIER_CARD_PATH } from '../model/card.js';
import { type CredentialOptions, fixedHeaders, isFileValue } from '../model/credentials.js';
import { A2aError, hasCode, isAuthError } from '../model/errors.js';
import type { HeaderMap } from '../model/headers.js';
import { getHeader, STREAM_TO_CANCEL_HEADER, USER_AGENT, VERSION_HEADER } from '../model/headers.js';
import { parseJson, startOf } from '../model/json/parse.js';
import { isObject } from '../model/json.js';
import { type Limits, limitsFrom } from '../model/limits.js';
import { VERTEX_CARD_PATH } from '../peers/vertex.js';
import { invalidCard } from '../wire/card/interfaces.js';
import { type CardReading, readCard } from '../wire/card/read.js';
import { readError } from '../wire/errors.js';
import { UNSTATED_VERSION, VERSIONS } from '../wire/versions.js';
import { fleetError } from './fleet.js';
import { OriginPolicy } from './origins.js';
import type { CardVerifier, TrustedKeys } from './verification.js';

/** Where to find an agent: its URL, its card's URL, the path of a card file, or a card of either version. */
export type CardSource = string | URL | object;

/** How to find and reach an agent. These are part of `ConnectOptions`. */
export interface DiscoveryOptions extends Partial<Limits>, CredentialOptions {
  /** The URL to call. With it, the card need not name one. Default: the URL in the card. */
  endpoint?: string;
  /** Other origins that the card or a redirect may lead to. They receive your credentials. Default: none. */
  allowOrigins?: readonly string[];
  /**
   * How long to wait for a response to begin. Default: 10 s for the card, 10 minutes for a message, and 30 s for other
   * calls.
   */
  timeoutMs?: number;
  /** Stops fetching the card when it aborts. */
  signal?: AbortSignal;
  /**
   * Rejects a card unless one of these keys has signed it: a JWKS, or the URL or file of one. Default: signatures are
   * not checked.
   */
  trustedKeys?: TrustedKeys;
  /**
   * Sends every request to the agent, for example to sign it. gRPC is then not used. Default: undici on Node, and the
   * global `fetch` elsewhere.
   */
  fetch?: Fetch;
}

export interface Discovery extends CardReading {
  /** The card as it was published. */
  json: unknown;
  /** Where the card came from, unless it was a file or an object. */
  cardUrl?: URL;
  /** The `Server` header that came with it. */
  server?: string;
  /** Whether `STREAM_TO_CANCEL_HEADER` came with it. */
  streamToCancel?: boolean;
}

const CARD_TIMEOUT_MS = 10_000;
const CARD_PATHS = [CARD_PATH, EARLIER_CARD_PATH];

/** The source as a web address, if it is one. A bare `host:port` is taken as HTTP. */
export function asWebUrl(source: CardSource): URL | undefined {
  if (typeof source !== 'string' && !(source instanceof URL)) return undefined;
  const text = String(source).trim();
  const url = /^([\w.-]+|\[[\da-f:]+\]):\d+(\/|$)/i.test(text) ? `http://${text}` : text;
  if (!/^https?:\/\//i.test(url)) return undefined;
  if (!URL.canParse(url)) throw invalidCard('its address is not a valid URL');
  const parsed = new URL(url);
  if (parsed.username || parsed.password) throw invalidCard('its URL holds credentials. Send them in a header instead');
  return parsed;
}

/** The platform for requests to the agent, and to nobody else. They carry its credentials, and none goes around `fetch`. */
export function agentPlatform(platform: ClientPlatform, options: DiscoveryOptions): ClientPlatform {
  const { fetch, tls, oauth, headers = {} } = options;
  const base = fetch ? { ...platform, httpClient: fetchClient(fetch), grpcTransport: undefined } : platform;
  const needsNode = tls
    ? 'The option tls'
    : oauth
      ? 'The option oauth'
      : Object.values(headers).some(isFileValue) && 'A header from a file';
  if (!needsNode) return base;
  if (!platform.withCredentials) throw new TypeError(`${needsNode} needs Node, and cannot be used on this runtime`);
  if (tls && fetch) throw new TypeError('The option tls cannot go with fetch, which makes its own connections');
  return platform.withCredentials(base, options);
}

export async function discover(
  source: CardSource,
  options: DiscoveryOptions,
  platform: ClientPlatform,
): Promise<Discovery> {
  return verifyDiscovery(await findCard(source, options, agentPlatform(platform, options)), options, platform);
}

/** The card as far as the trusted keys vouch for it now, if there are any. It throws if none does. */
export async function verifyDiscovery(
  found: Discovery,
  options: DiscoveryOptions,
  platform: ClientPlatform,
): Promise<Discovery> {
  const { trustedKeys: keys } = options;
  if (!keys) return found;
  const verify = typeof keys === 'function' ? keys : (await import('#signatures')).withVerifier(keys);
  const toKeys = { ...platform, httpClient: agentPlatform(platform, options).keysClient ?? platform.httpClient };
  return { ...found, ...(await (verify as CardVerifier)(found, toKeys, options.endpoint)) };
}

async function findCard(source: CardSource, options: DiscoveryOptions, platform: ClientPlatform): Promise<Discovery> {
  const url = asWebUrl(source);
  if (url) return searchForCard(url, options, platform.httpClient);
  const json = typeof source === 'string' || source instanceof URL ? await readCardFile(source, platform) : source;
  return { ...readCard(json, { endpoint: options.endpoint }), json };
}

/** Tries each place where the card may be. If none has it, the failure that says the most is thrown. */
async function searchForCard(given: URL, options: DiscoveryOptions, client: HttpClient): Promise<Discovery> {
  const base = given.pathname.replace(/\/+$/, '');
  const under = (path: string) => CARD_PATHS.map((name) => new URL(given.origin + path + name + given.search));
  const isCardUrl = base.endsWith('.json') || base.endsWith(VERTEX_CARD_PATH);
  const places = isCardUrl ? [given] : given.search ? [given, ...under(base)] : [...under(base), given];
  // The URL may be the endpoint of an agent whose card is at the root.
  const atRoot = isCardUrl || base === '' ? [] : under('');
  const atVertex = isCardUrl ? [] : [new URL(given.origin + base + VERTEX_CARD_PATH + given.search)];
  const namesGivenPath = ({ card }: Discovery) =>
    card.supportedInterfaces.some(({ url }) => URL.canParse(url) && `${new URL(url).pathname}/`.startsWith(`${base}/`));

  let failure: unknown;
  for (const place of [...places, ...atRoot, ...atVertex]) {
    // There an ordinary agent has its extended card, which must not stand in for a broken public one.
    if (atVertex.includes(place) && failure && !isAuthError(failure)) break;
    try {
      const found = await fetchCard(client, place, given, options, isCardUrl);
      if (found && (!atRoot.includes(place) || namesGivenPath(found))) return found;
    } catch (error) {
      if (!hasCode(error, 'INVALID_AGENT_CARD', 'UNAUTHENTICATED', 'PERMISSION_DENIED')) throw failure ?? error;
      failure ??= error;
    }
  }
  throw (
    failure ??
    new A2aError(
      'INVALID_AGENT_CARD',
      `No agent card was found at ${places.map(({ pathname }) => pathname).join(' or ')}`,
    )
  );
}

/** Resolves with nothing if there is no card at `place`. */
async function fetchCard(
  client: HttpClient,
  place: URL,
  given: URL,
  options: DiscoveryOptions,
  mustBeCard: boolean,
): Promise<Discovery | undefined> {
  const { maxBodyBytes, maxDepth } = limitsFrom(options);
  const get = (version: HeaderMap) =>
    sendHttpRequest(client, {
      origin: place.origin,
      path: place.pathname + place.search,
      method: 'GET',
      isRead: true,
      headers: {
        'user-agent': USER_AGENT,
        accept: 'application/json',
        ...version,
        ...fixedHeaders(options.headers),
      },
      signal: options.signal,
      timeoutMs: Math.min(options.timeoutMs ?? CARD_TIMEOUT_MS, CARD_TIMEOUT_MS),
      maxBytes: maxBodyBytes,
      checkOrigin: new OriginPolicy(given, options.allowOrigins).check,
    });

  // An agent that speaks several versions lists them all only on its newest card.
  let answer = await get({ [VERSION_HEADER]: VERSIONS[0].id });
  for (const older of VERSIONS.slice(1)) {
    if (answer.status !== 400 && answer.status !== 406) break;
    answer = await get(older === UNSTATED_VERSION ? {} : { [VERSION_HEADER]: older.id });
  }
  const { status, headers, body = new Uint8Array(), request } = answer;
  if (status === 401 || status === 403 || status === 429 || status >= 500) {
    const { code } = readError(undefined, { httpStatus: status });
    throw new A2aError(
      status >= 500 ? 'UNAVAILABLE' : code,
      `The agent answered HTTP ${status} when asked for its card`,
      {
        headers: adviceHeaders(headers),
        diagnosis: { reason: 'The agent did not give its card', upstreamStatus: status },
      },
    );
  }
  // Many sites answer every path with a page.
  const isJson = /json/i.test(getHeader(headers, 'content-type') ?? '') || /^\s*\{/.test(startOf(body));
  if (status > 299 || (!isJson && !mustBeCard)) return undefined;

  const json = parseCard(body, maxDepth);
  const isWellKnown = CARD_PATHS.some((path) => place.pathname.endsWith(path));
  if (!isWellKnown && !mustBeCard && !(isObject(json) && 'name' in json)) {
    const error = fleetError(json, place);
    if (error) throw error;
    return undefined;
  }
  const cardUrl = new URL(request.origin + request.path);
  return {
    ...readCard(json, { baseUrl: cardUrl.href, endpoint: options.endpoint }),
    json,
    cardUrl,
    server: getHeader(headers, 'server'),
    streamToCancel: getHeader(headers, STREAM_TO_CANCEL_HEADER) !== undefined,
  };
}

export function parseCard(bytes: Uint8Array, maxDepth?: number): unknown {
  try {
    return parseJson(bytes, maxDepth);
  } catch (error) {
    throw invalidCard((error as Error).message);
  }
}

function readCardFile(path: string | URL, platform: ClientPlatform): Promise<unknown> {
  if (platform.readCardFile) return platform.readCardFile(path);
  throw invalidCard('this runtime cannot read a file, and a URL must start with http:// or https://');
}
