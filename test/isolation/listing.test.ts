import { setTimeout as delay } from 'node:timers/promises';
import { beforeEach, describe, expect, test } from 'vitest';
import { connect, memoryStore } from '../../src/index.ts';
import { startStockAgent } from '../peers/index.js';
import { ask, NO_WAIT, STORES } from '../support/hosting.ts';
import { closing, fronted, startGateway, task03, task10 } from '../support/mock-agent.ts';
import { carelessAgent } from './careless-agent.ts';
import { as, GUARDED } from './servers.ts';

const idsOf = ({ tasks }) => tasks.map(({ id }) => id);

describe.each(STORES)('from an index in $name', ({ open, skip }) => {
  beforeEach((context) => context.skip(skip === true, 'TEST_POSTGRES_URL is not set'));

  async function start(texts) {
    const store = await open();
    const agent = await carelessAgent();
    const { url } = await startGateway(agent.url, { ...GUARDED, store });
    const alice = await connect(url, as('alice'));
    const send = (text, contextId) => alice.sendMessage(ask(text, { contextId }, NO_WAIT)).then(() => delay(2));
    for (const [index, text] of texts.entries()) await send(text, index % 2 ? 'odd \0 😀' : 'even');
    return { agent, alice, send };
  }

  test('every filter works, and sees what changed with no call', async () => {
    const { agent, alice } = await start(['hi', 'ask', 'wait', 'wait', 'hi', 'ask']);
    const finished = agent.finish('3');
    await delay(2);
    agent.finish('2', 'FAILED');
    expect(idsOf(await alice.listTasks({ status: 'TASK_STATE_COMPLETED' }))).toEqual(['3', '5', '1']);
    expect(await alice.listTasks({ status: 'TASK_STATE_FAILED' })).toMatchObject({
      tasks: [{ id: '2' }],
      totalSize: 1,
    });
    expect(idsOf(await alice.listTasks({ contextId: 'odd \0 😀' }))).toEqual(['2', '6', '4']);
    expect(idsOf(await alice.listTasks({ statusTimestampAfter: finished.status.timestamp }))).toEqual(['2', '3']);
    const [plain] = (await alice.listTasks({ historyLength: 0 })).tasks;
    const [full] = (await alice.listTasks({ includeArtifacts: true })).tasks;
    expect([plain.history, plain.artifacts, full.history.length, full.artifacts.length]).toEqual([
      undefined,
      undefined,
      1,
      1,
    ]);
    expect(full.contextId).toBe('odd \0 😀');
    for (const request of [{ pageSize: 101 }, { pageToken: 'made up' }])
      await expect(alice.listTasks(request)).rejects.toMatchObject({ code: 'INVALID_PARAMS' });
  });

  test('pages stay as they were while tasks are added and finish', async () => {
    const { agent, alice, send } = await start(['wait', 'hi', 'hi', 'wait', 'hi']);
    const first = await alice.listTasks({ pageSize: 2 });
    await send('hi');
    agent.finish('1');
    const second = await alice.listTasks({ pageSize: 2, pageToken: first.nextPageToken });
    const third = await alice.listTasks({ pageSize: 2, pageToken: second.nextPageToken });
    expect([first, second, third].map(idsOf)).toEqual([['5', '4'], ['3', '2'], ['1']]);
    expect([first.totalSize, third.nextPageToken]).toEqual([5, '']);
  });

  test('tasks that the agent has lost are left out', async () => {
    const { agent, alice, send } = await start(['hi', 'hi', 'hi']);
    agent.restart();
    await send('again');
    expect(await alice.listTasks({})).toMatchObject({ tasks: [{ id: '1' }], totalSize: 1 });
  });
});

test("a page's tasks are read a few at a time, and each once", async () => {
  const reads = { now: 0, most: 0, all: 0 };
  const answer = async (call) => {
    const id = call.params.id ?? crypto.randomUUID();
    if (call.method === 'SendMessage') return call.result({ task: task10('COMPLETED', { id }) });
    reads.most = Math.max(reads.most, ++reads.now);
    await delay(5);
    [reads.now, reads.all] = [reads.now - 1, reads.all + 1];
    return call.result(task10('COMPLETED', { id }));
  };
  const alice = await connect((await fronted({}, answer, GUARDED)).url, as('alice'));
  for (let count = 0; count < 40; count++) await alice.sendMessage(ask('hi'));
  expect((await alice.listTasks({ pageSize: 30 })).tasks).toHaveLength(30);
  expect(reads.all).toBe(30);
  expect(reads.most).toBeLessThanOrEqual(8);
});

test('a caller that leaves a waiting send finds its task later', async () => {
  const controller = new AbortController();
  const answer = async (call) => {
    if (call.method === 'GetTask') return call.result(task10());
    controller.abort();
    await delay(100);
    return call.result({ task: task10() });
  };
  const alice = await connect((await fronted({}, answer, GUARDED)).url, as('alice'));
  await expect(alice.sendMessage(ask('hi'), controller)).rejects.toThrow();
  await expect.poll(async () => idsOf(await alice.listTasks({})), { timeout: 5000 }).toEqual(['t']);
});

describe('on a plain gateway', () => {
  const bearer = (name) => ({ headers: { authorization: `Bearer ${name}` } });
  const before03 = async (options) =>
    connect((await startGateway(closing(await startStockAgent({ version: '0.3' })).url, options)).url);

  test('with no store, the error says to add one', async () => {
    await expect((await before03()).listTasks({})).rejects.toMatchObject({
      code: 'UNSUPPORTED_OPERATION',
      message: expect.stringContaining('--store'),
    });
  });

  test('a caller is known by its credentials, and the agent decides the rest', async () => {
    const store = memoryStore();
    const saved = [];
    const save = store.save.bind(store);
    store.save = (change) => saved.push(change) && save(change);
    const remote = await before03({ store });
    const send = async (options) =>
      (await remote.sendMessage(ask('private words', { contextId: 'c' }), options)).task.id;
    const [hers, his, nobodys] = [await send(bearer('alice')), await send(bearer('bob')), await send()];

    expect(idsOf(await remote.listTasks({}, bearer('alice')))).toEqual([hers]);
    expect(idsOf(await remote.listTasks({ contextId: 'c' }, bearer('bob')))).toEqual([his]);
    expect(idsOf(await remote.listTasks({}))).toEqual([]);
    expect(idsOf(await remote.listTasks({ contextId: 'c' }))).toEqual([nobodys]);
    expect((await remote.getTask({ id: hers }, bearer('bob'))).contextId).toBe('c');
    expect(saved).toHaveLength(3);
    expect(JSON.stringify(saved)).not.toMatch(/alice|Bearer|private/);
  });

  test("an agent may number each caller's tasks apart, and reads each with its credentials", async () => {
    const answer = (call) => call.result(task03('completed', { id: '1', metadata: { of: call.headers['x-key'] } }));
    const card = { securitySchemes: { key: { type: 'apiKey', in: 'header', name: 'X-Key' } } };
    const remote = await connect((await fronted({ version: '0.3', card }, answer, { store: memoryStore() })).url);
    for (const key of ['a', 'b']) await remote.sendMessage(ask('hi'), { headers: { 'x-key': key } });
    for (const key of ['a', 'b'])
      expect((await remote.listTasks({}, { headers: { 'x-key': key } })).tasks).toMatchObject([
        { metadata: { of: key } },
      ]);
  });

  test('a key in a header that the operator forwards is a credential', async () => {
    const remote = await before03({ store: memoryStore(), forwardHeaders: ['X-Key'] });
    const { task } = await remote.sendMessage(ask('hi'), { headers: { 'x-key': 'a' } });
    const list = async (key) => idsOf(await remote.listTasks({}, { headers: { 'x-key': key } }));
    expect([await list('a'), await list('b')]).toEqual([[task.id], []]);
  });

  test('an agent that has a list of its own is asked', async () => {
    const agent = await carelessAgent();
    await (await connect(agent.url)).sendMessage(ask('directly'));
    const remote = await connect((await startGateway(agent.url, { store: memoryStore() })).url);
    expect(idsOf(await remote.listTasks({}, bearer('alice')))).toEqual(['1']);
  });
});

test.each([
  ['has no GetTask', -32601],
  ['fails on a task that it has lost', -32603],
])('for an agent that %s, a task is listed as it was last seen', async (_, code) => {
  const answer = (call) =>
    call.method === 'SendMessage'
      ? call.result({ task: task10('COMPLETED', { contextId: call.params.message.contextId }) })
      : call.error({ code, message: 'No' });
  const alice = await connect((await fronted({}, answer, GUARDED)).url, as('alice'));
  await alice.sendMessage(ask('hi', { contextId: 'mine' }));
  expect((await alice.listTasks({})).tasks).toMatchObject([task10('COMPLETED', { contextId: 'mine' })]);
});

test('reading a finished task does not move it, though the agent stamps each answer with the time', async () => {
  let count = 0;
  const stamped = (id) => ({ ...task10(), id, status: { ...task10().status, timestamp: new Date().toISOString() } });
  const answer = (call) => call.result(call.params.id ? stamped(call.params.id) : { task: stamped(String(++count)) });
  const alice = await connect((await fronted({}, answer, GUARDED)).url, as('alice'));
  for (let sent = 0; sent < 3; sent++) await alice.sendMessage(ask('hi')).then(() => delay(2));
  await alice.getTask({ id: '1' });
  expect(idsOf(await alice.listTasks({ pageSize: 2 }))).toEqual(['3', '2']);
});

test("that the agent will not list one caller's tasks changes nothing for another", async () => {
  const answer = (call) =>
    call.headers.authorization === 'Bearer alice'
      ? call.result({ tasks: [task10()] })
      : call.error({ code: -32004, message: 'Not on this plan' });
  const remote = await connect((await fronted({}, answer, { store: memoryStore() })).url);
  const list = (name) => remote.listTasks({}, { headers: { authorization: `Bearer ${name}` } }).then(idsOf);
  expect([await list('bob'), await list('alice')]).toEqual([[], ['t']]);
});

test('a direct reply that names a task is not listed, for an agent that has no tasks', async () => {
  const message = { messageId: 'm', taskId: 't', role: 'ROLE_AGENT', parts: [{ text: 'Hello' }] };
  const answer = (call) =>
    call.method === 'SendMessage' ? call.result({ message }) : call.error({ code: -32601, message: 'No' });
  const alice = await connect((await fronted({}, answer, GUARDED)).url, as('alice'));
  await alice.sendMessage(ask('hi'));
  expect(await alice.listTasks({})).toMatchObject({ tasks: [], totalSize: 0 });
});

test('a finished task that the agent takes up again is listed by its latest turn', async () => {
  const alice = await connect((await startGateway((await carelessAgent()).url, GUARDED)).url, as('alice'));
  const send = (text, taskId) => alice.sendMessage(ask(text, { taskId })).then(() => delay(2));
  for (const taskId of [undefined, undefined, '1']) await send('hi', taskId);
  expect(idsOf(await alice.listTasks({ pageSize: 1 }))).toEqual(['1']);
  await send('ask', '2');
  expect(idsOf(await alice.listTasks({ status: 'TASK_STATE_INPUT_REQUIRED' }))).toEqual(['2']);
});
