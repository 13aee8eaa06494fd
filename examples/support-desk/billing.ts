// Another team's agent, on the official SDK 0.3. It uses nothing of a2a-interop.
import type { AddressInfo } from 'node:net';
import type { AgentCard, Part } from 'a2a-sdk-0.3';
import { type AgentExecutor, DefaultRequestHandler, InMemoryTaskStore } from 'a2a-sdk-0.3/server';
import { agentCardHandler, jsonRpcHandler, UserBuilder } from 'a2a-sdk-0.3/server/express';
import express from 'express';

function answer(request: string): Part[] {
  const order = /\d+/.exec(request)?.[0];
  if (!request.startsWith('Refund')) return [{ kind: 'text', text: `Order ${order} cost 40 euros.` }];
  const file = { name: 'credit-note.csv', mimeType: 'text/csv', bytes: btoa(`order,euros\n${order},-40\n`) };
  return [
    { kind: 'text', text: `Order ${order} is refunded.` },
    { kind: 'file', file },
  ];
}

const executor: AgentExecutor = {
  async execute({ userMessage, taskId: id, contextId }, bus) {
    const request = userMessage.parts.find((part) => part.kind === 'text')?.text ?? '';
    console.log(`billing: ${request} (context ${contextId})`);
    const artifacts = [{ artifactId: 'answer', parts: answer(request) }];
    bus.publish({ kind: 'task', id, contextId, artifacts, status: { state: 'working' } });
    bus.publish({ kind: 'status-update', taskId: id, contextId, status: { state: 'completed' }, final: true });
    bus.finished();
  },
  async cancelTask() {},
};

const app = express();
const server = app.listen(Number(process.env.BILLING_PORT ?? 9001), '127.0.0.1', (error) => {
  if (error) throw error;
  const card: AgentCard = {
    name: 'Billing',
    description: 'Looks up and refunds payments',
    version: '1.0.0',
    protocolVersion: '0.3.0',
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    capabilities: { streaming: true },
    defaultInputModes: ['text/plain'],
    defaultOutputModes: ['text/plain', 'text/csv'],
    skills: [],
  };
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  app.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }));
  app.use(jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
  console.log(`billing: listening on ${card.url}`);
});
