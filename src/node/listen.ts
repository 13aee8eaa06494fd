import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { A2aError, CALLER_LEFT } from '../model/errors.js';
import { isLoopback, isUnspecified } from '../model/hosts.js';
import { Router } from '../server/http/router.js';
import type { AgentsByPath } from '../server/served-agent.js';
import type { ServerSettings } from '../server/settings.js';
import type { AdminListener } from './admin/server.js';
import type { GrpcListener } from './grpc/server.js';
import { controllerOf, NodeExchange } from './http/exchange.js';

export interface ListenOptions {
  /** Default 127.0.0.1. */
  host?: string;
  /** Default 8080. With 0, the system picks a free one. */
  port?: number;
  /** Also serve gRPC, on this port. Default: no gRPC. */
  grpcPort?: number;
  /** The `host:port` at which callers reach gRPC, for the card. Default: the HTTP host and `grpcPort`. */
  grpcPublicAddress?: string;
  /** Serve the status page and Prometheus metrics on this port. Default: neither. */
  adminPort?: number;
  /** Default 127.0.0.1. */
  adminHost?: string;
  /** Listen with TLS, given this certificate chain and its key in PEM. */
  tls?: { cert: Buffer; key: Buffer };
  /** How long `close` lets calls in flight go on. Default 20,000. */
  drainMs?: number;
}

export interface Listening {
  /** Where the server can be reached from this machine. */
  url: string;
  grpcPort?: number;
  adminUrl?: string;
  /** Takes no more calls and waits for those in flight. Any left after `drainMs` end with an error. */
  close(drainMs?: number): Promise<void>;
}

/** `createAgents` is given the server's own URL. Nothing is answered until every port is open and it has returned. */
export async function listen(
  createAgents: (url: string) => AgentsByPath,
  base: ServerSettings,
  options: ListenOptions,
): Promise<Listening> {
  const { host = '127.0.0.1', port = 8080, grpcPort, adminPort, adminHost = '127.0.0.1', tls } = options;
  // A load balancer commonly keeps an idle connection for 60 s, and must be the one to close it.
  const serverOptions = { keepAliveTimeout: 65_000, keepAlive: true, keepAliveInitialDelay: 60_000, ...tls };
  const server: Server = tls ? (await import('node:https')).createServer(serverOptions) : createServer(serverOptions);
  const sockets = new Set<Socket>();
  server.on(tls ? 'secureConnection' : 'connection', (socket: Socket) => {
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
  });
  let boundPort = port;
  const urlOn = (hostname: string) => `${tls ? 'https' : 'http'}://${hostname}:${boundPort}`;

  let grpc: GrpcListener | undefined;
  let admin: AdminListener | undefined;
  let agents: AgentsByPath;
  try {
    if (adminPort !== undefined) admin = await (await import('./admin/server.js')).listenAdmin(adminHost, adminPort);
    if (grpcPort !== undefined) grpc = await (await import('./grpc/server.js')).listenGrpc(host, grpcPort, tls);
    // HTTP opens last, and gets its router in the same turn of the event loop. The other ports hold what comes early.
    await once(server.listen({ host, port, backlog: 4096 }), 'listening');
    boundPort = (server.address() as AddressInfo).port;
    agents = createAgents(urlOn(reachableAt(host)));
    const router = new Router(agents, {
      ...base,
      listensOnLoopback: isLoopback(host),
      grpc: grpc && { port: grpc.port, isShared: agents.size > 1, publicAddress: options.grpcPublicAddress },
      metrics: admin?.metrics,
    });
    server.on('request', (request, response) => {
      const exchange = new NodeExchange(request, response);
      exchange.ownsResponse = true;
      router.handle(exchange);
    });
    grpc?.serve(router, urlOn);
    admin?.serve(router);
  } catch (error) {
    server.close();
    admin?.close();
    await grpc?.close(0, CALLER_LEFT);
    throw error;
  }

  const close = async (drainMs = options.drainMs ?? 20_000) => {
    const deadline = Date.now() + drainMs;
    const reason = new A2aError('UNAVAILABLE', 'The server is shutting down. Connect again to go on');
    await Promise.all([drainHttp(server, sockets, drainMs, reason), grpc?.close(drainMs, reason)]);
    await Promise.all([...agents.values()].map((agent) => agent.close?.(deadline)));
    admin?.close();
  };
  let closing: Promise<void> | undefined;
  return {
    url: urlOn(reachableAt(host)),
    adminUrl: admin && `http://${reachableAt(adminHost)}:${admin.port}`,
    grpcPort: grpc?.port,
    close: (drainMs) => (closing ??= close(drainMs)),
  };
}

function reachableAt(host: string): string {
  return isUnspecified(host) ? '127.0.0.1' : host.includes(':') ? `[${host}]` : host;
}

const POLL_MS = 20;
/** Time for the errors to reach their callers. */
const FAREWELL_MS = 1000;

async function drainHttp(server: Server, sockets: Set<Socket>, drainMs: number, reason: A2aError): Promise<void> {
  const waitUpTo = async (ms: number) => {
    for (const deadline = Date.now() + ms; sockets.size > 0 && Date.now() < deadline; await sleep(POLL_MS)) {
      server.closeIdleConnections();
      // Node does not count a connection as idle before its first request.
      for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
    }
  };
  server.prependListener('request', (_request, response) => response.setHeader('connection', 'close'));
  server.close();
  await waitUpTo(drainMs);
  for (const socket of sockets) controllerOf(socket).abort(reason);
  await waitUpTo(FAREWELL_MS);
  server.closeAllConnections();
}
