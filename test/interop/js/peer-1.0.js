// A client and an agent on @a2a-js/sdk 1.x.
import * as sdk from 'a2a-sdk-1';
import * as clientModule from 'a2a-sdk-1/client';
import { GrpcTransportFactory } from 'a2a-sdk-1/client/grpc';
import { DefaultRequestHandler, InMemoryTaskStore } from 'a2a-sdk-1/server';
import * as expressModule from 'a2a-sdk-1/server/express';
import * as grpcModule from 'a2a-sdk-1/server/grpc';
import { executor } from '../../peers/agent-1.0.js';
import { collect, createClient, digest, serveAgent, serveRequests } from './harness.js';

function handlerFor(card) {
  const scripted = executor();
  const execute = ({ userMessage, taskId, contextId, task }, bus) => {
    const digests = userMessage.parts
      .filter(({ content }) => content.$case === 'raw')
      .map(({ content }) => sdk.Part.fromJSON({ text: digest(content.value) }));
    const parts = [...userMessage.parts, ...digests];
    return scripted.execute({ userMessage: { ...userMessage, parts }, taskId, contextId, task }, bus);
  };
  return new DefaultRequestHandler(sdk.AgentCard.fromJSON(card), new InMemoryTaskStore(), {
    ...scripted,
    execute,
  });
}

const connections = new Map();
const call =
  (Request, work) =>
  async ({ client: name, params }) => {
    const { client, headers } = connections.get(name);
    return work(client, Request.fromJSON(params), { serviceParameters: { ...headers } });
  };

serveRequests({
  startAgent: (args) => serveAgent(args, expressModule, grpcModule, handlerFor),
  async connect(args) {
    const client = await createClient(args, clientModule, GrpcTransportFactory);
    connections.set(args.client, { client, headers: args.headers });
    return sdk.AgentCard.toJSON(client.agentCard);
  },
  send: call(sdk.SendMessageRequest, async (client, request, options) => {
    // The SDK waits or not by client, not by call.
    client.config = { polling: request.configuration.returnImmediately };
    const result = await client.sendMessage(request, options);
    return 'messageId' in result ? { message: sdk.Message.toJSON(result) } : { task: sdk.Task.toJSON(result) };
  }),
  stream: call(sdk.SendMessageRequest, (client, ...args) =>
    collect(client.sendMessageStream(...args), sdk.StreamResponse.toJSON),
  ),
  get: call(sdk.GetTaskRequest, (client, ...args) => client.getTask(...args).then(sdk.Task.toJSON)),
  cancel: call(sdk.CancelTaskRequest, (client, ...args) => client.cancelTask(...args).then(sdk.Task.toJSON)),
  setWebhook: call(sdk.TaskPushNotificationConfig, (client, ...args) =>
    client.createTaskPushNotificationConfig(...args),
  ),
});
