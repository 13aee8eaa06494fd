// The gateway that SDK 1.3.0 can be made into: its server's transport layer calling its client, with no task store.

import { AgentCard } from 'a2a-sdk-1';
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from 'a2a-sdk-1/client';
import { LegacyA2AService, legacyGrpcService } from 'a2a-sdk-1/compat/v0_3/server/grpc';
import { jsonRpcHandler, restHandler, UserBuilder } from 'a2a-sdk-1/server/express';
import { A2AService, grpcService } from 'a2a-sdk-1/server/grpc';
import express from 'express';
import { listen, listenGrpc } from '../../test/peers/listen.js';

const legacyCompat = { enabled: true };
const factory = new ClientFactory({
  transports: [new JsonRpcTransportFactory({ legacyCompat })],
  cardResolver: new DefaultAgentCardResolver({ legacyCompat }),
});
const client = await factory.createFromUrl(process.argv[2]);

const app = express();
const server = await listen(app);
const grpc = await listenGrpc(server);
const { url } = server;
const supportedInterfaces = ['1.0', '0.3'].flatMap((protocolVersion) =>
  ['JSONRPC', 'HTTP+JSON', 'GRPC'].map((protocolBinding) => ({
    url: protocolBinding === 'GRPC' ? grpc.address : url,
    protocolBinding,
    protocolVersion,
  })),
);
const card = { ...(await client.getAgentCard()), supportedInterfaces };
const requestHandler = {
  getAgentCard: async () => card,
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
};
const options = { requestHandler, userBuilder: UserBuilder.noAuthentication, legacyCompat };
const [jsonRpc, rest] = [jsonRpcHandler(options), restHandler(options)];
app.use(express.json({ limit: '40mb' }), (request, response, next) => {
  if (request.path === '/') jsonRpc(request, response, next);
  else if (request.path.startsWith('/.well-known')) response.json(AgentCard.toJSON(card));
  else rest(request, response, next);
});
grpc.server.addService(A2AService, grpcService(options));
grpc.server.addService(LegacyA2AService, legacyGrpcService(options));
console.log(url);
