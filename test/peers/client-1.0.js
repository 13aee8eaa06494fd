import { randomUUID } from 'node:crypto';
import {
  ListTasksRequest,
  ListTasksResponse,
  Message,
  SendMessageRequest,
  StreamResponse,
  Task,
  TaskPushNotificationConfig,
} from 'a2a-sdk-1';
import { ClientFactory, ClientFactoryOptions } from 'a2a-sdk-1/client';
import { GrpcTransportFactory } from 'a2a-sdk-1/client/grpc';

async function* events(stream) {
  for await (const event of stream) yield StreamResponse.toJSON(event);
}

/** The stock 1.x client with no 0.3 compatibility, behind the interface that the scenarios use. */
export async function stockClient(url, binding, options) {
  const factory = new ClientFactory(
    ClientFactoryOptions.createFrom(ClientFactoryOptions.default, {
      transports: [new GrpcTransportFactory()],
      preferredTransports: [binding],
    }),
  );
  const client = await factory.createFromUrl(url);
  const params = ({ wait = true, webhook, ...message }) =>
    SendMessageRequest.fromJSON({
      message: { role: 'ROLE_USER', messageId: randomUUID(), ...message },
      configuration: { returnImmediately: !wait, taskPushNotificationConfig: webhook },
    });
  const tenant = '';
  const config = TaskPushNotificationConfig;
  return {
    version: '1.0',
    binding,
    native: client,
    async send(message) {
      const { wait = true } = message;
      client.config = { polling: !wait };
      const result = await client.sendMessage(params(message), options);
      return 'messageId' in result ? { message: Message.toJSON(result) } : { task: Task.toJSON(result) };
    },
    stream: (message) => events(client.sendMessageStream(params(message), options)),
    get: async (id, historyLength) => Task.toJSON(await client.getTask({ tenant, id, historyLength }, options)),
    list: async (filters) =>
      ListTasksResponse.toJSON(await client.listTasks(ListTasksRequest.fromJSON(filters), options)),
    cancel: async (id) => Task.toJSON(await client.cancelTask({ tenant, id }, options)),
    subscribe: (id) => events(client.resubscribeTask({ tenant, id }, options)),
    extendedCard: () => client.getAgentCard(options),
    setWebhook: async (taskId, target) =>
      config.toJSON(await client.createTaskPushNotificationConfig(config.fromJSON({ taskId, ...target }), options)),
    getWebhook: async (taskId, id) =>
      config.toJSON(await client.getTaskPushNotificationConfig({ tenant, taskId, id }, options)),
    listWebhooks: async (taskId) =>
      (
        await client.listTaskPushNotificationConfig({ tenant, taskId, pageSize: 0, pageToken: '' }, options)
      ).configs.map(config.toJSON),
    deleteWebhook: (taskId, id) => client.deleteTaskPushNotificationConfig({ tenant, taskId, id }, options),
  };
}
