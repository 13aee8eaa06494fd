import { randomUUID } from 'node:crypto';
import { ClientFactory, ClientFactoryOptions } from 'a2a-sdk-0.3/client';
import { GrpcTransportFactory } from 'a2a-sdk-0.3/client/grpc';

// The scenarios speak 1.0 JSON. This translation is the tests' own, so that it cannot share a fault with the product's.

function partTo03({ text, raw, url, data, filename, mediaType, metadata }) {
  if (text !== undefined) return { kind: 'text', text, metadata };
  if (data !== undefined) return { kind: 'data', data, metadata };
  return {
    kind: 'file',
    file: { ...(raw === undefined ? { uri: url } : { bytes: raw }), name: filename, mimeType: mediaType },
    metadata,
  };
}

function partFrom03({ kind, text, data, file, metadata }) {
  if (kind !== 'file') return kind === 'text' ? { text, metadata } : { data, metadata };
  return { raw: file.bytes, url: file.uri, filename: file.name, mediaType: file.mimeType || undefined, metadata };
}

const withParts = (holder) =>
  holder && {
    ...holder,
    parts: holder.parts.map(partFrom03),
    role: holder.role && `ROLE_${holder.role.toUpperCase()}`,
  };
const statusFrom03 = ({ state, message }) => ({
  state: `TASK_STATE_${state.toUpperCase().replace('-', '_')}`,
  message: withParts(message),
});
const taskFrom03 = (task) => ({
  ...task,
  status: statusFrom03(task.status),
  artifacts: task.artifacts?.map(withParts),
  history: task.history?.map(withParts),
});

function eventFrom03(event) {
  if (event.kind === 'task') return { task: taskFrom03(event) };
  if (event.kind === 'message') return { message: withParts(event) };
  if (event.kind === 'status-update') return { statusUpdate: { ...event, status: statusFrom03(event.status) } };
  return { artifactUpdate: { ...event, artifact: withParts(event.artifact) } };
}

async function* events(stream) {
  for await (const event of stream) yield eventFrom03(event);
}

const targetTo03 = ({ authentication, ...target }) => ({
  ...target,
  authentication: authentication && { schemes: [authentication.scheme], credentials: authentication.credentials },
});
const configFrom03 = ({ taskId, pushNotificationConfig }) => ({ taskId, ...pushNotificationConfig });

/** The stock 0.3 client, behind the interface that the scenarios use. */
export async function stockClient(url, binding, options) {
  const factory = new ClientFactory(
    ClientFactoryOptions.createFrom(ClientFactoryOptions.default, {
      transports: [new GrpcTransportFactory()],
      preferredTransports: [binding],
    }),
  );
  const client = await factory.createFromUrl(url);
  const params = ({ parts, wait = true, webhook, ...message }) => ({
    message: { kind: 'message', role: 'user', messageId: randomUUID(), ...message, parts: parts.map(partTo03) },
    configuration: { blocking: wait, pushNotificationConfig: webhook && targetTo03(webhook) },
  });
  return {
    version: '0.3',
    binding,
    native: client,
    send: async (message) => eventFrom03(await client.sendMessage(params(message), options)),
    stream: (message) => events(client.sendMessageStream(params(message), options)),
    get: async (id, historyLength) => taskFrom03(await client.getTask({ id, historyLength }, options)),
    cancel: async (id) => taskFrom03(await client.cancelTask({ id }, options)),
    subscribe: (id) => events(client.resubscribeTask({ id }, options)),
    extendedCard: () => client.getAgentCard(options),
    setWebhook: async (taskId, target) =>
      configFrom03(
        await client.setTaskPushNotificationConfig({ taskId, pushNotificationConfig: targetTo03(target) }, options),
      ),
    getWebhook: async (id, pushNotificationConfigId) =>
      configFrom03(await client.getTaskPushNotificationConfig({ id, pushNotificationConfigId }, options)),
    listWebhooks: async (id) => (await client.listTaskPushNotificationConfig({ id }, options)).map(configFrom03),
    deleteWebhook: (id, pushNotificationConfigId) =>
      client.deleteTaskPushNotificationConfig({ id, pushNotificationConfigId }, options),
  };
}
