import { EXTENSION_HEADERS } from '../../bindings/headers.js';
import { A2aError } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import { getHeader, VERSION_HEADER } from '../../model/headers.js';
import { REQUEST_ID_HEADER } from '../../model/request-id.js';
import type { HttpExchange } from './exchange.js';

// https://fetch.spec.whatwg.org/#http-cors-protocol

const ANY = '*';
/** The star covers the rest, such as those that a gateway passes back from its agent. */
const EXPOSED = [
  VERSION_HEADER,
  ...EXTENSION_HEADERS,
  'retry-after',
  'www-authenticate',
  'etag',
  REQUEST_ID_HEADER,
  '*',
].join(', ');
const METHODS = 'GET, HEAD, POST, PUT, PATCH, DELETE';

/** An origin as a browser writes it, however it was typed. */
export function parseCorsOrigin(given: string): string {
  const text = String(given).trim();
  if (text === ANY) return ANY;
  // Extensions and apps have schemes of their own.
  const isOrigin = /^[a-z][\w+.-]*:\/\/[^\s/\\?#@*]+\/*$/i.test(text) && !/^file:/i.test(text) && URL.canParse(text);
  if (!isOrigin)
    throw new TypeError(
      'A CORS origin must be like https://app.example.com, with no path or wildcard, or be * alone for every site',
    );
  const { protocol, host } = new URL(text);
  return `${protocol}//${host}`.toLowerCase();
}

/** The method that a browser asks permission to use, if the request is a preflight. */
export function preflightMethodOf({ method, headers }: HttpExchange): string | undefined {
  return method === 'OPTIONS' && headers.origin ? getHeader(headers, 'access-control-request-method') : undefined;
}

/** Which web pages may call the server. None is allowed to use the browser's cookies, so a page brings its own token. */
export class CorsPolicy {
  readonly allowsAny: boolean;
  readonly #origins: Set<string>;

  constructor(origins: readonly string[]) {
    this.#origins = new Set(origins.map(parseCorsOrigin));
    this.allowsAny = this.#origins.has(ANY);
  }

  /** The value of `Access-Control-Allow-Origin` for a request, if its origin is allowed. */
  allowedOrigin({ headers }: HttpExchange): string | undefined {
    const origin = this.allowsAny ? ANY : getHeader(headers, 'origin');
    return origin !== undefined && this.#origins.has(origin) ? origin : undefined;
  }

  /** Makes the exchange put CORS headers on whatever it answers. */
  applyTo(exchange: HttpExchange): void {
    const origin = this.allowedOrigin(exchange);
    const added = origin && { 'access-control-allow-origin': origin, 'access-control-expose-headers': EXPOSED };
    // An answer without them varies too, or a cache would give it to an allowed page.
    const withCors = (headers: HeaderMap): HeaderMap => ({
      ...headers,
      ...added,
      ...(!this.allowsAny && { vary: headers.vary ? `${getHeader(headers, 'vary')}, Origin` : 'Origin' }),
    });
    const { respond, respondWithStream } = exchange;
    exchange.respond = (status, headers, body) => respond.call(exchange, status, withCors(headers), body);
    exchange.respondWithStream = (headers) => respondWithStream.call(exchange, withCors(headers));
  }

  /** It answers alike on every path, so that a page can read the error for a wrong one. */
  async answerPreflight(exchange: HttpExchange): Promise<void> {
    if (!this.allowedOrigin(exchange))
      throw new A2aError('PERMISSION_DENIED', "This page's origin is not among those of --cors-origin");
    // A star would not cover Authorization, and a card may name any header for its key.
    const asked = getHeader(exchange.headers, 'access-control-request-headers');
    exchange.respond(204, {
      'access-control-allow-methods': METHODS,
      ...(asked && { 'access-control-allow-headers': asked }),
      'access-control-max-age': '600',
      vary: 'Access-Control-Request-Headers',
    });
  }
}
