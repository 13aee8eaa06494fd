import { createPrivateKey, X509Certificate } from 'node:crypto';
import { isLoopback, isUnspecified } from '../model/hosts.js';
import { Router } from '../server/http/router.js';
import type { AgentsByPath } from '../server/served-agent.js';
import type { ServerSettings } from '../server/settings.js';
import type { AdminListener } from './admin/server.js';
import { DEFAULT_DRAIN_MS, drain } from './drain.js';
import type { GrpcListener } from './grpc/server.js';
import { type HttpListener, listenHttp } from './http/server.js';
import { createMonitor } from './monitor.js';

/** Where and how a server listens. */
export interface ListenOptions {
  /** The address to listen on. Default 127.0.0.1. */
  host?: string;
  /** The HTTP port. With 0, the system picks a free one. Default 8080. */
  port?: number;
  /** A port on which to serve gRPC too. Default: no gRPC. */
  grpcPort?: number;
  /** The `host:port` at which callers reach gRPC, for the card. Default: the HTTP host and `grpcPort`. */
  grpcPublicAddress?: string;
  /** A port on which to serve the status page and Prometheus metrics. Default: neither is served. */
  adminPort?: number;
  /** The address that `adminPort` listens on. Default 127.0.0.1. */
  adminHost?: string;
  /** Where the status page keeps its counts if there is no SQL store. Default `.a2a-interop/usage`. */
  usageFolder?: string;
  /** The certificate chain and private key, in PEM, with which to serve HTTP and gRPC over TLS. Default: no TLS. */
  tls?: { cert: Buffer; key: Buffer };
  /** How long `close` waits for calls in progress. Default 20,000. */
  drainMs?: number;
  /**
   * How long `close` first keeps serving with `/readyz` at 503, so that a load balancer stops sending calls. Default 0.
   */
  drainNoticeMs?: number;
}

/** A running server. */
export interface Listening {
  /** Where the server can be reached from this machine. */
  url: string;
  /** The gRPC port, if gRPC is served. */
  grpcPort?: number;
  /** The URL of the status page, if `adminPort` was given. */
  adminUrl?: string;
  /** Stops accepting calls, and waits for those in progress. Any that are left after `drainMs` end with an error. */
  close(drainMs?: number): Promise<void>;
}

export interface ReloadableServer extends Listening {
  /** Serves other agents, settings and certificates on the same ports. If it throws, nothing has changed. */
  reconfigure(createAgents: (url: string) => AgentsByPath, base: ServerSettings, tls: ListenOptions['tls']): void;
}

/** `createAgents` is given the server's own URL. Nothing is answered until every port is open and it has returned. */
export async function listen(
  createAgents: (url: string) => AgentsByPath,
  base: ServerSettings,
  options: ListenOptions,
): Promise<ReloadableServer> {
  const { host = '127.0.0.1', port = 8080, grpcPort, adminPort, adminHost = '127.0.0.1', tls } = options;
  if (tls) checkCertificate(tls);
  let http: HttpListener | undefined;
  const urlOn = (hostname: string) => `${tls ? 'https' : 'http'}://${hostname}:${http?.port}`;
  const ownUrl = () => urlOn(reachableAt(host));

  let grpc: GrpcListener | undefined;
  let admin: AdminListener | undefined;
  let router: Router;
  const monitor = await createMonitor(options);
  const settingsFor = (agents: AgentsByPath, given: ServerSettings): ServerSettings => ({
    ...given,
    listensOnLoopback: isLoopback(host),
    grpc: grpc && { port: grpc.port, isShared: agents.size > 1, publicAddress: options.grpcPublicAddress },
    health: monitor.health,
    observers: [...given.observers, ...monitor.observersFor(agents), ...(admin?.observers ?? [])],
  });
  try {
    if (adminPort !== undefined) admin = await (await import('./admin/server.js')).listenAdmin(adminHost, adminPort);
    if (grpcPort !== undefined) grpc = await (await import('./grpc/server.js')).listenGrpc(host, grpcPort, tls);
    // HTTP opens last, and gets its router in the same turn of the event loop. The other ports hold what comes early.
    http = await listenHttp(host, port, tls);
    const agents = createAgents(ownUrl());
    router = new Router(agents, settingsFor(agents, base));
    http.serve(router);
    grpc?.serve(router, urlOn);
    monitor.start(router);
    admin?.serve({ router, monitor, url: ownUrl() });
  } catch (error) {
    http?.destroy();
    grpc?.destroy();
    admin?.close();
    throw error;
  }

  const listeners = grpc ? [http, grpc] : [http];
  const close = async (drainMs = options.drainMs ?? DEFAULT_DRAIN_MS) => {
    await drain(listeners, router, {
      drainMs,
      noticeMs: options.drainNoticeMs ?? 0,
      afterCalls: () => monitor.usage.close(),
    });
    admin?.close();
  };
  let closing: Promise<void> | undefined;
  return {
    url: ownUrl(),
    adminUrl: admin && `http://${reachableAt(adminHost)}:${admin.port}`,
    grpcPort: grpc?.port,
    reconfigure(create, settings, certificate) {
      if (!certificate !== !tls) throw new TypeError('TLS cannot be turned on or off without a restart');
      if (certificate) checkCertificate(certificate);
      const agents = create(ownUrl());
      router.configure(agents, settingsFor(agents, settings));
      if (certificate) for (const listener of listeners) listener.setCertificate(certificate);
    },
    close: (drainMs) => (closing ??= close(drainMs)),
  };
}

/** OpenSSL takes an empty file, or a key of another type than the certificate's, and then fails every handshake. */
function checkCertificate(tls: NonNullable<ListenOptions['tls']>): void {
  try {
    process.getBuiltinModule('node:tls').createSecureContext(tls);
    if (new X509Certificate(tls.cert).checkPrivateKey(createPrivateKey(tls.key))) return;
    throw new Error('the key is not that of the certificate');
  } catch (cause) {
    const { reason, message } = cause as Error & { reason?: string };
    throw new Error(`The TLS certificate and key cannot be used: ${reason ?? message}`, { cause });
  }
}

function reachableAt(host: string): string {
  return isUnspecified(host) ? '127.0.0.1' : host.includes(':') ? `[${host}]` : host;
}
