// The cases speak 1.0 JSON. This translation is the tests' own, so that it cannot share a fault with the product's.
import { randomUUID } from 'node:crypto';
import { CARD } from '../peers/script.js';

const common = { ...CARD, capabilities: { streaming: true, pushNotifications: true } };
const flows = { clientCredentials: { tokenUrl: 'https://login.example/token', scopes: { read: 'Read' } } };

function partTo03({ text, data, raw, mediaType, filename, metadata }) {
  if (raw) return { kind: 'file', file: { bytes: raw, mimeType: mediaType, name: filename }, metadata };
  return data ? { kind: 'data', data, metadata } : { kind: 'text', text, metadata };
}

const partFrom03 = ({ text, data, file }) => (file ? { raw: file.bytes, mediaType: file.mimeType } : { text, data });
const withParts = (holder) => holder && { ...holder, parts: holder.parts.map(partFrom03) };
const withStatus = ({ status, ...rest }) => ({
  ...rest,
  status: { state: `TASK_STATE_${status.state.toUpperCase().replace('-', '_')}`, message: withParts(status.message) },
});
const taskFrom03 = (task) => ({ ...withStatus(task), artifacts: task.artifacts?.map(withParts) });

export const DIALECTS = {
  0.3: {
    card: (binding) => ({ ...common, protocolVersion: '0.3.0', url: '{address}', preferredTransport: binding }),
    security: {
      securitySchemes: {
        apiKey: { type: 'apiKey', in: 'header', name: 'X-API-Key' },
        bearer: { type: 'http', scheme: 'bearer' },
        oauth: { type: 'oauth2', flows },
      },
      security: [{ apiKey: [] }, { bearer: [] }, { oauth: ['read'] }],
    },
    request: ({ parts, wait = true, webhook, ...ids }) => ({
      message: { kind: 'message', role: 'user', messageId: randomUUID(), ...ids, parts: parts.map(partTo03) },
      configuration: { blocking: wait, pushNotificationConfig: webhook },
    }),
    webhook: (taskId, target) => ({ taskId, pushNotificationConfig: target }),
    task: taskFrom03,
    event(event) {
      if (event.kind === 'task') return { task: taskFrom03(event) };
      if (event.kind === 'message') return { message: withParts(event) };
      if (event.kind === 'status-update') return { statusUpdate: withStatus(event) };
      return { artifactUpdate: { ...event, artifact: withParts(event.artifact) } };
    },
  },
  '1.0': {
    card: (binding) => ({
      ...common,
      supportedInterfaces: [{ url: '{address}', protocolBinding: binding, protocolVersion: '1.0' }],
    }),
    security: {
      securitySchemes: {
        apiKey: { apiKeySecurityScheme: { location: 'header', name: 'X-API-Key' } },
        bearer: { httpAuthSecurityScheme: { scheme: 'bearer' } },
        oauth: { oauth2SecurityScheme: { flows } },
      },
      securityRequirements: [{ apiKey: { list: [] } }, { bearer: { list: [] } }, { oauth: { list: ['read'] } }].map(
        (schemes) => ({ schemes }),
      ),
    },
    request: ({ wait = true, webhook, ...message }) => ({
      message: { role: 'ROLE_USER', messageId: randomUUID(), ...message },
      configuration: { returnImmediately: !wait, taskPushNotificationConfig: webhook },
    }),
    webhook: (taskId, target) => ({ taskId, ...target }),
    task: (task) => task,
    event: (event) => event,
  },
};
