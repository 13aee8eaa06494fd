import { readFile } from 'node:fs/promises';
import { adviceHeaders, header, lowerCaseNames, USER_AGENT, VERSION_HEADER } from '../bindings/headers.js';
import { httpRequest } from '../bindings/http/request.js';
import { CARD_PATH, EARLIER_CARD_PATH } from '../model/card.js';
import { A2aError, hasCode } from '../model/errors.js';
import { isObject } from '../model/json.js';
import { type Limits, limitsFrom } from '../model/limits.js';
import type { HeaderMap } from '../model/service.js';
import { unusable } from '../wire/card/interfaces.js';
import { type CardReading, readCard } from '../wire/card/read.js';
import { readError } from '../wire/errors.js';
import { parseJson } from '../wire/json.js';
import { VERSIONS } from '../wire/versions.js';
import { OriginPolicy } from './origins.js';
import type { TrustedKeys } from './verification.js';

/** An agent's URL, its card's URL, the path of a card file, or a card of any version. */
export type CardSource = string | URL | object;

export interface DiscoveryOptions extends Partial<Limits> {
  /** Sent with every request, to the origin given and those allowed. */
  headers?: HeaderMap;
  /** Other origins that the card or a redirect may lead to. */
  allowOrigins?: readonly string[];
  /** How long to wait for an answer to begin. Default: 10 s for the card, 10 minutes for a message, 30 s for the rest. */
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Refuse a card that none of these keys has signed: a JWKS, or the URL or file of one. */
  trustedKeys?: TrustedKeys;
}

export interface Discovery extends CardReading {
  /** The card as it was published. */
  json: unknown;
  /** Where the card came from, unless it was a file or an object. */
  cardUrl?: URL;
  /** The `Server` header that came with it. */
  server?: string;
}

const CARD_TIMEOUT_MS = 10_000;
const WELL_KNOWN = [CARD_PATH, EARLIER_CARD_PATH];

/** The source as a web address, if it is one. A bare `host:port` is taken as HTTP. */
export function asWebUrl(source: CardSource): URL | undefined {
  if (typeof source !== 'string' && !(source instanceof URL)) return undefined;
  const text = String(source).trim();
  const url = /^([\w.-]+|\[[\da-f:]+\]):\d+(\/|$)/i.test(text) ? `http://${text}` : text;
  if (!/^https?:\/\//i.test(url)) return undefined;
  if (!URL.canParse(url)) throw unusable('its address is not a valid URL');
  const parsed = new URL(url);
  if (parsed.username || parsed.password) throw unusable('its URL holds credentials. Send them in a header instead');
  return parsed;
}

export async function discover(source: CardSource, options: DiscoveryOptions = {}): Promise<Discovery> {
  const found = await find(source, options);
  if (!options.trustedKeys) return found;
  const { verifyCard } = await import('./verification.js');
  return { ...found, ...(await verifyCard(found, options.trustedKeys)) };
}

async function find(source: CardSource, options: DiscoveryOptions): Promise<Discovery> {
  const url = asWebUrl(source);
  if (url) return search(url, options);
  const json = typeof source === 'string' || source instanceof URL ? await readCardFile(source) : source;
  return { ...readCard(json), json };
}

async function readCardFile(path: string | URL): Promise<unknown> {
  const bytes = await readFile(path).catch(({ code }: NodeJS.ErrnoException) => {
    throw unusable(
      code === 'ENOENT'
        ? `there is no file ${path}, and a URL must start with http:// or https://`
        : `${path} cannot be read (${code})`,
    );
  });
  try {
    return parseCard(bytes);
  } catch (error) {
    throw explainSyntax(new TextDecoder().decode(bytes)) ?? error;
  }
}

/** A card file is the user's own, so its text may be quoted back. */
function explainSyntax(text: string): A2aError | undefined {
  if (text.trim() === '') return unusable('the file is empty');
  if (text.includes('\0')) return unusable('the file is not UTF-8 text');
  try {
    JSON.parse(text);
  } catch (error) {
    const lineAt = (_: string, position: string) => `on line ${text.slice(0, Number(position)).split('\n').length}`;
    const reason = (error as Error).message.replace(/(?:in JSON )?at position (\d+).*/, lineAt).replace(/\s+/g, ' ');
    return unusable(`Invalid JSON: ${reason}. JSON allows no comments, trailing commas or code fences`);
  }
  return undefined;
}

function parseCard(bytes: Uint8Array, maxDepth?: number): unknown {
  try {
    return parseJson(bytes, maxDepth);
  } catch (error) {
    throw unusable((error as Error).message);
  }
}

/** Tries each place where the card may be. If none has it, the failure that says the most is thrown. */
async function search(given: URL, options: DiscoveryOptions): Promise<Discovery> {
  const base = given.pathname.replace(/\/+$/, '');
  const under = (path: string) => WELL_KNOWN.map((name) => new URL(given.origin + path + name + given.search));
  const isCardUrl = base.endsWith('.json');
  const places = isCardUrl ? [given] : given.search ? [given, ...under(base)] : [...under(base), given];
  // The URL may be the endpoint of an agent whose card is at the root.
  const atRoot = isCardUrl || base === '' ? [] : under('');
  const namesGivenPath = ({ card }: Discovery) =>
    card.supportedInterfaces.some(({ url }) => URL.canParse(url) && `${new URL(url).pathname}/`.startsWith(`${base}/`));

  let failure: unknown;
  for (const place of [...places, ...atRoot]) {
    try {
      const found = await fetchCard(place, given, options, isCardUrl);
      if (found && (places.includes(place) || namesGivenPath(found))) return found;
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
  place: URL,
  given: URL,
  options: DiscoveryOptions,
  mustBeCard: boolean,
): Promise<Discovery | undefined> {
  const { maxBodyBytes, maxDepth } = limitsFrom(options);
  const get = (version: HeaderMap) =>
    httpRequest({
      origin: place.origin,
      path: place.pathname + place.search,
      method: 'GET',
      headers: {
        'user-agent': USER_AGENT,
        accept: 'application/json',
        ...version,
        ...lowerCaseNames(options.headers ?? {}),
      },
      signal: options.signal,
      timeoutMs: Math.min(options.timeoutMs ?? CARD_TIMEOUT_MS, CARD_TIMEOUT_MS),
      maxBytes: maxBodyBytes,
      checkOrigin: new OriginPolicy(given, options.allowOrigins).check,
    });

  // An agent that speaks several versions lists them all only on its newest card.
  let answer = await get({ [VERSION_HEADER]: VERSIONS[0].id });
  if (answer.status === 400 || answer.status === 406) answer = await get({});
  const { status, headers, body = Buffer.alloc(0), request } = answer;
  if (status === 401 || status === 403 || status === 429 || status >= 500) {
    const { code } = readError(undefined, { httpStatus: status });
    throw new A2aError(
      status >= 500 ? 'UNAVAILABLE' : code,
      `The agent answered HTTP ${status} when asked for its card`,
      { headers: adviceHeaders(headers) },
    );
  }
  // Many sites answer every path with a page.
  const isJson = /json/i.test(header(headers, 'content-type') ?? '') || /^\s*\{/.test(body.toString('utf8', 0, 64));
  if (status > 299 || (!isJson && !mustBeCard)) return undefined;

  const json = parseCard(body, maxDepth);
  if (place === given && !mustBeCard && !(isObject(json) && 'name' in json)) return undefined;
  const cardUrl = new URL(request.origin + request.path);
  return { ...readCard(json, { baseUrl: cardUrl.href }), json, cardUrl, server: header(headers, 'server') };
}
