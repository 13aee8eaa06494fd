import { text as readText } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { gateway, memoryStore } from '../../src/index.ts';
import { listen } from '../peers/listen.js';
import { CARD } from '../peers/script.js';
import { quiet } from './http.ts';

export const task03 = (state = 'completed', rest = {}) => ({
  kind: 'task',
  id: 't',
  contextId: 'c',
  status: { state },
  ...rest,
});
export const task10 = (state = 'COMPLETED', rest = {}) => ({
  id: 't',
  contextId: 'c',
  status: { state: `TASK_STATE_${state}` },
  ...rest,
});
export const status03 = (state, final) => ({
  kind: 'status-update',
  taskId: 't',
  contextId: 'c',
  status: { state },
  final,
});
export const status10 = (state) => ({
  statusUpdate: { taskId: 't', contextId: 'c', status: { state: `TASK_STATE_${state}` } },
});
export const chunk10 = (text) => ({
  artifactUpdate: { taskId: 't', contextId: 'c', artifact: { artifactId: 'a', parts: [{ text }] }, append: true },
});

export function cardFor(version, url, binding = 'JSONRPC') {
  const card = { ...CARD, capabilities: { streaming: true, pushNotifications: true } };
  if (version === '0.3') return { ...card, protocolVersion: '0.3.0', url, preferredTransport: binding };
  return { ...card, supportedInterfaces: [{ url, protocolBinding: binding, protocolVersion: version }] };
}

/** Stops `server` when the test ends. */
export function closing(server) {
  onTestFinished(() => server.close());
  return server;
}

/** An agent that answers exactly what the test says, for what no SDK would send. It records its calls. */
export async function mockAgent(
  { version = '1.0', binding = 'JSONRPC', card, cardPath = '/.well-known/agent-card.json', headers = {}, port },
  answer,
) {
  const calls = [];
  const server = await listen(async (request, response) => {
    const text = await readText(request);
    const json = (value, status = 200, more = {}) =>
      response
        .writeHead(status, { 'content-type': 'application/json', ...headers, ...more })
        .end(typeof value === 'string' ? value : JSON.stringify(value));
    if (request.method === 'GET' && request.url === cardPath)
      return json({
        ...cardFor(version, `${server.url}/a2a`, binding),
        ...(typeof card === 'function' ? card(server.url) : card),
      });
    if (!request.url.startsWith('/a2a')) return json({ detail: 'Not Found' }, 404);

    const body = text ? JSON.parse(text) : undefined;
    const wrap = (result) => (binding === 'JSONRPC' ? { jsonrpc: '2.0', id: body.id, result } : result);
    const begin = () =>
      response.headersSent ||
      response.writeHead(200, { 'content-type': 'text/event-stream', ...headers }).flushHeaders();
    const call = {
      request,
      response,
      text,
      body,
      json,
      begin,
      headers: request.headers,
      url: request.url,
      method: body?.method,
      params: body?.params,
      result: (result, more) => json(wrap(result), 200, more),
      error: (error, status, more) => json({ jsonrpc: '2.0', id: body.id, error }, status, more),
      event(result) {
        begin();
        return response.write(`data: ${JSON.stringify(wrap(result))}\n\n`);
      },
      stream(results) {
        for (const result of results) call.event(result);
        response.end();
      },
    };
    calls.push(call);
    await answer(call);
  }, port);
  return closing({ ...server, calls });
}

export async function startGateway(source, options) {
  const store = options?.authenticate && memoryStore();
  return closing(
    await gateway(source, { store, port: 0, log: quiet, drainMs: 0, secret: 'a secret for the tests', ...options }),
  );
}

/** A mock agent with a gateway before it. */
export async function fronted(agentOptions, answer, gatewayOptions) {
  const agent = await mockAgent(agentOptions, answer);
  const { url } = await startGateway(agent.url, gatewayOptions);
  return { url, agent, calls: agent.calls };
}
