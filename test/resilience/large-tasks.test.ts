import { expect, test } from 'vitest';
import { POSTGRES_URL, scratchDatabase } from '../support/hosting.ts';
import { rpcBody, V1 } from '../support/http.ts';
import { MIB, startCapped, UNRULY } from './servers.ts';

const TASKS = 16;
const STORES = { memory: () => 'memory', SQLite: () => 'sqlite:tasks.db', PostgreSQL: scratchDatabase };

/** The answers are not kept, so that the test itself stays small. */
async function flood({ url }, count, method, params) {
  const headers = { ...V1, 'content-type': 'application/json' };
  const statusOf = async () => {
    const response = await fetch(url, { method: 'POST', body: JSON.stringify(rpcBody(method, params)), headers });
    await response.body.pipeTo(new WritableStream());
    return response.status;
  };
  return new Set(await Promise.all(Array.from({ length: count }, statusOf)));
}

/** Fills the server with more than its heap could hold, and then reads it in every way at once. */
async function expectToSurviveReads(server, count, callers = 60) {
  let id;
  for (let made = 0; made < count; made++)
    ({ id } = (await server.send('make 16', { historyLength: 0 }, { contextId: 'c' })).json.result.task);
  const list = async (params) => (await server.call('ListTasks', { contextId: 'c', ...params })).json.result;
  expect((await list({ historyLength: 0 })).tasks).toHaveLength(count);
  const { tasks, nextPageToken, totalSize } = await list({ includeArtifacts: true });
  expect([tasks.length, tasks[0].artifacts[0].parts[0].text.length, totalSize]).toEqual([1, 16 * MIB, count]);
  expect(nextPageToken).not.toBe('');

  for (const [method, params] of [
    ['GetTask', { id }],
    ['ListTasks', { contextId: 'c', includeArtifacts: true }],
  ]) {
    const statuses = await flood(server, callers, method, params);
    expect([...statuses].filter((status) => status !== 503)).toEqual([200]);
  }
  await server.expectServing();
}

test.for(Object.keys(STORES))(
  'serve on %s lists and gives tasks of 16 MiB, to many at once',
  async (name, { skip }) => {
    skip(name === 'PostgreSQL' && !POSTGRES_URL, 'TEST_POSTGRES_URL is not set');
    const server = await startCapped(['serve', UNRULY, '--store', await STORES[name]()], 256);
    // The memory store has a task and its log on the heap.
    await expectToSurviveReads(server, name === 'memory' ? 3 : TASKS);
  },
);

test("a gateway's index lists tasks of 16 MiB, to many at once", async () => {
  const agent = await startCapped(['serve', UNRULY], 2048);
  const server = await startCapped(['gateway', agent.url, '--store', 'memory', '--agent-version', '0.3'], 256);
  await expectToSurviveReads(server, 6, 20);
});

test('a task that grows by message after message is refused more before it can exhaust the heap', async () => {
  const server = await startCapped(['serve', UNRULY], 256);
  const { id } = (await server.send('more')).json.result.task;
  const parts = [{ text: 'more ' }, { data: Array(300_000).fill({}) }];
  const statuses = [];
  while (statuses.length < 30 && statuses.at(-1) !== 413)
    statuses.push((await server.send('', { historyLength: 0 }, { taskId: id, parts })).status);
  expect(new Set(statuses)).toEqual(new Set([200, 413]));
  expect(await flood(server, 1, 'GetTask', { id })).toEqual(new Set([200]));
  await server.expectServing();
});
