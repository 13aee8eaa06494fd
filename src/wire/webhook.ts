import { parseJson } from '../model/json/parse.js';
import type { StreamResponse, Task } from '../model/task.js';
import { read } from './read/object.js';
import type { ProtocolVersion } from './version.js';
import { UNSTATED_VERSION } from './versions.js';

/**
 * Whether webhooks of `version` get the whole Task in place of each event.
 * https://github.com/a2aproject/A2A/blob/v0.3.0/docs/specification.md#95-push-notification-setup-and-usage
 */
export function postsWholeTask({ webhookEvents }: ProtocolVersion): boolean {
  return !webhookEvents.includes('artifactUpdate');
}

/** What a webhook of `version` is to be posted for `event`. `loadTask` gives the task as it stands. */
export async function toWebhookEvent(
  { webhookEvents }: ProtocolVersion,
  event: StreamResponse,
  loadTask: () => Promise<Task>,
): Promise<StreamResponse> {
  return webhookEvents.some((kind) => event[kind]) ? event : { task: await loadTask() };
}

/**
 * Parses what an agent of either version posts to a webhook, given as text, bytes or parsed JSON. A 0.3 agent posts the
 * whole task, which is returned as `{ task }`.
 *
 * @example
 * import { parseWebhook } from 'a2a-interop/wire';
 *
 * export async function POST(request: Request) {
 *   // Check the webhook's token first: this function only parses.
 *   const { task, statusUpdate } = parseWebhook(await request.text());
 *   console.log((task ?? statusUpdate)?.status.state);
 *   return new Response(null, { status: 204 });
 * }
 */
export function parseWebhook(body: unknown): StreamResponse {
  const given = body instanceof ArrayBuffer ? new Uint8Array(body) : body;
  const json = typeof given === 'string' || given instanceof Uint8Array ? parseJson(given) : given;
  // This reader takes an event with its 1.0 wrapper or without.
  return read(UNSTATED_VERSION.jsonRpc.codec.readers.event, json, { fromAgent: true }, 'the body');
}
