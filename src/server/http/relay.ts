import type { RequestRecord } from '../../model/call-record.js';
import { REQUEST_ID_HEADER } from '../../model/request-id.js';
import type { Endpoint } from '../endpoint.js';
import type { RelayedPost } from '../served-agent.js';
import { parseBodyOfAnyType } from './body.js';
import type { HttpExchange } from './exchange.js';
import { respondSafely, respondWithJson } from './responses.js';

/** Answers an agent's POST to the relay address with this `key`. */
export function respondToRelayPost(exchange: HttpExchange, endpoint: Endpoint, key: string): Promise<void> {
  const { settings, agent, path } = endpoint;
  const { headers, signal } = exchange;
  async function relay(record: RequestRecord): Promise<void> {
    const post: RelayedPost = {
      headers,
      signal,
      expectedBytes: Math.min(Number(headers['content-length']) || 0, settings.maxRequestBytes),
      readJson: async (reservation) =>
        parseBodyOfAnyType(await exchange.readBody(settings.maxRequestBytes, reservation), headers, endpoint.reading),
      record,
    };
    const status = (await agent.relayWebhook?.(key, post)) ?? 404;
    respondWithJson(exchange, status, {}, { [REQUEST_ID_HEADER]: record.requestId });
  }
  return respondSafely(exchange, settings, relay, { agent: path, operation: 'notify' });
}
