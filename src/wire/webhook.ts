import type { StreamResponse } from '../model/task.js';
import { parseJson } from './json.js';
import { read } from './read/object.js';
import { UNSTATED_VERSION } from './versions.js';

/**
 * Reads what an agent of either version posts to a webhook, as text, bytes or parsed JSON.
 * The whole Task of 0.3 comes out as `{ task }`.
 */
export function parseWebhook(body: unknown): StreamResponse {
  const json = typeof body === 'string' || body instanceof Uint8Array ? parseJson(body) : body;
  // This reader takes an event with its 1.0 wrapper or without.
  return read(UNSTATED_VERSION.jsonRpc.codec.readers.event, json, { fromAgent: true }, 'the body');
}
