// Another team's agent, on the official SDK 1.x. It uses nothing of a2a-interop.
import type { AddressInfo } from 'node:net';
import { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from 'a2a-sdk-1';
import { AgentEvent, type AgentExecutor, DefaultRequestHandler, InMemoryTaskStore } from 'a2a-sdk-1/server';
import { agentCardHandler, jsonRpcHandler, UserBuilder } from 'a2a-sdk-1/server/express';
import express from 'express';

/** The tasks that have not finished, each with the function that cancels it. */
const open = new Map<string, () => void>();

function status(ids: object, state: string, text?: string) {
  const message = text && { messageId: crypto.randomUUID(), role: 'ROLE_AGENT', parts: [{ text }] };
  return AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ ...ids, status: { state, message } }));
}

const executor: AgentExecutor = {
  async execute({ userMessage, taskId, contextId, task }, bus) {
    const ids = { taskId, contextId };
    const contents = userMessage.parts.map(({ content }) => content);
    const request = contents.find((content) => content?.$case === 'text')?.value ?? '';
    const photo = contents.find((content) => content?.$case === 'raw')?.value;
    const order = /\d+/.exec(request)?.[0];
    console.log(`shipping: ${request}${photo ? `, with a photo of ${photo.length} bytes` : ''} (context ${contextId})`);

    const canceled = new Promise<void>((resolve) =>
      open.set(taskId, () => {
        bus.publish(status(ids, 'TASK_STATE_CANCELED'));
        resolve();
      }),
    );
    const working = Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_WORKING' } });
    bus.publish(AgentEvent.task({ ...working, history: task?.history ?? [] }));
    // The carrier never calls back, so a trace goes on until it is cancelled.
    if (request.startsWith('Trace')) return canceled;
    const isReturn = request.startsWith('Return');
    if (isReturn && !photo) return bus.publish(status(ids, 'TASK_STATE_INPUT_REQUIRED', 'Please send a photo of it.'));

    const label = { filename: 'label.txt', mediaType: 'text/plain', raw: btoa(`RETURN ${order}\n`) };
    const parts = isReturn
      ? [{ text: 'Here is the return label.' }, label]
      : [{ text: `Order ${order} was delivered.` }];
    const artifact = { artifactId: 'answer', parts };
    bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ ...ids, artifact })));
    bus.publish(status(ids, 'TASK_STATE_COMPLETED'));
    open.delete(taskId);
  },
  async cancelTask(taskId) {
    console.log('shipping: cancelled');
    open.get(taskId)?.();
    open.delete(taskId);
  },
};

const app = express();
const server = app.listen(Number(process.env.SHIPPING_PORT ?? 9002), '127.0.0.1', (error) => {
  if (error) throw error;
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const card = AgentCard.fromJSON({
    name: 'Shipping',
    description: 'Looks up and traces parcels, and arranges returns',
    version: '1.0.0',
    supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
    capabilities: { streaming: true },
    defaultInputModes: ['text/plain', 'image/png', 'image/jpeg'],
    defaultOutputModes: ['text/plain'],
  });
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  app.use(express.json({ limit: '20mb' }));
  app.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }));
  app.use(jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
  console.log(`shipping: listening on ${url}`);
});
