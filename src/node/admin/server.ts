import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { CallObserver } from '../../model/call-record.js';
import { toA2aError } from '../../model/errors.js';
import { getHeader } from '../../model/headers.js';
import { isLoopback } from '../../model/hosts.js';
import { checkHost } from '../../server/http/address.js';
import type { Router } from '../../server/http/router.js';
import { OLDEST_VERSION } from '../../wire/versions.js';
import { Metrics } from './metrics.js';
import { statusPage } from './status-page.js';
import { VersionUse } from './version-use.js';

export interface AdminListener {
  port: number;
  metrics: CallObserver;
  /** Requests wait until this is called. */
  serve(router: Router): void;
  close(): void;
}

/** Serves the status page and the metrics. They have no authentication, so they get a port of their own. */
export async function listenAdmin(host: string, port: number): Promise<AdminListener> {
  const metrics = new Metrics();
  const use = new VersionUse();
  let serve!: AdminListener['serve'];
  const ready = new Promise<Router>((resolve) => {
    serve = resolve;
  });

  async function answer(path: string | undefined): Promise<[status: number, type: string, body: string]> {
    if (path !== '/' && path !== '/metrics')
      return [404, 'text/plain', 'The status page is at /, and the metrics are at /metrics\n'];
    const { endpoints, settings } = await ready;
    const health = await Promise.all(
      endpoints.map(async ({ path, agent }): Promise<[string, boolean]> => [path, await isUp(agent.isReady?.())]),
    );
    const agentsUp = new Map(health.sort());
    const { counters, versions } = settings;
    if (path === '/metrics') return [200, 'text/plain; version=0.0.4', await metrics.toText(counters, agentsUp)];
    const isRetired = !versions.includes(OLDEST_VERSION);
    return [200, 'text/html', statusPage({ use, losses: counters.losses, agentsUp, isRetired })];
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
    metrics: {
      callBegan(record) {
        const { agent, version, operation, headers } = record;
        if (operation && operation !== 'extensionMethod' && version !== 'other')
          use.record(agent, version, getHeader(headers, 'user-agent'));
        metrics.callBegan(record);
      },
      callEnded: (record) => metrics.callEnded(record),
    },
    serve,
    close: () => server.close().closeAllConnections(),
  };
}

const HEALTH_WAIT_MS = 2000;

/** An agent that hangs is down, and must not hold up the page. */
function isUp(check: Promise<boolean> | undefined): Promise<boolean> {
  return Promise.race([
    check ?? true,
    new Promise<boolean>((resolve) => setTimeout(resolve, HEALTH_WAIT_MS, false).unref()),
  ]);
}
