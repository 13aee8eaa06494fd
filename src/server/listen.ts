import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { A2aError } from '../model/errors.js';
import { isLoopback, isUnspecified } from '../model/hosts.js';
import { controllerOf, NodeExchange } from './node.js';
import { type AgentPaths, Router } from './router.js';
import type { ServerOptions } from './served-agent.js';
import { settingsFrom } from './settings.js';

export interface ListenOptions {
  /** Default 127.0.0.1. */
  host?: string;
  /** Default 8080. With 0, the system picks a free one. */
  port?: number;
  /** How long `close` lets calls in flight go on. Default 20,000. */
  drainMs?: number;
}

export interface Listening {
  /** Where the server can be reached from this machine. */
  url: string;
  /** Takes no more calls and waits for those in flight. Any left after `drainMs` end with an error. */
  close(drainMs?: number): Promise<void>;
}

export async function listen(agents: AgentPaths, options: ServerOptions & ListenOptions): Promise<Listening> {
  const { host = '127.0.0.1', port = 8080 } = options;
  const router = new Router(agents, settingsFrom(options, isLoopback(host)));
  const sockets = new Set<Socket>();
  // A load balancer commonly keeps an idle connection for 60 s, and must be the one to close it.
  const server = createServer(
    { keepAliveTimeout: 65_000, keepAlive: true, keepAliveInitialDelay: 60_000 },
    (request, response) => {
      router.handle(new NodeExchange(request, response));
    },
  );
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
  });
  await once(server.listen({ host, port, backlog: 4096 }), 'listening');

  const hostname = isUnspecified(host) ? '127.0.0.1' : host.includes(':') ? `[${host}]` : host;
  const close = async (drainMs = options.drainMs ?? 20_000) => {
    const deadline = Date.now() + drainMs;
    await drain(server, sockets, drainMs);
    await Promise.all([...agents.values()].map((agent) => agent.close?.(deadline)));
  };
  let closing: Promise<void> | undefined;
  return {
    url: `http://${hostname}:${(server.address() as AddressInfo).port}`,
    close: (drainMs) => (closing ??= close(drainMs)),
  };
}

const SHUTTING_DOWN = 'The server is shutting down. Connect again to go on';
const POLL_MS = 20;
/** Time for the errors to reach their callers. */
const FAREWELL_MS = 1000;

async function drain(server: Server, sockets: Set<Socket>, drainMs: number): Promise<void> {
  const waitUpTo = async (ms: number) => {
    for (const deadline = Date.now() + ms; sockets.size > 0 && Date.now() < deadline; await delay(POLL_MS)) {
      server.closeIdleConnections();
      // Node does not count a connection as idle before its first request.
      for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
    }
  };
  server.prependListener('request', (_request, response) => response.setHeader('connection', 'close'));
  server.close();
  await waitUpTo(drainMs);
  const reason = new A2aError('UNAVAILABLE', SHUTTING_DOWN);
  for (const socket of sockets) controllerOf(socket).abort(reason);
  await waitUpTo(FAREWELL_MS);
  server.closeAllConnections();
}
