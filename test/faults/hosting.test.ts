import { execSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { connect } from '../../src/index.ts';
import { CLI, ROOT, scratchFolder, startProcess, startServer } from '../support/cli.ts';
import { answerOf, ask, NO_WAIT, numbers, scratchDatabase, streamedText, webhook } from '../support/hosting.ts';
import { collect } from '../support/http.ts';

const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 100 });
const serving = (store) => [
  'serve',
  join(ROOT, 'test/fixtures/counter.js'),
  '--store',
  store,
  '--allow-webhook-host',
  '127.0.0.1',
];
const sqlite = () => `sqlite:${join(scratchFolder(), 'tasks.db')}`;

async function expectKept(store, tasks) {
  const remote = await connect((await startServer(serving(store))).url);
  for (const task of tasks) expect(await remote.getTask({ id: task.id })).toEqual(task);
}

test('webhooks that hang or fail hold up neither tasks nor other webhooks', async () => {
  const remote = await connect((await startServer(serving('memory'))).url);
  const hooks = await Promise.all([
    webhook(() => new Promise(() => {})),
    webhook(() => 500),
    webhook((_, response) => response.destroy() && 500),
  ]);
  const sound = await webhook();
  const send = async ({ url }) =>
    (await remote.sendMessage(ask('count 3', {}, { taskPushNotificationConfig: { url } }))).task;
  for (const task of await Promise.all(Array.from({ length: 150 }, (_, index) => send(hooks[index % 3]))))
    expect(answerOf(task)).toBe(numbers(3));
  await send(sound);
  await eventually(() => expect(sound.states()).toContain('TASK_STATE_COMPLETED'));
  for (const hook of hooks) expect(hook.attempts()).toBeGreaterThan(0);
});

test('SIGTERM under load answers or refuses each call, and keeps all that it answered', async () => {
  const store = sqlite();
  const { url, child, exited } = await startServer(serving(store));
  const remote = await connect(url);
  const tasks = [];
  const senders = Array.from({ length: 32 }, async () => {
    for (;;) tasks.push((await remote.sendMessage(ask('count 3 10'))).task);
  });
  const stopped = Promise.allSettled(senders);
  await eventually(() => expect(tasks.length).toBeGreaterThan(200));
  child.kill('SIGTERM');
  for (const { reason } of await stopped) expect(reason.code).toBe('UNAVAILABLE');
  expect((await exited).status).toBe(0);
  expect(new Set(tasks.map(answerOf))).toEqual(new Set([numbers(3)]));
  await expectKept(store, tasks);
});

test('a store that cannot write refuses new tasks clearly, still reads, and keeps all that it answered', async () => {
  const store = sqlite();
  // A limit on file size stands for a full disk.
  const server = startProcess('bash', [
    '-c',
    'ulimit -f 1000; exec "$@"',
    '-',
    process.execPath,
    CLI,
    ...serving(store),
    '--port',
    '0',
  ]);
  const remote = await connect((await server.printed(/http:\S+(?=\n)/))[0]);
  const tasks = [];
  const filling = async () => {
    for (;;)
      tasks.push((await remote.sendMessage(ask('count 1', { metadata: { padding: 'x '.repeat(10_000) } }))).task);
  };
  await expect(filling()).rejects.toMatchObject({
    code: 'UNAVAILABLE',
    message: expect.stringContaining('task store'),
  });
  expect(await remote.getTask({ id: tasks[0].id })).toEqual(tasks[0]);
  await server.printed(/the task store failed/, 'stderr');
  server.child.kill('SIGKILL');
  await expectKept(store, tasks);
});

const CONTROL = process.env.TEST_POSTGRES_CONTROL;

test.runIf(CONTROL)(
  'a running task and its streams on two replicas outlive a crash of PostgreSQL',
  async () => {
    const store = await scratchDatabase();
    const [one, other] = await Promise.all([0, 1].map(async () => connect((await startServer(serving(store))).url)));
    const { task: earlier } = await one.sendMessage(ask('count 2'));
    const { id } = (await one.sendMessage(ask('count 100 50', {}, NO_WAIT))).task;
    const streams = Promise.all([one, other].map((remote) => collect(remote.subscribeToTask({ id }))));
    await delay(500);
    execSync(`${CONTROL} -m immediate stop`);
    try {
      await expect(other.sendMessage(ask('count 2'))).rejects.toThrow('The task store is unavailable');
    } finally {
      execSync(`${CONTROL} start`, { stdio: 'ignore' });
    }
    expect((await streams).map(streamedText)).toEqual([numbers(100), numbers(100)]);
    expect((await other.getTask({ id })).status.state).toBe('TASK_STATE_COMPLETED');
    await expectKept(store, [earlier]);
  },
  60_000,
);
