import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { connect, RemoteA2aAgent } from '../../src/index.ts';
import { ask, NO_WAIT } from '../support/hosting.ts';
import { http, message10, rpcBody, V1 } from '../support/http.ts';
import { MIB, postByHand, startCapped, UNRULY } from './servers.ts';

const times = (count, make) => Promise.all(Array.from({ length: count }, make));
const bodyOf = (method, params) => Buffer.from(JSON.stringify(rpcBody(method, params)));
const sendBody = (text, configuration) => bodyOf('SendMessage', { message: message10(text), configuration });
const withData = (json) =>
  Buffer.from(
    JSON.stringify(rpcBody('SendMessage', { message: message10('', { parts: [{ data: 'X' }] }) })).replace('"X"', json),
  );
const peakMib = ({ child }) => /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1] / 1024;

/** Only the status is kept, so that the test itself stays small. */
async function statusOf(url, body) {
  const response = await fetch(url, { method: 'POST', body, headers: { ...V1, 'content-type': 'application/json' } });
  await response.body.pipeTo(new WritableStream());
  if (response.status === 503) expect(response.headers.get('retry-after')).toBe('1');
  return response.status;
}

const SERVERS = {
  serve: () => startCapped(['serve', UNRULY]),
  async gateway() {
    const roomy = ['--store', 'memory', '--max-in-flight-bytes', String(2 ** 32)];
    return startCapped(['gateway', (await startCapped(['serve', UNRULY, ...roomy], 4096)).url]);
  },
};

describe.each(Object.keys(SERVERS))('%s', (name) => {
  test('takes some of 24 texts of 31 MiB, refuses the rest, and answers small calls meanwhile', async () => {
    const server = await SERVERS[name]();
    // One letter beyond Latin-1 doubles the size of a string.
    const body = sendBody(`ж${'x'.repeat(31 * MIB)}`);
    const flood = times(24, () => statusOf(server.url, body));
    for (let count = 0; count < 10; count++) await server.expectServing();
    expect(new Set(await flood)).toEqual(new Set([200, 503]));
    expect(await statusOf(server.url, body)).toBe(200);
  });

  test('holds few of 30 stalled uploads, and drops those for the sake of others', async () => {
    const server = await SERVERS[name]();
    const start = Buffer.alloc(30 * MIB, ' ');
    const uploads = [];
    while (uploads.length < 30) uploads.push(await postByHand(server.url, start, 31 * MIB));
    await server.expectServing();
    expect(peakMib(server)).toBeLessThan(450);
    expect(await uploads[0].status()).toBe(408);
    expect(await uploads.at(-1).status()).toBe(503);
    expect(await statusOf(server.url, sendBody('x'.repeat(20 * MIB)))).toBe(200);
  });

  test('holds few large answers and events that nobody reads, and drops those readers', async () => {
    const server = await SERVERS[name]();
    const { id } = (await server.send(`wait 0 ${'x'.repeat(20 * MIB)}`, { ...NO_WAIT, historyLength: 0 })).json.result
      .task;
    const statuses = [];
    for (const method of Array(6).fill(['SubscribeToTask', 'GetTask']).flat())
      statuses.push(await (await postByHand(server.url, bodyOf(method, { id }))).status());
    expect(statuses.filter((status) => status === 200).length).toBeLessThan(5);
    expect(statuses.slice(-2)).toEqual([503, 503]);
    await server.expectServing();
    await expect.poll(() => statusOf(server.url, bodyOf('GetTask', { id })), { interval: 2000 }).toBe(200);
  });

  test('answers a 13 MiB file with another, and gives the task again later', async () => {
    const { url } = await SERVERS[name]();
    const raw = Buffer.alloc(13 * MIB, 7).toString('base64');
    const { task } = await new RemoteA2aAgent(url).send([{ raw }]);
    expect(task.artifacts[0].parts[0].raw === raw).toBe(true);
    const again = await (await connect(url)).getTask({ id: task.id });
    expect(again.history[0].parts[0].raw === raw).toBe(true);
  });
});

test('serve refuses bodies of ten million values, and builds few of a million at once', async () => {
  const server = await SERVERS.serve();
  const [huge, large] = [10_000_000, 1_900_000].map((count) => withData(`[${'{},'.repeat(count)}{}]`));
  for (const { status, json } of await times(2, () => http(server.url, { body: huge, headers: V1 })))
    expect([status, json.error.message]).toEqual([413, expect.stringContaining('2000000 values')]);
  expect(new Set(await times(12, () => statusOf(server.url, large)))).toEqual(new Set([200, 503]));
  await server.expectServing();
});

test('a message counts for as long as its task runs, though its call is over', async () => {
  const server = await SERVERS.serve();
  const send = () => server.send(`wait 0 ${'x'.repeat(20 * MIB)}`, { ...NO_WAIT, historyLength: 0 });
  const answers = [];
  while (answers.length < 5) answers.push(await send());
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 200, 503, 503]);
  await server.call('CancelTask', { id: answers[0].json.result.task.id });
  expect((await send()).status).toBe(200);
});

test('a request that a small heap could never hold is too large, and not to be tried again', async () => {
  const server = await startCapped(['serve', UNRULY], 128);
  expect(await statusOf(server.url, sendBody('x'.repeat(31 * MIB)))).toBe(413);
  expect(await statusOf(server.url, sendBody('x'.repeat(8 * MIB)))).toBe(200);
});

test('an agent that yields without end fails its own task, but one that replaces its draft does not', async () => {
  const server = await SERVERS.serve();
  const remote = await connect(server.url);
  const { task } = await remote.sendMessage(ask('endless'));
  expect(task.status).toMatchObject({
    state: 'TASK_STATE_FAILED',
    message: { parts: [{ text: expect.stringContaining('no memory') }] },
  });
  expect((await remote.sendMessage(ask('redraft 120'))).task.status.state).toBe('TASK_STATE_COMPLETED');
});

test('a gateway holds few large answers at once, and names the task of each that it gives up', async () => {
  const server = await SERVERS.gateway();
  const remote = await connect(server.url);
  const outcomes = await times(12, () =>
    remote.sendMessage(ask('make 30')).then(
      () => 'whole',
      (error) => error.message,
    ),
  );
  const refusals = outcomes.filter((outcome) => outcome !== 'whole');
  expect(refusals.length).toBeGreaterThan(0);
  expect(refusals.length).toBeLessThan(12);
  for (const refusal of refusals) expect(refusal).toMatch(/took the message.*\(task [\da-f-]{36}\)$/);
});

test('the memory store leaves room on a small heap', async () => {
  const server = await startCapped(['serve', UNRULY, '--store', 'memory'], 192);
  const body = sendBody(`hi ж${'x'.repeat(4 * MIB)}`);
  for (let round = 0; round < 10; round++)
    expect(await times(3, () => statusOf(server.url, body))).toEqual([200, 200, 200]);
});

test('past the limit on open calls, subscribers are refused and reads go on', async () => {
  const server = await startCapped(['serve', UNRULY], 48);
  const { id } = (await server.send('wait', NO_WAIT)).json.result.task;
  const subscribe = async () => (await postByHand(server.url, bodyOf('SubscribeToTask', { id }))).status();
  let open = 0;
  while ((await times(100, subscribe)).every((status) => status === 200) && open < 5000) open += 100;
  expect(open).toBeGreaterThan(500);
  expect(await subscribe()).toBe(503);
  expect(await server.stateOf(id)).toBe('TASK_STATE_WORKING');
});

test('past the limit on running tasks, messages are refused and other calls go on', async () => {
  const server = await startCapped(['serve', UNRULY, '--max-running-tasks', '3']);
  const ids = (await times(3, () => server.send('wait', NO_WAIT))).map(({ json }) => json.result.task.id);
  expect(await server.send('hi')).toMatchObject({ status: 503, headers: { 'retry-after': '1' } });
  await server.call('CancelTask', { id: ids[0] });
  for (let count = 0; count < 5; count++) await server.expectServing();
});
