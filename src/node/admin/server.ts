import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { CallObserver } from '../../model/call-record.js';
import { toA2aError } from '../../model/errors.js';
import { isLoopback } from '../../model/hosts.js';
import { checkHost } from '../../server/http/address.js';
import type { Router } from '../../server/http/router.js';
import type { Monitor } from '../monitor.js';
import { Activity } from './activity.js';
import { Metrics } from './metrics.js';
import { statusPage } from './status/page.js';
import { gatherStatus } from './status/status.js';

interface WatchedServer {
  router: Router;
  monitor: Monitor;
  /** The server's URL, as reached from this machine. */
  url: string;
}

export interface AdminListener {
  port: number;
  observers: CallObserver[];
  /** Requests wait until this is called. */
  serve(server: WatchedServer): void;
  close(): void;
}

/** Serves the status page and the metrics. They have no authentication, so they get a port of their own. */
export async function listenAdmin(host: string, port: number): Promise<AdminListener> {
  const metrics = new Metrics();
  const activity = new Activity();
  let serve!: AdminListener['serve'];
  const ready = new Promise<WatchedServer>((resolve) => {
    serve = resolve;
  });

  async function answer(path: string | undefined): Promise<[status: number, type: string, body: string]> {
    if (path !== '/' && path !== '/metrics')
      return [404, 'text/plain', 'The status page is at /, and the metrics are at /metrics\n'];
    const { router, monitor, url } = await ready;
    if (path === '/') return [200, 'text/html', statusPage(await gatherStatus(router, monitor, activity, url))];
    const health = await Promise.all(
      router.endpoints.map(async (endpoint) => [endpoint.path, (await monitor.health.report(endpoint)).isUp] as const),
    );
    return [200, 'text/plain; version=0.0.4', await metrics.toText(router.settings.counters, new Map(health.sort()))];
  }

  const server = createServer(async (request, response) => {
    try {
      checkHost(request.headers, { listensOnLoopback: isLoopback(host), trustProxy: false, publicUrl: undefined });
      const [status, type, body] = await answer(request.url?.split('?')[0]);
      response.writeHead(status, { 'content-type': `${type}; charset=utf-8`, 'cache-control': 'no-store' }).end(body);
    } catch (error) {
      response.writeHead(toA2aError(error).httpStatus ?? 500).end();
    }
  });
  await once(server.listen({ host, port }), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    observers: [metrics, activity],
    serve,
    close: () => server.close().closeAllConnections(),
  };
}
