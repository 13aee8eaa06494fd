import type { RequestRecord } from '../../model/call-record.js';
import { isAuthError } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import { errorForCaller } from '../../pipeline/observers.js';
import { withServerInterfaces } from '../cards/interfaces.js';
import type { Endpoint } from '../endpoint.js';
import { publicUrlOf } from '../http/address.js';
import type { HttpExchange } from '../http/exchange.js';
import { respondWithJson, wantsPage } from '../http/responses.js';
import type { Router } from '../http/router.js';
import { cardWithin, listAgents } from './directory.js';
import type { Document } from './document.js';
import { agentPage, fleetPage, problemPage } from './landing-pages.js';

const CARD_WAIT_MS = 3000;

/** Answers a GET of an agent's URL by a browser, or of a fleet's root by anyone. `endpoint` is the agent that is there. */
export async function respondWithLanding(
  exchange: HttpExchange,
  router: Router,
  record: RequestRecord,
  endpoint?: Endpoint,
): Promise<void> {
  const { endpoints, settings } = router;
  if (!wantsPage(exchange))
    return respondWithJson(exchange, 200, { agents: await listAgents(exchange, endpoints) }, { vary: 'Accept' });
  if (endpoint) {
    const others = endpoint.path === '' ? endpoints.filter((other) => other !== endpoint) : [];
    return respondWithAgentPage(exchange, endpoint, others, record);
  }
  const authenticates = endpoints.some(({ agent }) => agent.authenticate);
  const url = publicUrlOf(exchange, '', settings);
  respondWithPage(exchange, 200, fleetPage(await listAgents(exchange, endpoints), url, authenticates));
}

async function respondWithAgentPage(
  exchange: HttpExchange,
  endpoint: Endpoint,
  others: Endpoint[],
  record: RequestRecord,
): Promise<void> {
  const { agent, path, settings } = endpoint;
  const url = publicUrlOf(exchange, path, settings);
  try {
    const [served, listed] = await Promise.all([
      cardWithin(endpoint, exchange.headers, CARD_WAIT_MS),
      listAgents(exchange, others),
    ]);
    const card = withServerInterfaces(served.card, url, path, settings);
    const authenticates = agent.authenticate !== undefined;
    respondWithPage(
      exchange,
      200,
      agentPage({ card, url, versions: settings.versions, authenticates, others: listed }),
    );
  } catch (failure) {
    const error = errorForCaller(failure, exchange.signal);
    if (!exchange.signal.aborted) record.error = error;
    const page = isAuthError(error)
      ? problemPage('This agent is private', 'It shows its card only to callers with credentials.')
      : problemPage('This agent is not answering', `${error.message}.`);
    respondWithPage(exchange, error.httpStatus ?? 500, page, error.headers);
  }
}

function respondWithPage(exchange: HttpExchange, status: number, { markup, policy }: Document, more?: HeaderMap): void {
  const headers = {
    ...more,
    'content-type': 'text/html; charset=utf-8',
    'content-security-policy': `${policy}; frame-ancestors 'none'`,
    'x-content-type-options': 'nosniff',
    'referrer-policy': 'no-referrer',
    'cache-control': 'no-store',
    vary: 'Accept',
  };
  exchange.respond(status, headers, markup);
}
