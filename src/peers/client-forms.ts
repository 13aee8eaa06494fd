import { isObject } from '../model/json.js';
import { agnoClient } from './agno-client.js';
import { fasta2aClient } from './fasta2a.js';
import type { ClientForm } from './peer.js';

// Apart from index.ts, so that a client's bundle holds none of this.

const CLIENT_FORMS: readonly ClientForm[] = [agnoClient, fasta2aClient];

export function clientFormOf(path: string, body: unknown, statedVersion: string | undefined): ClientForm | undefined {
  // Only the method names of 0.3 have a slash.
  if (!isObject(body) || typeof body.method !== 'string' || !body.method.includes('/')) return undefined;
  const message = isObject(body.params) && isObject(body.params.message) ? body.params.message : undefined;
  const isSend = body.method === 'message/send' || body.method === 'message/stream';
  const clues = { path, envelope: body, isSend, message, statedVersion };
  return CLIENT_FORMS.find((form) => form.isSenderOf(clues));
}
