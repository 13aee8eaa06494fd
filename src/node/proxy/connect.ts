import { isIP, type Socket } from 'node:net';
import type { HeaderMap } from '../../model/headers.js';
import { USER_AGENT } from '../../model/headers.js';
import { openSocket } from '../sockets.js';
import type { ProxyServer } from './environment.js';
import { proxyRefusal, proxyUnreachable } from './refusals.js';

const TIMEOUT_MS = 10_000;
const MAX_HEAD_BYTES = 16_384;

/** A connection to the proxy itself. An https proxy is offered no certificate. */
export function connectToProxy({ url }: ProxyServer): Promise<Socket> {
  const socket = openSocket(url);
  return waitFor(socket, url.protocol === 'https:' ? 'secureConnect' : 'connect', () => true);
}

/** A connection to a host, through the proxy. https://www.rfc-editor.org/rfc/rfc9110#section-9.3.6 */
export async function openTunnel(proxy: ProxyServer, target: { host: string; port: number }): Promise<Socket> {
  const socket = await connectToProxy(proxy);
  const authority = authorityOf(target);
  const credentials = proxy.authorization ? `Proxy-Authorization: ${proxy.authorization}\r\n` : '';
  socket.write(
    `CONNECT ${authority} HTTP/1.1\r\nHost: ${authority}\r\nUser-Agent: ${USER_AGENT}\r\n${credentials}\r\n`,
  );

  let received = Buffer.alloc(0);
  return waitFor(socket, 'readable', () => {
    for (let chunk = socket.read(); chunk; chunk = socket.read()) received = Buffer.concat([received, chunk]);
    const end = received.indexOf('\r\n\r\n');
    if (end === -1 && received.length < MAX_HEAD_BYTES) return false;
    const status = Number(/^HTTP\/1\.\d (\d{3})/.exec(received.toString('latin1', 0, 12))?.[1]);
    if (end === -1 || !status) throw proxyUnreachable('its answer is not HTTP');
    if (status < 200 || status > 299) throw proxyRefusal(status);
    // An HTTP/2 server speaks first.
    if (received.length > end + 4) socket.unshift(received.subarray(end + 4));
    return true;
  });
}

/**
 * A plain HTTP request as a proxy takes it. It is not tunnelled, since most proxies allow CONNECT only to port 443.
 * https://www.rfc-editor.org/rfc/rfc9112#section-3.2.2
 */
export function toForwarded(
  { authorization }: ProxyServer,
  { origin, path, headers }: { origin: string; path: string; headers: HeaderMap },
): { path: string; headers: HeaderMap } {
  return {
    path: origin + path,
    headers: authorization ? { ...headers, 'proxy-authorization': authorization } : headers,
  };
}

export function authorityOf({ host, port }: { host: string; port: number }): string {
  return `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
}

/** Resolves at the first `event` for which `isDone` is true. Any failure closes the socket. */
function waitFor(socket: Socket, event: string, isDone: () => boolean): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const fail = (error: unknown) => {
      clearTimeout(timer);
      socket.destroy();
      reject(error);
    };
    const onError = ({ code, name }: NodeJS.ErrnoException) => fail(proxyUnreachable(code ?? name));
    const onClose = () => fail(proxyUnreachable('it closed the connection'));
    const onEvent = () => {
      try {
        if (!isDone()) return;
        clearTimeout(timer);
        socket.off(event, onEvent).off('error', onError).off('close', onClose);
        resolve(socket.on('error', () => {}));
      } catch (error) {
        fail(error);
      }
    };
    const timer = setTimeout(() => fail(proxyUnreachable('it did not answer in time')), TIMEOUT_MS);
    socket.on(event, onEvent).on('error', onError).on('close', onClose);
  });
}
