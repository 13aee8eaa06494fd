import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { connect, gateway, postgresStore } from '../../src/index.ts';
import { startProxy } from '../chaos/proxy.js';
import {
  aborted,
  answerOf,
  ask,
  host,
  NO_WAIT,
  POSTGRES_URL,
  scratchDatabase,
  sql,
  webhook,
} from '../support/hosting.ts';
import { quiet } from '../support/http.ts';
import { closing } from '../support/mock-agent.ts';

async function proxiedStore() {
  const database = await scratchDatabase();
  const proxy = await startProxy(database);
  onTestFinished(proxy.close);
  return { database, proxy, store: postgresStore(proxy.url) };
}

/** `run` is given the proxy too. `runs` has the text of each message that the agent has run. */
async function hostBehindProxy(run, options = { authenticate: () => 'ann' }) {
  const { database, proxy, store } = await proxiedStore();
  const runs = [];
  const noting = (turn) => runs.push(turn.text) && run(turn, proxy);
  const { remote } = await host(noting, { store, allowWebhookHosts: ['127.0.0.1'], ...options });
  return { database, proxy, remote, runs };
}

describe.runIf(POSTGRES_URL).each(['answer', 'request', 'time'])('when a write loses its %s', (lose) => {
  test('a new task runs, once', async () => {
    const { proxy, remote, runs } = await hostBehindProxy(() => 'done');
    const request = ask('hi');
    const [{ task }] = await Promise.all([remote.sendMessage(request), proxy.breakAt('COMMIT', lose)]);
    expect(answerOf(task)).toBe('done');
    expect((await remote.sendMessage(request)).task).toEqual(task);
    expect(runs).toEqual(['hi']);
  });

  test('a task that is saved by one statement is answered, and stored once', async () => {
    const { proxy, remote } = await hostBehindProxy(() => 'done', {});
    const [{ task }] = await Promise.all([remote.sendMessage(ask('marker')), proxy.breakAt('marker', lose)]);
    expect(answerOf(task)).toBe('done');
    expect(await remote.getTask({ id: task.id })).toEqual(task);
  });

  test('a running task goes on, with each step saved once', async () => {
    const { remote } = await hostBehindProxy(async function* (_, proxy) {
      for (const text of ['a', 'b']) {
        const broken = proxy.breakAt('COMMIT', lose);
        yield text;
        await broken;
      }
    });
    const { task } = await remote.sendMessage(ask('hi'));
    expect(task.status.state).toBe('TASK_STATE_COMPLETED');
    expect(answerOf(await remote.getTask({ id: task.id }))).toBe('ab');
  });

  test('a cancel is confirmed, and stops the agent', async () => {
    let stopped: Promise<unknown>;
    const { proxy, remote } = await hostBehindProxy(({ signal }) => (stopped = aborted(signal)));
    const { id } = (await remote.sendMessage(ask('hi', {}, NO_WAIT))).task;
    const [task] = await Promise.all([remote.cancelTask({ id }), proxy.breakAt('COMMIT', lose)]);
    expect(task.status.state).toBe('TASK_STATE_CANCELED');
    await stopped;
  });

  test('a webhook gets each event once', async () => {
    const { proxy, remote } = await hostBehindProxy(() => 'done');
    const hook = await webhook();
    const broken = ['a2a_webhooks SET owner = $3', 'SET delivered'].map((text) => proxy.breakAt(text, lose));
    await remote.sendMessage(ask('hi', {}, { taskPushNotificationConfig: { url: hook.url } }));
    await Promise.all(broken);
    await expect.poll(hook.states).toContain('TASK_STATE_COMPLETED');
    expect(hook.states()).toEqual([...new Set(hook.states())]);
  });

  test("a gateway's index records the task", async () => {
    const { proxy, store } = await proxiedStore();
    const agent = await host(() => 'done');
    const front = closing(
      await gateway(agent.url, { store, authenticate: () => 'ann', log: quiet, port: 0, secret: 'x'.repeat(32) }),
    );
    const remote = await connect(front.url);
    const [{ task }] = await Promise.all([remote.sendMessage(ask('hi')), proxy.breakAt('INSERT INTO a2a_tasks', lose)]);
    expect((await remote.listTasks({})).tasks.map(({ id }) => id)).toEqual([task.id]);
  });
});

test.runIf(POSTGRES_URL)("another's identical step is not taken for ours", async () => {
  const { proxy, store } = await proxiedStore();
  closing(store);
  const keys = { id: 'task', agent: 'agent', scope: 'scope', context: 'context' };
  const step = { ...keys, count: 1, snapshot: '{}', state: 'TASK_STATE_WORKING', updatedAt: 1, isRunning: true };
  await store.save({ ...step, after: 0 });
  const claim = () => store.save({ ...step, after: 1, events: '[]' });
  const broken = proxy.breakAt('COMMIT', 'request');
  expect((await Promise.all([claim(), claim(), broken])).slice(0, 2).sort()).toEqual([false, true]);
});

test.runIf(POSTGRES_URL)('a task ends if it turns out to be saved after the server has given up on it', async () => {
  const { database, proxy, remote, runs } = await hostBehindProxy(() => 'done');
  const request = ask('hi');
  const broken = proxy.breakAt('COMMIT').then(() => proxy.setDown(true));
  await expect(remote.sendMessage(request)).rejects.toThrow('The task store is unavailable');
  await broken;
  expect((await sql(database, 'SELECT 1 FROM a2a_tasks WHERE owner IS NOT NULL')).rowCount).toBe(1);
  proxy.setDown(false);
  await sleep(500);

  const { task } = await remote.sendMessage(request, { signal: AbortSignal.timeout(15_000) });
  expect(task.status.state).toBe('TASK_STATE_FAILED');
  expect(runs).toEqual([]);
});
