import type { HttpExchange } from './exchange.js';
import { respondWithJson } from './responses.js';
import type { Router } from './router.js';

export function isHealthPath(path: string): boolean {
  return path === '/healthz' || path === '/readyz';
}

/** `/healthz` says that this process is up. `/readyz` says that one of its agents is, too, and that it is not closing. */
export async function respondWithHealth(exchange: HttpExchange, { endpoints, isClosing }: Router, path: string) {
  if (path === '/readyz' && isClosing) return respondWithJson(exchange, 503, { status: 'shutting down' });
  const isUp =
    path === '/healthz' || (await Promise.all(endpoints.map(({ agent }) => agent.isReady?.() ?? true))).includes(true);
  respondWithJson(exchange, isUp ? 200 : 503, { status: isUp ? 'ok' : 'agent unavailable' });
}
