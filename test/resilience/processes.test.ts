import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import Sqlite from 'libsql';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { connect } from '../../src/index.ts';
import { ROOT, runCli, scratchFolder, startServer } from '../support/cli.ts';
import {
  answerOf,
  ask,
  NO_WAIT,
  numbers,
  POSTGRES_URL,
  scratchDatabase,
  sql,
  streamedText,
  webhook,
} from '../support/hosting.ts';
import { collect } from '../support/http.ts';

const COUNTER = join(ROOT, 'test/fixtures/counter.js');
const SHARED_STORES = [
  { name: 'SQLite', make: async () => `sqlite:${join(scratchFolder(), 'tasks.db')}` },
  { name: 'PostgreSQL', make: scratchDatabase, skip: !POSTGRES_URL },
];

async function replicasOf(store) {
  const NOTES = join(scratchFolder(), 'notes');
  const start = async (...args) => {
    const server = await startServer(
      ['serve', COUNTER, '--store', store, '--allow-webhook-host', '127.0.0.1', ...args],
      { env: { NOTES } },
    );
    const kill = (signal = 'SIGKILL') => server.child.kill(signal) && server.exited;
    return { ...(await connect(server.url)), kill };
  };
  return { start, notes: () => readFileSync(NOTES, 'utf8').trim().split('\n') };
}
const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 100 });

describe.each(SHARED_STORES)('on $name', ({ name, make, skip }) => {
  beforeEach((context) => context.skip(skip === true, 'TEST_POSTGRES_URL is not set'));

  test('what a caller was told survives kill -9; paused tasks go on, running ones fail, and webhooks catch up', async () => {
    const { start } = await replicasOf(await make());
    let isUp = false;
    const hook = await webhook(() => (isUp ? 200 : 503));
    const first = await start();
    const { task: done } = await first.sendMessage(
      ask('count 2', {}, { taskPushNotificationConfig: { url: hook.url } }),
    );
    const { task: paused } = await first.sendMessage(ask('ask'));
    const told = [];
    const streaming = first
      .sendStreamingMessage(ask('count 100000 1'))
      .pipe((event) => void (told.push(event) === 50 && first.kill()));
    await expect(streaming).rejects.toMatchObject({ code: 'STREAM_CUT' });

    isUp = true;
    const second = await start();
    const expectFailed = async () => {
      const running = await second.getTask({ id: told[0].task.id });
      expect(running.status).toMatchObject({
        state: 'TASK_STATE_FAILED',
        message: { parts: [{ text: expect.stringContaining('server stopped') }] },
      });
      expect(answerOf(running).startsWith(streamedText(told))).toBe(true);
    };
    await (name === 'SQLite' ? expectFailed() : eventually(expectFailed));
    expect(await second.getTask({ id: done.id })).toEqual(done);
    expect(answerOf((await second.sendMessage(ask('so', { taskId: paused.id }))).task)).toBe('after 2 messages');
    await eventually(() =>
      expect(hook.states().join().replaceAll('TASK_STATE_', '')).toBe('SUBMITTED,WORKING,chunk,chunk,COMPLETED'),
    );
  });

  test("a second process leaves the first's tasks alone, follows them with nothing lost or doubled, and cancels them", async () => {
    const { start, notes } = await replicasOf(await make());
    const a = await start();
    const { task: endless } = await a.sendMessage(ask('count 2 100000', {}, NO_WAIT));
    const b = await start();

    const hook = await webhook();
    const { task } = await a.sendMessage(ask('count 400 2', {}, NO_WAIT));
    await b.createTaskPushNotificationConfig({ taskId: task.id, url: hook.url });
    const streams = await Promise.all(
      [a, b, b].map((replica, index) =>
        delay(index * 50).then(() => collect(replica.subscribeToTask({ id: task.id }))),
      ),
    );
    expect(streams.map(streamedText)).toEqual(Array(3).fill(numbers(400)));
    await eventually(() => expect(hook.states().at(-1)).toBe('TASK_STATE_COMPLETED'));
    expect(numbers(400).endsWith(streamedText(hook.posts.map(({ body }) => body)))).toBe(true);

    const onA = a.subscribeToTask({ id: endless.id })[Symbol.asyncIterator]();
    expect((await onA.next()).value.task.status.state).toBe('TASK_STATE_WORKING');
    expect((await b.cancelTask({ id: endless.id })).status.state).toBe('TASK_STATE_CANCELED');
    expect((await collect(onA)).map(({ statusUpdate }) => statusUpdate.status.state)).toEqual(['TASK_STATE_CANCELED']);
    await eventually(() => expect(notes()).toContain('abort count 2 100000'));

    const answer = ask('so', { taskId: (await a.sendMessage(ask('ask'))).task.id });
    const [onFirst, onSecond] = await Promise.all([a.sendMessage(answer), b.sendMessage(answer)]);
    expect([onFirst, notes().filter((note) => note === 'run so').length]).toEqual([onSecond, 1]);
  });

  test('the tasks of a process that dies are failed by another, whose subscribers hear of it', async () => {
    const { start } = await replicasOf(await make());
    const [a, b] = await Promise.all([start(), start()]);
    const { task } = await a.sendMessage(ask('count 2 100000', {}, NO_WAIT));
    const events = b.subscribeToTask({ id: task.id })[Symbol.asyncIterator]();
    await events.next();
    await a.kill();
    expect((await collect(events)).at(-1).statusUpdate.status.state).toBe('TASK_STATE_FAILED');
  });

  test('SIGTERM lets a short task finish, and fails a long one with the reason', async () => {
    const { start } = await replicasOf(await make());
    const first = await start('--drain', '2');
    const tasks = await Promise.all(
      ['count 2 200', 'count 2 100000'].map(async (text) => (await first.sendMessage(ask(text, {}, NO_WAIT))).task),
    );
    expect((await first.kill('SIGTERM')).status).toBe(0);
    const second = await start();
    expect(await Promise.all(tasks.map(async ({ id }) => (await second.getTask({ id })).status.state))).toEqual([
      'TASK_STATE_COMPLETED',
      'TASK_STATE_FAILED',
    ]);
  });
});

describe('a SQLite file', () => {
  test('is made under the working directory by default, for its owner alone', async () => {
    const cwd = scratchFolder();
    await startServer(['serve', COUNTER], { cwd });
    expect(statSync(join(cwd, '.a2a-interop/tasks.db')).mode & 0o777).toBe(0o600);
  });

  test.each([
    ['PRAGMA user_version = 99', 'schema version 99'],
    ['CREATE TABLE mine (a)', "another program's database"],
    [undefined, 'not a database'],
  ])('after "%s" is refused untouched', async (statement, reason) => {
    const file = join(scratchFolder(), 'tasks.db');
    if (statement) new Sqlite(file).exec(statement);
    else writeFileSync(file, 'some notes '.repeat(100));
    const before = readFileSync(file);
    expect(await runCli(['serve', COUNTER, '--store', `sqlite:${file}`, '--port', '0'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(reason),
    });
    expect(readFileSync(file)).toEqual(before);
  });
});

test.runIf(POSTGRES_URL)('a newer PostgreSQL schema is refused', async () => {
  const url = await scratchDatabase();
  await sql(url, 'CREATE TABLE a2a_schema AS SELECT 99 AS version');
  expect(await runCli(['serve', COUNTER, '--store', url, '--port', '0'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('schema version 99'),
  });
});
