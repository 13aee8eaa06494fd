import { EXTENSION_HEADERS } from '../bindings/headers.js';
import { VERSION_HEADER } from '../model/headers.js';

// Which headers may cross a gateway, and whether the operator or a card may name them. Names are lower case.

/** These belong to one connection, frame a body, describe the way that a request came, or are written anew. */
const NEVER_FORWARDED = new Set([
  VERSION_HEADER,
  ...EXTENSION_HEADERS,
  'a2a-agent',
  'host',
  'connection',
  'keep-alive',
  'upgrade',
  'http2-settings',
  'expect',
  'te',
  'trailer',
  'transfer-encoding',
  'content-length',
  'content-type',
  'content-encoding',
  'accept',
  'accept-encoding',
  'forwarded',
  'via',
  'x-real-ip',
  ...['for', 'host', 'proto', 'port', 'prefix', 'path'].map((part) => `x-forwarded-${part}`),
]);

export function isNeverForwarded(name: string): boolean {
  return NEVER_FORWARDED.has(name) || name.startsWith('proxy-') || name.startsWith('grpc-');
}

const NEVER_FROM_CARD = [
  // Credentials, which pass as the card's security schemes say.
  /^(authorization|dpop|www-authenticate|(set-)?cookie2?)$/,
  // What a proxy before the gateway says of the caller, or is told to do.
  /^(cf-|x-(forwarded|original|auth-request|amzn-oidc|goog-iap|goog-authenticated|ms-client-principal|ms-token|envoy|accel)(-|$))/,
  /^(true-client-ip|x-client-ip|remote-user|x-remote-user|x-sendfile)$/,
  // What browsers and caches act on.
  /^(access-control|content|cross-origin|sec|if)-|-(policy|report-only)$/,
  /^(strict-transport-security|x-frame-options|x-content-type-options|clear-site-data|alt-svc|nel|report-to)$/,
  /^(origin|referer|user-agent|server|date|location|refresh|link|range)$/,
  /^((cdn-)?cache-control|surrogate-control|expires|age|etag|last-modified|pragma|vary)$/,
];

/** Whether a card may have this header forwarded. It may not name one that proxies, browsers or caches act on. */
export function isAllowedFromCard(name: string): boolean {
  return !isNeverForwarded(name) && !NEVER_FROM_CARD.some((pattern) => pattern.test(name));
}

/** A name that the gateway's operator wants forwarded, in lower case. It throws if that cannot be. */
export function checkForwardedName(given: string): string {
  if (typeof given !== 'string' || !/^[\w.-]+$/.test(given))
    throw new TypeError('A header to forward must be given by its name alone, such as X-Team');
  const name = given.toLowerCase();
  if (isNeverForwarded(name))
    throw new TypeError(`${given} cannot be forwarded: it belongs to one connection, or the gateway writes its own`);
  return name;
}
