// A client and an agent on @a2a-js/sdk 0.3.
import * as clientModule from 'a2a-sdk-0.3/client';
import { GrpcTransportFactory } from 'a2a-sdk-0.3/client/grpc';
import { DefaultRequestHandler, InMemoryTaskStore } from 'a2a-sdk-0.3/server';
import * as expressModule from 'a2a-sdk-0.3/server/express';
import * as grpcModule from 'a2a-sdk-0.3/server/grpc';
import { executor } from '../../peers/agent-0.3.js';
import { collect, createClient, digest, serveAgent, serveRequests } from './harness.js';

function handlerFor(card) {
  const scripted = executor();
  const execute = ({ userMessage, taskId, contextId, task }, bus) => {
    const digests = userMessage.parts
      .filter(({ file }) => file?.bytes)
      .map(({ file }) => ({ kind: 'text', text: digest(Buffer.from(file.bytes, 'base64')) }));
    const parts = [...userMessage.parts, ...digests];
    return scripted.execute({ userMessage: { ...userMessage, parts }, taskId, contextId, task }, bus);
  };
  return new DefaultRequestHandler(card, new InMemoryTaskStore(), { ...scripted, execute });
}

const connections = new Map();
const call =
  (work) =>
  async ({ client: name, params }) => {
    const { client, headers } = connections.get(name);
    return work(client, params, { serviceParameters: { ...headers } });
  };

serveRequests({
  startAgent: (args) => serveAgent(args, expressModule, grpcModule, handlerFor),
  async connect(args) {
    const client = await createClient(args, clientModule, GrpcTransportFactory);
    connections.set(args.client, { client, headers: args.headers });
    return client.agentCard;
  },
  send: call((client, ...args) => client.sendMessage(...args)),
  stream: call((client, ...args) => collect(client.sendMessageStream(...args))),
  get: call((client, ...args) => client.getTask(...args)),
  cancel: call((client, ...args) => client.cancelTask(...args)),
  setWebhook: call((client, ...args) => client.setTaskPushNotificationConfig(...args)),
});
