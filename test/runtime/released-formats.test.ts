import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { expect, test, vi } from 'vitest';
import { connect } from '../../src/index.ts';
import { carelessAgent } from '../isolation/careless-agent.ts';
import { as } from '../isolation/servers.ts';
import { ROOT, scratchFolder, startServer } from '../support/cli.ts';
import { answerOf, ask, POSTGRES_URL, scratchDatabase, sql, webhook } from '../support/hosting.ts';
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

test('a version 1 relay address still opens', async () => {
  const { url } = await fronted({}, (call) => call.result(JSON.parse(read('relay-v1.json'))));
  expect(await (await connect(url)).getTaskPushNotificationConfig({ taskId: 't', id: 'hook' })).toMatchObject({
    url: 'http://127.0.0.1/hook',
    token: 'mine',
  });
});
