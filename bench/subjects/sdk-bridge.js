// The gateway that SDK 1.3.0 can be made into: its server's transport layer calling its client, with no task store.

import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from 'a2a-sdk-1/client';

import { serveOnEveryWire } from './sdk-1-transports.js';

const constant = (value) => async () => value;
const legacyCompat = { enabled: true };
const factory = new ClientFactory({
  transports: [new JsonRpcTransportFactory({ legacyCompat })],
  cardResolver: new DefaultAgentCardResolver({ legacyCompat }),
});
const client = await factory.createFromUrl(process.argv[2]);

const card = await client.getAgentCard();

await serveOnEveryWire((supportedInterfaces) => ({
  getAgentCard: constant({ ...card, supportedInterfaces }),
  sendMessage: (params) => client.sendMessage(params),
  sendMessageStream: (params) => client.sendMessageStream(params),
  getTask: (params) => client.getTask(params),
  listTasks: (params) => client.listTasks(params),
  cancelTask: (params) => client.cancelTask(params),
  resubscribe: (params) => client.resubscribeTask(params),
  createTaskPushNotificationConfig: (params) => client.createTaskPushNotificationConfig(params),
  getTaskPushNotificationConfig: (params) => client.getTaskPushNotificationConfig(params),
  listTaskPushNotificationConfigs: (params) => client.listTaskPushNotificationConfig(params),
  deleteTaskPushNotificationConfig: (params) => client.deleteTaskPushNotificationConfig(params),
  getAuthenticatedExtendedAgentCard: () => client.getAgentCard(),
}));
