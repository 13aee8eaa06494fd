// SDK 0.3.14 on Express.
import { DefaultRequestHandler, InMemoryTaskStore } from 'a2a-sdk-0.3/server';
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from 'a2a-sdk-0.3/server/express';
import { A2AService, grpcService } from 'a2a-sdk-0.3/server/grpc';
import express from 'express';
import { listen, listenGrpc } from '../../test/peers/listen.js';
import { CARD, executor03 } from './executors.js';

const app = express();
const server = await listen(app);
const grpc = await listenGrpc(server);
const { url } = server;
const card = {
  ...CARD,
  url,
  additionalInterfaces: [
    { url, transport: 'HTTP+JSON' },
    { url: grpc.address, transport: 'GRPC' },
  ],
  protocolVersion: '0.3.0',
  capabilities: { streaming: true, pushNotifications: true },
  supportsAuthenticatedExtendedCard: true,
};
const requestHandler = new DefaultRequestHandler(
  card,
  new InMemoryTaskStore(),
  executor03,
  undefined,
  undefined,
  undefined,
  async () => card,
);
const options = { requestHandler, userBuilder: UserBuilder.noAuthentication };
const [jsonRpc, rest] = [jsonRpcHandler(options), restHandler(options)];
app.use(express.json({ limit: '40mb' }));
app.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }));
app.use((request, response, next) => (request.path === '/' ? jsonRpc : rest)(request, response, next));
grpc.server.addService(A2AService, grpcService(options));
console.log(url);
