import { randomUUID } from 'node:crypto';
import { AgentCard, Message, Part, Task, TaskStatusUpdateEvent } from 'a2a-sdk-1';
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from 'a2a-sdk-1/server';
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from 'a2a-sdk-1/server/express';
import * as sdkGrpc from 'a2a-sdk-1/server/grpc';
import express from 'express';
import { listen, listenGrpc } from './listen.js';
import { CARD, PATHS, script } from './script.js';

const say = (text, ids) => ({ role: 'ROLE_AGENT', messageId: randomUUID(), parts: [{ text }], ...ids });

export function executor() {
  const running = new Map();
  const status = (ids, state, text) =>
    AgentEvent.statusUpdate(
      TaskStatusUpdateEvent.fromJSON({
        ...ids,
        status: {
          state: `TASK_STATE_${state.toUpperCase().replace('-', '_')}`,
          message: text && say(text, ids),
          timestamp: new Date().toISOString(),
        },
      }),
    );
  return {
    async execute({ userMessage, taskId, contextId, task }, bus) {
      const ids = { taskId, contextId };
      const controller = new AbortController();
      running.set(taskId, { controller, ids });
      const { content } = userMessage.parts[0];
      const text = content.$case === 'text' ? content.value : '';
      const submitted = {
        ...Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_SUBMITTED' } }),
        history: [userMessage],
      };
      if (!text.startsWith('reply'))
        bus.publish(AgentEvent.task(task ? { ...task, status: submitted.status } : submitted));
      for await (const step of script({ text, isFollowUp: Boolean(task), signal: controller.signal })) {
        const parts = step.echo ? userMessage.parts : [Part.fromJSON({ text: step.chunk })];
        const artifact = { artifactId: 'answer', name: '', description: '', parts, extensions: [] };
        if (step.reply) bus.publish(AgentEvent.message(Message.fromJSON(say(step.reply, { contextId }))));
        else if (step.state) bus.publish(status(ids, step.state, step.text));
        else
          bus.publish(
            AgentEvent.artifactUpdate({
              ...ids,
              artifact,
              append: step.append ?? false,
              lastChunk: step.lastChunk ?? false,
            }),
          );
      }
      // The SDK also calls `cancelTask` for a task that is paused.
      if (task || !text.startsWith('ask')) running.delete(taskId);
      bus.finished();
    },
    async cancelTask(taskId, bus) {
      const { controller, ids } = running.get(taskId);
      bus.publish(status(ids, 'canceled'));
      controller.abort();
    },
  };
}

/** An agent on the stock 1.x SDK that offers one binding, with no 0.3 compatibility. */
export async function startAgent({ binding = 'JSONRPC', port, card: changes } = {}) {
  const app = express();
  const server = await listen(app, port);
  const grpc = binding === 'GRPC' && (await listenGrpc(server));
  const url = grpc ? grpc.address : server.url + PATHS[binding];
  const card = AgentCard.fromJSON({
    ...CARD,
    supportedInterfaces: [{ url, protocolBinding: binding, protocolVersion: '1.0' }],
    capabilities: { streaming: true, pushNotifications: true, extendedAgentCard: true },
    ...changes,
  });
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
  app.use(express.json({ limit: '40mb', type: ['application/json', 'application/a2a+json'] }));
  app.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }));
  const options = { requestHandler, userBuilder: UserBuilder.noAuthentication };
  if (grpc) grpc.server.addService(sdkGrpc.A2AService, sdkGrpc.grpcService(options));
  else app.use(PATHS[binding], handler(options));
  return server;
}
