import { randomUUID } from 'node:crypto';
import { DefaultRequestHandler, InMemoryTaskStore } from 'a2a-sdk-0.3/server';
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from 'a2a-sdk-0.3/server/express';
import * as sdkGrpc from 'a2a-sdk-0.3/server/grpc';
import express from 'express';
import { listen, listenGrpc } from './listen.js';
import { CARD, PATHS, script } from './script.js';

const say = (text, ids) => ({
  kind: 'message',
  role: 'agent',
  messageId: randomUUID(),
  parts: [{ kind: 'text', text }],
  ...ids,
});

export function executor() {
  const running = new Map();
  const status = (ids, state, text) => ({
    kind: 'status-update',
    ...ids,
    status: { state, message: text && say(text, ids), timestamp: new Date().toISOString() },
    final: state !== 'working',
  });
  return {
    async execute({ userMessage, taskId, contextId, task }, bus) {
      const ids = { taskId, contextId };
      const controller = new AbortController();
      running.set(taskId, { controller, ids });
      const text = userMessage.parts[0].text ?? '';
      if (!task && !text.startsWith('reply'))
        bus.publish({ kind: 'task', id: taskId, contextId, status: { state: 'submitted' }, history: [userMessage] });
      for await (const step of script({ text, isFollowUp: Boolean(task), signal: controller.signal })) {
        const parts = step.echo ? userMessage.parts : [{ kind: 'text', text: step.chunk }];
        if (step.reply) bus.publish(say(step.reply, { contextId }));
        else if (step.state) bus.publish(status(ids, step.state, step.text));
        else
          bus.publish({
            kind: 'artifact-update',
            ...ids,
            artifact: { artifactId: 'answer', parts },
            append: step.append,
            lastChunk: step.lastChunk,
          });
      }
      running.delete(taskId);
      bus.finished();
    },
    async cancelTask(taskId, bus) {
      const { controller, ids } = running.get(taskId);
      bus.publish(status(ids, 'canceled'));
      controller.abort();
    },
  };
}

/** An agent on the stock 0.3 SDK that offers one binding. */
export async function startAgent({ binding = 'JSONRPC', port, card: changes } = {}) {
  const app = express();
  const server = await listen(app, port);
  const grpc = binding === 'GRPC' && (await listenGrpc(server));
  const url = grpc ? grpc.address : server.url + PATHS[binding];
  const card = {
    ...CARD,
    protocolVersion: '0.3.0',
    url,
    preferredTransport: binding,
    capabilities: { streaming: true, pushNotifications: true },
    supportsAuthenticatedExtendedCard: true,
    ...changes,
  };
  const extendedCard = async () => ({ ...card, description: 'The extended card' });
  const requestHandler = new DefaultRequestHandler(
    card,
    new InMemoryTaskStore(),
    executor(),
    undefined,
    undefined,
    undefined,
    extendedCard,
  );
  const handler = binding === 'JSONRPC' ? jsonRpcHandler : restHandler;
  app.use(express.json({ limit: '40mb' }));
  app.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }));
  const options = { requestHandler, userBuilder: UserBuilder.noAuthentication };
  if (grpc) grpc.server.addService(sdkGrpc.A2AService, sdkGrpc.grpcService(options));
  else app.use(PATHS[binding], handler(options));
  return server;
}
