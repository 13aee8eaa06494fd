import { ownError } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import { getHeader } from '../../model/headers.js';
import { isLoopback } from '../../model/hosts.js';
import type { ServerSettings } from '../settings.js';
import type { HttpExchange } from './exchange.js';
import { isCardPath, pathOf } from './paths.js';

const HOST = /^([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?$/i;
const PATH = /^(\/[\w.~%!$&'()*+;=:@-]+)*$/;

/** Stops a web page from reaching a loopback server through a name of its own that resolves to 127.0.0.1. */
export function checkHost(
  headers: HeaderMap,
  { listensOnLoopback, trustProxy, publicUrl }: Pick<ServerSettings, 'listensOnLoopback' | 'trustProxy' | 'publicUrl'>,
): void {
  if (!listensOnLoopback || trustProxy) return;
  const hostname = HOST.exec(getHeader(headers, 'host') ?? 'localhost')?.[1]?.toLowerCase() ?? '';
  if (isLoopback(hostname) || (publicUrl && hostname === new URL(publicUrl).hostname)) return;
  throw ownError(
    'PERMISSION_DENIED',
    'This server answers only to a loopback Host. To be reached by another name, it needs --public-url or --trust-proxy',
  );
}

/** The path under which callers see this server, which a proxy may or may not have taken off. */
export function publicPath(exchange: HttpExchange, { publicUrl, trustProxy }: ServerSettings): string {
  const path = publicUrl ? new URL(publicUrl).pathname : trustProxy ? forwardedPrefix(exchange) : undefined;
  return path?.replace(/\/+$/, '') ?? '';
}

/**
 * Some proxies put only the prefix in `X-Forwarded-Path`. Others, such as Kong, put all the path that the caller asked for.
 * https://github.com/a2aproject/a2a-python/issues/398
 */
function forwardedPrefix({ headers, mountPath, url }: HttpExchange): string | undefined {
  const prefix = firstOf(headers, 'x-forwarded-prefix');
  const forwarded = firstOf(headers, 'x-forwarded-path')?.split('?')[0];
  if (prefix || !forwarded) return prefix;
  const own = mountPath + pathOf(url);
  return forwarded.endsWith(own) ? forwarded.slice(0, -own.length) : forwarded;
}

/** Where this caller reaches the agent that is served under `agentPath`. */
export function publicUrlOf(exchange: HttpExchange, agentPath: string, settings: ServerSettings): string {
  const { publicUrl, trustProxy } = settings;
  if (publicUrl) return agentPath ? publicUrl.replace(/\/+$/, '') + agentPath : publicUrl;

  const { headers } = exchange;
  const proxy = trustProxy ? readForwarded(headers) : {};
  const protocol = proxy.protocol?.toLowerCase() ?? (exchange.isEncrypted ? 'https' : 'http');
  const host = proxy.host ?? getHeader(headers, 'host') ?? '';
  const port = proxy.port && !/:\d+$/.test(host) ? `:${proxy.port}` : '';
  const [prefix, path] = publicPathsOf(exchange, agentPath, settings);
  if (
    !/^https?$/.test(protocol) ||
    !HOST.test(host + port) ||
    !PATH.test(prefix + path) ||
    !URL.canParse(`${protocol}://${host}${port}`)
  ) {
    throw ownError('INVALID_REQUEST', 'The Host or forwarded headers do not make an address', { httpStatus: 400 });
  }
  // A proxy's rule for a prefix usually matches only with the slash.
  return `${new URL(`${protocol}://${host}${port}`).origin}${prefix}${path || '/'}`;
}

/** The proxy's part of the agent's path, and this server's. */
function publicPathsOf(exchange: HttpExchange, agentPath: string, settings: ServerSettings): [string, string] {
  const prefix = publicPath(exchange, settings);
  // A proxy that has rewritten the agent's path still shows where the caller looked for the card.
  const cardAt = prefix.lastIndexOf('/.well-known/');
  const isRewritten = cardAt !== -1 && isCardPath(prefix.slice(cardAt));
  return isRewritten ? ['', prefix.slice(0, cardAt)] : [prefix, exchange.mountPath + agentPath];
}

function readForwarded(headers: HeaderMap): { protocol?: string; host?: string; port?: string } {
  const standard = firstOf(headers, 'forwarded') ?? '';
  const parameter = (name: string) => new RegExp(`(?:^|;)\\s*${name}="?([^";]+)`, 'i').exec(standard)?.[1];
  return {
    protocol: firstOf(headers, 'x-forwarded-proto') ?? parameter('proto'),
    host: firstOf(headers, 'x-forwarded-host') ?? parameter('host'),
    port: firstOf(headers, 'x-forwarded-port'),
  };
}

/** The first item is from the proxy nearest the caller. */
function firstOf(headers: HeaderMap, name: string): string | undefined {
  return getHeader(headers, name)?.split(',')[0]?.trim() || undefined;
}
