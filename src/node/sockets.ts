import { connect, isIP, type Socket } from 'node:net';
import type { ConnectionOptions } from 'node:tls';

const KEEP_ALIVE_MS = 60_000;

/** Where a URL leads. An IPv6 address has no brackets. */
export function addressOf({ protocol, hostname, port }: URL): { host: string; port: number } {
  return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || (protocol === 'https:' ? 443 : 80)) };
}

export function ipFamilyOf(address: string): 'ipv4' | 'ipv6' {
  return isIP(address) === 6 ? 'ipv6' : 'ipv4';
}

/** Begins to connect, with TLS for an https URL. With `options.socket`, it uses that tunnel. */
export function openSocket(url: URL, options: ConnectionOptions & { socket?: Socket } = {}): Socket {
  const { host, port } = addressOf(url);
  const socket =
    url.protocol === 'https:'
      ? loadTls().connect({ ...options, host, port, servername: isIP(host) ? undefined : host })
      : (options.socket ?? connect({ host, port }));
  return socket.setNoDelay(true).setKeepAlive(true, KEEP_ALIVE_MS);
}

/** It is slow to load, and many servers never need it. */
export function loadTls(): typeof import('node:tls') {
  return process.getBuiltinModule('node:tls');
}
