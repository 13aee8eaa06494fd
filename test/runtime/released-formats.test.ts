import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { expect, test, vi } from 'vitest';
import { storeFrom } from '../../src/cli/flags/store.ts';
import { apiKeyAuth, connect } from '../../src/index.ts';
import { TASK_STATES } from '../../src/model/task.ts';
import counter from '../fixtures/counter.js';
import { carelessAgent } from '../isolation/careless-agent.ts';
import { as } from '../isolation/servers.ts';
import { ROOT, scratchFolder, startServer } from '../support/cli.ts';
import { answerOf, ask, host, POSTGRES_URL, scratchDatabase, sql, webhook } from '../support/hosting.ts';
import { fronted } from '../support/mock-agent.ts';

const read = (name) => readFileSync(join(ROOT, 'test/fixtures/released', name), 'utf8');

const RESTORE = {
  async sqlite(dump) {
    const file = join(scratchFolder(), 'tasks.db');
    const database = new Sqlite(file);
    database.exec(dump);
    database.close();
    return `sqlite:${file}`;
  },
  async postgres(dump) {
    const url = await scratchDatabase();
    await sql(url, dump);
    return url;
  },
};

test.for(['sqlite', 'postgres'])(
  'a version 1 store on %s opens whole, in several processes at once',
  async (kind, { skip }) => {
    skip(kind === 'postgres' && !POSTGRES_URL, 'TEST_POSTGRES_URL is not set');
    const hook = await webhook();
    const store = await RESTORE[kind](read(`store-v1.${kind}.sql`).replaceAll('"WEBHOOK"', `"${hook.url}"`));
    const env = { A2A_INTEROP_API_KEYS: 'alice:key of alice,bob:key of bob' };
    const start = async (...args) =>
      connect((await startServer([...args, '--store', store, '--allow-webhook-host', '127.0.0.1'], { env })).url);
    const serve = () => start('serve', join(ROOT, 'test/fixtures/counter.js'));
    const [one, other, gateway] = await Promise.all([serve(), serve(), start('gateway', (await carelessAgent()).url)]);

    await gateway.sendMessage(ask('hi', { contextId: 'trip' }), as('alice'));
    expect((await gateway.listTasks({}, as('alice'))).totalSize).toBe(1);
    const { tasks, totalSize } = await one.listTasks({ contextId: 'trip', includeArtifacts: true }, as('alice'));
    const [paused, done] = tasks;
    expect([totalSize, paused.status.state, answerOf(done)]).toEqual([2, 'TASK_STATE_INPUT_REQUIRED', '0 1 2 ']);
    expect((await one.listTasks({}, as('bob'))).totalSize).toBe(1);
    const retry = ask('count 3', { messageId: 'first', contextId: 'trip' });
    expect((await other.sendMessage(retry, as('alice'))).task.id).toBe(done.id);

    const { task } = await other.sendMessage(ask('Kyiv', { taskId: paused.id }), as('alice'));
    expect(answerOf(task)).toBe('after 2 messages');
    await vi.waitFor(() => expect(hook.states().at(-1)).toBe('TASK_STATE_COMPLETED'), 20_000);
    expect(hook.posts[0].headers['x-a2a-notification-token']).toBe('t');
  },
);

test.for(['sqlite', 'postgres'])(
  'what version 1 left behind on %s is pruned, and can expire',
  async (kind, { skip }) => {
    skip(kind === 'postgres' && !POSTGRES_URL, 'TEST_POSTGRES_URL is not set');
    const dump = read(`store-v1.${kind}.sql`);
    const [, id] = /"url":"WEBHOOK"[^}]*"taskId":"([^"]+)"/.exec(dump);
    const ending = { state: 'TASK_STATE_CANCELED', timestamp: new Date(1).toISOString() };
    const cancel = { statusUpdate: { taskId: id, contextId: 'trip', status: ending } };
    // Long ago, the paused task was cancelled, which version 1 wrote only to the log, and its webhook was told.
    const address = await RESTORE[kind](`${dump}
    ${kind === 'postgres' ? 'SET search_path = public;' : ''}
    UPDATE a2a_tasks SET state = ${TASK_STATES.indexOf('TASK_STATE_CANCELED')}, event_count = 3 WHERE id = '${id}';
    INSERT INTO a2a_events VALUES ('${id}', 3, 1, '${JSON.stringify([cancel])}');
    UPDATE a2a_webhooks SET delivered = 3; UPDATE a2a_events SET saved_at = 1; UPDATE a2a_tasks SET updated_at = 1;`);
    const store = await storeFrom(address);
    const options = { store, authenticate: apiKeyAuth({ alice: 'key of alice' }) };
    const { remote } = await host(counter, options);
    await expect.poll(async () => (await store.readLog(id, 0)).entries, { timeout: 10_000 }).toEqual([]);
    const { status, history } = await remote.getTask({ id }, as('alice'));
    expect([status.state, history.length]).toEqual(['TASK_STATE_CANCELED', 2]);

    await host(counter, { ...options, retainMs: 3_600_000 });
    await expect.poll(async () => (await remote.listTasks({}, as('alice'))).totalSize, { timeout: 10_000 }).toBe(0);
  },
);

test('a version 1 relay address still opens', async () => {
  const { url } = await fronted({}, (call) => call.result(JSON.parse(read('relay-v1.json'))));
  expect(await (await connect(url)).getTaskPushNotificationConfig({ taskId: 't', id: 'hook' })).toMatchObject({
    url: 'http://127.0.0.1/hook',
    token: 'mine',
  });
});
