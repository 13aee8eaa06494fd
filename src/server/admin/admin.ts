import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { toA2aError } from '../../model/errors.js';
import { isLoopback } from '../../model/hosts.js';
import { UNSTATED_VERSION } from '../../wire/versions.js';
import { checkHost } from '../address.js';
import type { Router } from '../router.js';
import type { Metrics } from './metrics.js';
import { statusPage } from './status-page.js';

/** Serves the status page and the metrics. They have no authentication, so they get a port of their own. */
export async function listenAdmin(
  { endpoints, settings }: Router,
  metrics: Metrics,
  host: string,
  port: number,
): Promise<Server> {
  async function answer(path: string | undefined): Promise<[status: number, type: string, body: string]> {
    if (path !== '/' && path !== '/metrics')
      return [404, 'text/plain', 'The status page is at /, and the metrics are at /metrics\n'];
    const health = await Promise.all(
      endpoints.map(async ([own, { agent }]): Promise<[string, boolean]> => [own, await isUp(agent.isReady?.())]),
    );
    const agentsUp = new Map(health.sort());
    if (path === '/metrics') return [200, 'text/plain; version=0.0.4', metrics.toText(agentsUp)];
    return [200, 'text/html', statusPage(metrics, agentsUp, !settings.versions.includes(UNSTATED_VERSION))];
  }

  const server = createServer(async (request, response) => {
    try {
      checkHost(request.headers, {
        ...settings,
        isLoopback: isLoopback(host),
        trustProxy: false,
        publicUrl: undefined,
      });
      const [status, type, body] = await answer(request.url?.split('?')[0]);
      response.writeHead(status, { 'content-type': `${type}; charset=utf-8`, 'cache-control': 'no-store' }).end(body);
    } catch (error) {
      response.writeHead(toA2aError(error).httpStatus ?? 500).end();
    }
  });
  await once(server.listen({ host, port }), 'listening');
  return server;
}

const HEALTH_WAIT_MS = 2000;

/** An agent that hangs is down, and must not hold up the page. */
function isUp(check: Promise<boolean> | undefined): Promise<boolean> {
  return Promise.race([
    check ?? true,
    new Promise<boolean>((resolve) => setTimeout(resolve, HEALTH_WAIT_MS, false).unref()),
  ]);
}
