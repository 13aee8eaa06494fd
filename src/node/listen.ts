import { isLoopback, isUnspecified } from '../model/hosts.js';
import { Router } from '../server/http/router.js';
import type { AgentsByPath } from '../server/served-agent.js';
import type { ServerSettings } from '../server/settings.js';
import type { AdminListener } from './admin/server.js';
import { drain } from './drain.js';
import type { GrpcListener } from './grpc/server.js';
import { type HttpListener, listenHttp } from './http/server.js';
import { createMonitor } from './monitor.js';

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
  /** Where the status page keeps its counts if there is no SQL store. Default `.a2a-interop/usage`. */
  usageFolder?: string;
  /** Listen with TLS, given this certificate chain and its key in PEM. */
  tls?: { cert: Buffer; key: Buffer };
  /** How long `close` lets calls in flight go on. Default 20,000. */
  drainMs?: number;
  /** How long `close` first goes on serving with `/readyz` at 503, so that a load balancer turns away. Default 0. */
  drainNoticeMs?: number;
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
  let http: HttpListener | undefined;
  const urlOn = (hostname: string) => `${tls ? 'https' : 'http'}://${hostname}:${http?.port}`;

  let grpc: GrpcListener | undefined;
  let admin: AdminListener | undefined;
  let router: Router;
  const monitor = await createMonitor(options);
  try {
    if (adminPort !== undefined) admin = await (await import('./admin/server.js')).listenAdmin(adminHost, adminPort);
    if (grpcPort !== undefined) grpc = await (await import('./grpc/server.js')).listenGrpc(host, grpcPort, tls);
    // HTTP opens last, and gets its router in the same turn of the event loop. The other ports hold what comes early.
    http = await listenHttp(host, port, tls);
    const agents = createAgents(urlOn(reachableAt(host)));
    router = new Router(agents, {
      ...base,
      listensOnLoopback: isLoopback(host),
      grpc: grpc && { port: grpc.port, isShared: agents.size > 1, publicAddress: options.grpcPublicAddress },
      health: monitor.health,
      observers: [...base.observers, ...monitor.observersFor(agents), ...(admin?.observers ?? [])],
    });
    http.serve(router);
    grpc?.serve(router, urlOn);
    monitor.start(router);
    admin?.serve({ router, monitor, url: urlOn(reachableAt(host)) });
  } catch (error) {
    http?.destroy();
    grpc?.destroy();
    admin?.close();
    throw error;
  }

  const listeners = grpc ? [http, grpc] : [http];
  const close = async (drainMs = options.drainMs ?? 20_000) => {
    await drain(listeners, router, {
      drainMs,
      noticeMs: options.drainNoticeMs ?? 0,
      afterCalls: () => monitor.usage.close(),
    });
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
