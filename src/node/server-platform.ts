import type { ServerPlatform } from '../server/platform.js';
import { processBudget } from './budget.js';
import { hasRoomFor } from './stderr.js';
import { currentTracer } from './tracing/lazy.js';
import { undiciWebhookClient } from './webhook-client.js';
import '#bundle-support';
import { isUtf8 } from 'node:buffer';
import { createHash, createPrivateKey, type JsonWebKey } from 'node:crypto';

export const NODE_SERVER_PLATFORM: ServerPlatform = {
  webhookClient: undiciWebhookClient,
  budget: processBudget,
  toPrivateJwk: (key) =>
    createPrivateKey(typeof key === 'string' ? key : { key: key as JsonWebKey, format: 'jwk' }).export({
      format: 'jwk',
    }),
  hashLongText: (text) => createHash('sha256').update(text).digest('base64url'),
  isUtf8,
  setImmediate: (work) => void setImmediate(work),
  cancelRemoteTask: async (url, id) => (await import('./cancel-remote-task.js')).cancelRemoteTask(url, id),
  tracer: currentTracer,
  printLog(line) {
    if (hasRoomFor(line)) console.error(line);
  },
  endsWithRequest: false,
};
