import type { HttpExchange } from './exchange.js';
import { respondWithJson } from './responses.js';
import type { Router } from './router.js';

export function isHealthPath(path: string): boolean {
  return path === '/healthz' || path === '/readyz';
}

/** `/healthz` says that this process is up. `/readyz` says that one of its agents is, too, and that it is not closing. */
export async function respondWithHealth(exchange: HttpExchange, router: Router, path: string) {
  if (path === '/healthz' || (await router.isReady())) return respondWithJson(exchange, 200, { status: 'ok' });
  respondWithJson(exchange, 503, { status: router.isClosing ? 'shutting down' : 'agent unavailable' });
}
