import type { Endpoint } from '../endpoint.js';
import type { HttpExchange } from './exchange.js';
import { respondWithJson } from './responses.js';

export function isHealthPath(path: string): boolean {
  return path === '/healthz' || path === '/readyz';
}

/** `/healthz` says that this process is up. `/readyz` says that one of its agents is, too. */
export async function respondWithHealth(exchange: HttpExchange, endpoints: readonly Endpoint[], path: string) {
  const isUp =
    path === '/healthz' || (await Promise.all(endpoints.map(({ agent }) => agent.isReady?.() ?? true))).includes(true);
  respondWithJson(exchange, isUp ? 200 : 503, { status: isUp ? 'ok' : 'agent unavailable' });
}
