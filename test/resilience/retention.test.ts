import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { duration } from '../../src/cli/flags/parsers.ts';
import {
  apiKeyAuth,
  connect,
  gateway,
  inputRequired,
  memoryStore,
  postgresStore,
  reply,
  sqliteStore,
  toA2a,
} from '../../src/index.ts';
import { stringifyJson } from '../../src/model/json/stringify.ts';
import counter from '../fixtures/counter.js';
import { ROOT, scratchFolder, startServer } from '../support/cli.ts';
import { ask, host, POSTGRES_URL, scratchDatabase, sql, webhook } from '../support/hosting.ts';
import { quiet } from '../support/http.ts';
import { closing } from '../support/mock-agent.ts';

const HOUR = 3_600_000;
const authenticate = apiKeyAuth({ alice: 'a' });
const alice = { headers: { 'x-api-key': 'a' } };
const allowWebhookHosts = ['127.0.0.1'];
const eventually = (read) => expect.poll(read, { timeout: 15_000 });
const exists = (remote, id) =>
  remote.getTask({ id }).then(
    () => true,
    (error) => (error.code === 'TASK_NOT_FOUND' ? false : error),
  );

/** Moves the clock on. Timers keep their real pace. */
function skipAhead(ms) {
  const now = Date.now() + ms;
  vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true });
  vi.setSystemTime(now);
}
afterEach(() => vi.useRealTimers());

/** Each gives a store and, for a database, a way to count rows. */
const OPEN = {
  memory: async () => ({ store: memoryStore() }),
  async SQLite() {
    const file = join(scratchFolder(), 'tasks.db');
    const count = async (from) => closing(new Sqlite(file)).prepare(`SELECT count(*) AS n FROM ${from}`).get().n;
    return { store: sqliteStore(file), count };
  },
  async PostgreSQL() {
    const url = await scratchDatabase();
    const count = async (from) => Number((await sql(url, `SELECT count(*) AS n FROM ${from}`)).rows[0].n);
    return { store: postgresStore(url), count };
  },
};

describe.each(Object.keys(OPEN))('on the %s store', (name) => {
  let store;
  let count;
  beforeEach(async ({ skip }) => {
    skip(name === 'PostgreSQL' && !POSTGRES_URL, 'TEST_POSTGRES_URL is not set');
    ({ store, count } = await OPEN[name]());
  });

  test('the events of tasks that were ended from outside are pruned, and settled webhooks are not looked at', async () => {
    const { remote } = await host(counter, { store, allowWebhookHosts });
    const hook = await webhook();
    const start = async (configuration) => (await remote.sendMessage(ask('ask', {}, configuration))).task;
    const paused = await start({ taskPushNotificationConfig: { url: hook.url } });
    const cancelled = await remote.cancelTask({ id: (await start()).id });
    // As a crash leaves a task, and as release 0.1.0 left a cancelled one: its end is only in the log.
    const { id, contextId } = await start();
    const status = { state: 'TASK_STATE_FAILED', timestamp: new Date().toISOString() };
    const events = stringifyJson([{ statusUpdate: { taskId: id, contextId, status } }]);
    const after = (await store.load(id)).count;
    await store.save({ id, after, count: 1, events, state: status.state, updatedAt: Date.now(), isRunning: false });
    const failed = await remote.getTask({ id });
    await eventually(() => hook.states().at(-1)).toBe('TASK_STATE_INPUT_REQUIRED');

    skipAhead(HOUR);
    for (const task of [paused, cancelled, failed]) {
      await eventually(async () => (await store.readLog(task.id, 0)).entries).toEqual([]);
      expect(await remote.getTask({ id: task.id })).toEqual(task);
    }
    if (count) expect(await count('a2a_webhooks WHERE is_open = 1')).toBe(0);
    await remote.sendMessage(ask('so', { taskId: paused.id }));
    await eventually(() => hook.states().at(-1)).toBe('TASK_STATE_COMPLETED');
  });

  test('retainMs deletes old finished tasks with all their rows, and nothing else', async () => {
    const run = vi.fn(({ text }) => (text === 'ask' ? inputRequired('And?') : text === 'direct' ? reply('Hi') : text));
    const options = { store, authenticate, allowWebhookHosts };
    const remote = await connect((await host(run, { ...options, retainMs: HOUR })).url, alice);
    const keeper = await connect((await host(run, { ...options, id: 'keeper' })).url, alice);
    let isDown = true;
    const hook = await webhook(() => (isDown ? 503 : 200));
    const idOf = async (request, to = remote) => (await to.sendMessage(request)).task.id;
    const owed = await idOf(ask('owed', {}, { taskPushNotificationConfig: { url: hook.url } }));
    const kept = [await idOf(ask('ask')), await idOf(ask('other agent'), keeper)];
    const first = ask('x'.repeat(50_000));
    await remote.sendMessage(ask('direct'));
    const old = await Promise.all([first, ...Array.from({ length: 110 }, () => ask('hi'))].map((each) => idOf(each)));

    skipAhead(HOUR / 2);
    kept.push(await idOf(ask('young')));
    skipAhead(HOUR / 2 + 60_000);
    await eventually(async () => (await remote.listTasks({})).totalSize).toBe(3);
    expect(await Promise.all([old[0], owed, kept[0], kept[2]].map((id) => exists(remote, id)))).toEqual([
      false,
      true,
      true,
      true,
    ]);
    expect(await exists(keeper, kept[1])).toBe(true);

    isDown = false;
    await eventually(() => hook.states().at(-1)).toBe('TASK_STATE_COMPLETED');
    skipAhead(120_000);
    await eventually(() => exists(remote, owed)).toBe(false);
    const others = `NOT IN ('${kept.join("', '")}')`;
    for (const table of count ? ['pieces', 'events', 'messages', 'webhooks'] : [])
      expect([table, await count(`a2a_${table} WHERE task_id ${others}`)]).toEqual([table, 0]);
    if (count) expect(await count('a2a_tasks')).toBe(3);
    expect(await idOf(first)).not.toBe(old[0]);
  });

  test("retainMs on a gateway deletes finished tasks' entries, and keeps conversations that are alive", async () => {
    const agent = await host(({ text, contextId }) =>
      text === 'ask' ? inputRequired('And?') : text === 'task' ? 'done' : reply(contextId),
    );
    const { url } = closing(await gateway(agent.url, { port: 0, store, authenticate, retainMs: HOUR, log: quiet }));
    const remote = await connect(url, alice);
    const send = (text, contextId) => remote.sendMessage(ask(text, { contextId }));
    const isSameConversation = async (contextId) =>
      (await send('where', contextId)).message.parts[0].text === contextId;
    const chatting = (await send('where')).message.contextId;
    const paused = (await send('ask')).task;
    const finished = (await send('task')).task;

    const deleted = vi.spyOn(store, 'deleteExpired');
    for (let round = 0; round < 2; round++) {
      skipAhead(0.8 * HOUR);
      expect(await isSameConversation(chatting)).toBe(true);
    }
    await eventually(() => exists(remote, finished.id)).toBe(false);
    await Promise.all(deleted.mock.results.map(({ value }) => value));
    for (let round = 0; round < 2; round++) {
      skipAhead(0.8 * HOUR);
      expect(await isSameConversation(chatting)).toBe(true);
    }
    deleted.mockClear();
    await eventually(() => deleted.mock.settledResults[0]?.type).toBe('fulfilled');
    expect(await exists(remote, paused.id)).toBe(true);
    const contexts = [chatting, paused.contextId, finished.contextId];
    expect(await Promise.all(contexts.map(isSameConversation))).toEqual([true, true, false]);
  });
});

test('serve and gateway take the time to retain from a variable or a file', async () => {
  const served = await startServer(['serve', join(ROOT, 'test/fixtures/counter.js'), '--store', 'memory'], {
    env: { A2A_INTEROP_RETAIN: '1s' },
  });
  const config = join(scratchFolder(), 'agents.yaml');
  writeFileSync(config, `retain: 1s\nstore: memory\nagents:\n  a: ${(await host(counter)).url}\n`);
  const fronted = await startServer(['gateway', '--config', config], { env: { A2A_INTEROP_API_KEYS: 'alice:a' } });
  await Promise.all(
    [served.url, `${fronted.url}/a2a/a`].map(async (url) => {
      const remote = await connect(url, alice);
      const { id } = (await remote.sendMessage(ask('count 1'))).task;
      await eventually(() => exists(remote, id)).toBe(false);
    }),
  );
});

test('a time to retain must have a unit, and be at least a second', () => {
  expect(['30d', '12h', ' 1.5 m', '90s'].map(duration)).toEqual([720 * HOUR, 12 * HOUR, 90_000, 90_000]);
  for (const bad of ['30', '', '0d', '-1d', '1M', '1ms', '1d12h']) expect(() => duration(bad)).toThrow('such as 30d');
  for (const retainMs of [0, Number.NaN, '30d']) expect(() => toA2a(counter, { retainMs })).toThrow('retainMs');
});
