import { lookup } from 'node:dns';
import { lookup as resolve } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import type { Dispatcher } from 'undici';
import type { HeaderMap } from '../model/headers.js';
import { isLoopback } from '../model/hosts.js';
import { MAX_POSTS_PER_HOST } from '../pipeline/webhooks/queue.js';
import type { WebhookClient, WebhookPost } from '../pipeline/webhooks/sender.js';
import { byteLengthOf } from './http/body.js';
import { createPool, loadUndici } from './http/pools.js';
import { isInternalHost } from './internal-hosts.js';
import { authorityOf, toForwarded } from './proxy/connect.js';
import { proxyFor } from './proxy/environment.js';
import { checkForwardedAnswer, isProxyRefusal } from './proxy/refusals.js';
import { addressOf } from './sockets.js';

/** How long the body of an answer may take, which keeps the connection for the next post. */
const BODY_WAIT_MS = 1000;

let pools: { allowed: Dispatcher; guarded: Dispatcher } | undefined;

/**
 * Posts to webhooks, and can tell which addresses are this network's own.
 * https://github.com/a2aproject/A2A/blob/v1.0.1/docs/specification.md#132-push-notification-security
 */
export const undiciWebhookClient: WebhookClient = {
  async isInternal(url) {
    const host = bareHost(url);
    // A name that does not resolve now may later, and is checked again then.
    const addresses =
      isIP(host) || isLoopback(host) ? [{ address: host }] : await resolve(host, { all: true }).catch(() => []);
    return addresses.some(({ address }) => isInternalHost(address));
  },

  async post(post) {
    const { url, headers, isAllowed } = post;
    if (!isAllowed && isInternalHost(bareHost(url))) throw new Error('The address is internal');
    const undici = await loadUndici();
    const connections = MAX_POSTS_PER_HOST;
    pools ??= {
      allowed: createPool(undici, { connections }),
      guarded: createPool(undici, { connections, connect: { lookup: externalOnly }, pinAddress: externalAddress }),
    };
    const { allowed, guarded } = pools;
    const target = { origin: url.origin, path: url.pathname + url.search, headers };
    const proxy = url.protocol === 'http:' ? proxyFor(url.origin) : undefined;
    if (!proxy) return (await send(isAllowed ? allowed : guarded, target, post)).statusCode;

    // A proxy would look the name up again, so it is given the address that was checked. A tunnel is tried first,
    // since outside one it may put that address in `Host`.
    let { origin } = url;
    if (!isAllowed) {
      try {
        return (await send(guarded, target, post)).statusCode;
      } catch (error) {
        if (!isProxyRefusal(error)) throw error;
      }
      const { host, port } = addressOf(url);
      origin = `http://${authorityOf({ host: await externalAddress(host), port })}`;
    }
    const answer = await send(allowed, { ...target, ...toForwarded(proxy, { ...target, origin }) }, post);
    checkForwardedAnswer(answer.statusCode, answer.headers);
    return answer.statusCode;
  },
};

async function send(
  pool: Dispatcher,
  { origin, path, headers }: { origin: string; path: string; headers: HeaderMap },
  { body, signal, timeoutMs }: WebhookPost,
): Promise<Dispatcher.ResponseData> {
  const response = await pool.request({
    origin,
    path,
    method: 'POST',
    headers: { ...headers, 'content-length': String(byteLengthOf(body)) },
    // Its types leave out the iterable that it takes.
    body: body as string,
    signal,
    headersTimeout: timeoutMs,
  });
  // Reading the body frees the socket, and the post keeps its place in the host's queue until then.
  await response.body.dump({ limit: 4096, signal: AbortSignal.timeout(BODY_WAIT_MS) }).catch(() => {});
  return response;
}

/** One of a host's addresses, if none is internal. IPv4 comes first, since a proxy may have no other. */
async function externalAddress(host: string): Promise<string> {
  const found = await resolve(host, { all: true });
  const chosen = found.find(({ family }) => family === 4) ?? found[0];
  if (!chosen || found.some(({ address }) => isInternalHost(address))) throw resolvesToInternal();
  return chosen.address;
}

function resolvesToInternal(): Error {
  return new Error('The name resolves to an internal address');
}

/** A name can resolve to something else than it did when it was checked. */
const externalOnly: LookupFunction = (hostname, options, callback) => {
  lookup(hostname, options, (error, found, family) => {
    const addresses = typeof found === 'string' ? [found] : (found ?? []).map(({ address }) => address);
    callback(error ?? (addresses.some(isInternalHost) ? resolvesToInternal() : null), found, family);
  });
};

function bareHost({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$|\.$/g, '');
}
