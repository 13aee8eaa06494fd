import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connect, RemoteA2aAgent, textOf } from '../../src/index.ts';
import { startStockAgent } from '../peers/index.js';
import { ROOT, scratchFolder, startServer } from '../support/cli.ts';
import { answerOf, ask, NO_WAIT, POSTGRES_URL, scratchDatabase } from '../support/hosting.ts';
import { closing, startGateway } from '../support/mock-agent.ts';
import { stateOf } from '../support/scenarios.ts';

/** A stock agent behind a gateway, which notes the tasks that it is given. */
async function delegate(version) {
  const { url: own } = closing(await startStockAgent({ version }));
  const ids = new Set();
  const note = (call, next) => {
    const onEvent = (event) => ids.add(event.task?.id ?? [...ids][0]) && call.onEvent(event);
    return next(call.onEvent ? { ...call, onEvent } : call);
  };
  const { url } = await startGateway(own, { interceptors: [note] });
  const direct = await connect(own);
  const tasks = () => Promise.all([...ids].map((id) => direct.getTask({ id })));
  return { url, tasks, states: async () => (await tasks()).map((task) => stateOf({ task })).join(' ') };
}

test.for(['sqlite', 'postgres'])('delegations on %s outlast kill -9', async (kind, { skip }) => {
  skip(kind === 'postgres' && !POSTGRES_URL, 'TEST_POSTGRES_URL is not set');
  const store = kind === 'postgres' ? await scratchDatabase() : `sqlite:${join(scratchFolder(), 'tasks.db')}`;
  const [billing, shipping] = await Promise.all(['0.3', '1.0'].map(delegate));
  let server;
  async function restart() {
    server?.child.kill('SIGKILL');
    await server?.exited;
    const env = { DELEGATES: `${billing.url} ${shipping.url}` };
    server = await startServer(['serve', join(ROOT, 'test/fixtures/orchestrator.js'), '--store', store], { env });
    return connect(server.url);
  }
  const send = async (remote, ...request) => (await remote.sendMessage(ask(...request))).task;

  let remote = await restart();
  const { id: taskId, contextId } = await send(remote, 'ask');
  const abandoned = await send(remote, 'ask', { contextId });
  const running = await send(remote, 'wait', { contextId }, NO_WAIT);
  await expect.poll(shipping.states).toBe('INPUT_REQUIRED INPUT_REQUIRED WORKING');
  await expect.poll(billing.states).toMatch(/WORKING$/);
  // Nothing shows when the delegates' ids have been saved.
  await new Promise((resolve) => setTimeout(resolve, 300));

  remote = await restart();
  expect(stateOf({ task: await send(remote, 'Oslo', { taskId }) })).toBe('INPUT_REQUIRED');
  await expect.poll(shipping.states, { timeout: 15_000 }).toBe('INPUT_REQUIRED INPUT_REQUIRED CANCELED');
  expect(stateOf({ task: await remote.getTask({ id: running.id }) })).toBe('FAILED');
  await expect.poll(billing.states).toMatch(/CANCELED$/);

  remote = await restart();
  const task = await send(remote, 'Rome', { taskId });
  expect([textOf(task.status.message), answerOf(task)]).toEqual(['refund,Oslo,Rome', 'refundOsloRome']);
  await remote.cancelTask({ id: abandoned.id });
  await expect.poll(shipping.states).toBe('COMPLETED CANCELED CANCELED');
  await expect.poll(billing.states).toBe('COMPLETED COMPLETED COMPLETED CANCELED COMPLETED CANCELED');

  await send(remote, 'hi', { contextId });
  expect(new Set((await shipping.tasks()).map((one) => one.contextId)).size).toBe(1);
});

test('cancel() says so when a 0.3 agent that cannot stream has not named a task, and leaves the one before', async () => {
  const { url } = closing(await startStockAgent({ version: '0.3', card: { capabilities: {} } }));
  const agent = new RemoteA2aAgent(url);
  const { task: before } = await agent.send('ask');
  agent.contextId = undefined;
  agent.send('wait').catch(() => {});
  await expect(agent.cancel()).rejects.toMatchObject({ code: 'UNSUPPORTED_OPERATION', message: /use stream/ });
  expect(stateOf({ task: await (await connect(url)).getTask(before) })).toBe('INPUT_REQUIRED');
});
