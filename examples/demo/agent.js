// A small agent on the stock 0.3 SDK. It knows nothing of 1.0, or of this package.
import { once } from 'node:events';
import { DefaultRequestHandler, InMemoryTaskStore } from 'a2a-sdk-0.3/server';
import { agentCardHandler, jsonRpcHandler, UserBuilder } from 'a2a-sdk-0.3/server/express';
import express from 'express';

const executor = {
  async execute({ userMessage, taskId, contextId }, bus) {
    const text = userMessage.parts.map((part) => part.text ?? '').join('');
    const artifact = { artifactId: 'answer', parts: [{ kind: 'text', text: text.toUpperCase() }] };
    bus.publish({ kind: 'task', id: taskId, contextId, status: { state: 'working' }, history: [userMessage] });
    bus.publish({ kind: 'artifact-update', taskId, contextId, artifact, lastChunk: true });
    bus.publish({ kind: 'status-update', taskId, contextId, status: { state: 'completed' }, final: true });
    bus.finished();
  },
  async cancelTask() {},
};

export async function startDemoAgent() {
  const app = express();
  const server = app.listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  const card = {
    protocolVersion: '0.3.0',
    name: 'Shouter',
    description: 'Repeats what you say, in capitals',
    version: '1.0.0',
    url,
    capabilities: { streaming: true },
    defaultInputModes: ['text/plain'],
    defaultOutputModes: ['text/plain'],
    skills: [{ id: 'shout', name: 'Shout', description: 'Turns text into capitals', tags: ['demo'] }],
  };
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  app.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }));
  app.use(jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
  return { url, server };
}
