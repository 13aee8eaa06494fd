import { describe, expect, test, vi } from 'vitest';
import { connect, memoryStore } from '../../src/index.ts';
import { startStockAgent } from '../peers/index.js';
import { answerOf, ask, webhook } from '../support/hosting.ts';
import { collect, http, message10, recordingLog, rpc, V1 } from '../support/http.ts';
import { closing, fronted, mockAgent, startGateway, task10 } from '../support/mock-agent.ts';
import { carelessAgent } from './careless-agent.ts';
import { as, GUARDED, keyOf } from './servers.ts';

const UUID = /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/;
const NOT_FOUND = { code: 'TASK_NOT_FOUND' };
const OWN = { headers: { authorization: 'Bearer gateway' } };

async function start(options = GUARDED, agentOptions = {}) {
  const agent = await carelessAgent(agentOptions);
  const { url } = await startGateway(agent.url, options);
  const [alice, bob] = await Promise.all(['alice', 'bob'].map((name) => connect(url, as(name))));
  return { agent, url, alice, bob };
}

describe('conversations', () => {
  test('one context id is two conversations, under UUIDs, and each caller goes on with its own', async () => {
    const { agent, alice, bob } = await start();
    const say = async (caller, text) =>
      answerOf((await caller.sendMessage(ask(text, { contextId: 'session-1' }))).task);
    expect([await say(alice, 'a1'), await say(bob, 'b1'), await say(alice, 'a2')]).toEqual(['a1', 'b1', 'a1 | a2']);
    for (const { params } of agent.calls)
      expect(params.message).toMatchObject({
        contextId: expect.stringMatching(UUID),
        messageId: expect.stringMatching(UUID),
      });
  });

  test("a context that the agent made is its caller's alone", async () => {
    const { alice, bob } = await start();
    const { contextId } = (await alice.sendMessage(ask('a1'))).task;
    expect((await bob.sendMessage(ask('b1', { contextId }))).task).toMatchObject({
      contextId,
      artifacts: [{ parts: [{ text: 'b1' }] }],
    });
    expect(answerOf((await alice.sendMessage(ask('a2', { contextId }))).task)).toBe('a1 | a2');
  });

  test('so is one that it made for a direct reply', async () => {
    const agent = closing(await startStockAgent({ version: '1.0' }));
    const onTraffic = vi.fn();
    const remote = await connect((await startGateway(agent.url, { ...GUARDED, onTraffic })).url);
    const { contextId } = (await remote.sendMessage(ask('reply'), as('alice'))).message;
    for (const name of ['alice', 'bob'])
      expect((await remote.sendMessage(ask('reply', { contextId }), as(name))).message.contextId).toBe(contextId);
    const sent = onTraffic.mock.calls.flatMap(([, json]) => json?.params?.message.contextId ?? []);
    expect(sent.map((id) => id === contextId)).toEqual([true, false]);
  });

  test("a caller's own retry is still a retry", async () => {
    const { alice } = await start();
    const request = ask('hi', { messageId: '1' });
    expect((await alice.sendMessage(request)).task.id).toBe((await alice.sendMessage(request)).task.id);
  });

  test("a context that is not the task's, or an id too long to keep, never reaches the agent", async () => {
    const { agent, alice } = await start();
    const { id: taskId } = (await alice.sendMessage(ask('ask'))).task;
    for (const fields of [
      { taskId, contextId: 'other' },
      { contextId: 'x'.repeat(1025) },
      { messageId: 'x'.repeat(1025) },
    ])
      await expect(alice.sendMessage(ask('hi', fields))).rejects.toMatchObject({ code: 'INVALID_PARAMS' });
    expect(agent.calls.filter(({ method }) => method === 'SendMessage')).toHaveLength(1);
  });
});

describe('an agent that restarts and counts from 1 again', () => {
  test('gives the id, and the context, to their new owner', async () => {
    const { agent, alice, bob } = await start();
    await alice.sendMessage(ask('ask a1'));
    agent.restart();
    expect((await bob.sendMessage(ask('ask b1'))).task).toMatchObject({ id: '1', contextId: '1' });
    await expect(alice.getTask({ id: '1' })).rejects.toMatchObject(NOT_FOUND);
    expect((await alice.listTasks({})).tasks).toEqual([]);
    expect(answerOf((await alice.sendMessage(ask('a2', { contextId: '1' }))).task)).toBe('a2');
    expect(answerOf(await bob.getTask({ id: '1' }))).toBe('ask b1');
  });

  test('does not give the earlier owner a task that the gateway never saw', async () => {
    const { agent, alice } = await start();
    await alice.sendMessage(ask('ask', { contextId: 'mine' }));
    agent.restart();
    await (await connect(agent.url)).sendMessage(ask('ask directly'));
    const attempts = [
      alice.getTask({ id: '1' }),
      alice.cancelTask({ id: '1' }),
      collect(alice.subscribeToTask({ id: '1' })),
    ];
    expect((await Promise.allSettled(attempts)).map(({ reason }) => reason)).toMatchObject(Array(3).fill(NOT_FOUND));
    expect(agent.calls.map(({ method }) => method)).not.toContain('CancelTask');
  });
});

test("an agent that answers with another caller's task is refused, and the task stays its owner's", async () => {
  let task;
  const { url } = await fronted(
    {},
    (call) => {
      task ??= task10('COMPLETED', { history: [call.params.message] });
      call.result(call.method === 'GetTask' ? task : { task });
    },
    GUARDED,
  );
  const remote = await connect(url);
  await remote.sendMessage(ask('private'), as('alice'));
  await expect(remote.sendMessage(ask('hi'), as('bob'))).rejects.toMatchObject({ code: 'INVALID_AGENT_RESPONSE' });
  expect((await remote.getTask({ id: 't' }, as('alice'))).id).toBe('t');
});

test.each([
  ['GetTask', { id: '2', ID: '1', Id: '1' }],
  [
    'SendMessage',
    { message: message10('hi', { TaskID: '1', CONTEXTID: '1', referenceTaſkIds: ['1'] }), taskId: '1', sessionId: '1' },
  ],
])('%s cannot name a task in a field that only the agent would read', async (method, params) => {
  const { agent, url, alice, bob } = await start();
  await alice.sendMessage(ask('ask'));
  await bob.sendMessage(ask('ask'));
  expect((await rpc(url, method, { ...params, color: 'red' }, { ...V1, ...keyOf('bob') })).json.result).toBeDefined();
  expect(agent.calls.at(-1).text).not.toContain('"1"');
  expect(agent.calls.at(-1).params.color).toBe('red');
});

describe('a caller hears of a task only once it is saved as its own', () => {
  function gatedStore() {
    const store = memoryStore();
    const save = store.save.bind(store);
    const gate = { before: async () => {} };
    store.save = (change) => gate.before().then(() => save(change));
    return { store, gate };
  }

  test.each(['send', 'stream'])('in a %s', async (how) => {
    const { store, gate } = gatedStore();
    const agent = closing(await startStockAgent({ version: '0.3' }));
    const alice = await connect((await startGateway(agent.url, { ...GUARDED, store })).url, as('alice'));
    const order = [];
    gate.before = () => new Promise((resolve) => setTimeout(resolve, 100)).then(() => order.push('saved'));
    const request = ask('chunks 5', { contextId: 'c' });
    const events = how === 'send' ? [await alice.sendMessage(request)] : alice.sendStreamingMessage(request);
    for await (const event of events) order.push(event.artifactUpdate?.artifact.parts[0].text ?? 'heard');
    expect(order.slice(0, 2)).toEqual(['saved', 'heard']);
    expect(order.filter((item) => /\d/.test(item)).join('')).toBe(how === 'send' ? '' : '0 1 2 3 4 ');
  });

  test('a store that fails is waited for, and meanwhile no more work is begun', async () => {
    const { store, gate } = gatedStore();
    const { agent, alice } = await start({ ...GUARDED, store });
    gate.before = vi.fn(() => Promise.reject(new Error('The disk is full')));
    const first = alice.sendMessage(ask('hi'));
    await vi.waitFor(() => expect(gate.before).toHaveBeenCalled());
    await expect(alice.sendMessage(ask('hi'))).rejects.toMatchObject({ code: 'UNAVAILABLE' });
    gate.before = async () => {};
    expect([(await first).task.id, agent.calls.length]).toEqual(['1', 1]);
  });

  test('in an error after the work', async () => {
    const { agent, alice, bob } = await start({ ...GUARDED, timeoutMs: 200 });
    await expect(alice.sendMessage(ask('wait'))).rejects.toThrow('(task 1)');
    agent.finish('1');
    await expect(bob.getTask({ id: '1' })).rejects.toMatchObject(NOT_FOUND);
    const { contextId } = await alice.getTask({ id: '1' });
    expect(answerOf((await alice.sendMessage(ask('more', { contextId }))).task)).toBe('wait | more');
  });

  test.each(['0.3', '1.0'])('at a webhook of %s, which gets its own ids', async (version) => {
    const agent = closing(await startStockAgent({ version: '1.0' }));
    const { url } = await startGateway(agent.url, GUARDED);
    const alice = await connect(url, { version, ...as('alice') });
    const known = [];
    const hook = await webhook(async () => {
      known.push((await (await connect(url)).listTasks({}, as('alice'))).totalSize);
      return 200;
    });
    await alice.sendMessage(
      ask('slow 200', { contextId: 'mine', messageId: 'm' }, { taskPushNotificationConfig: { url: hook.url } }),
    );
    await vi.waitFor(() => expect(hook.states()).toContainEqual(expect.stringMatching(/completed/i)), 10_000);
    expect(new Set(known)).toEqual(new Set([1]));
    const posted = JSON.stringify(hook.posts.map(({ body }) => body));
    expect(new Set(posted.match(/(?<="contextId":")[^"]*/g))).toEqual(new Set(['mine']));
    expect(posted).toContain('"messageId":"m"');
  });
});

test("a webhook is not shown by way of another caller's own task", async () => {
  const { alice, bob } = await start();
  const { url } = await webhook();
  const [{ task: hers }, { task: his }] = [await alice.sendMessage(ask('ask')), await bob.sendMessage(ask('ask'))];
  await alice.createTaskPushNotificationConfig({ taskId: hers.id, id: 'hook', url, token: 'private' });
  await expect(bob.getTaskPushNotificationConfig({ taskId: his.id, id: 'hook' })).rejects.toMatchObject(NOT_FOUND);
  expect((await bob.listTaskPushNotificationConfigs({ taskId: his.id })).configs).toEqual([]);
});

describe.each([
  ['authenticates', GUARDED],
  ['holds credentials', OWN],
])("behind a gateway that %s, the agent's own methods", (_, options) => {
  const headers = { ...V1, ...keyOf('alice') };

  test('are refused unless they are named, and then lose their tenant', async () => {
    const { agent, url } = await start({ ...options, allowMethods: ['acme/search'] });
    expect((await rpc(url, 'acme/purge', {}, headers)).json.error).toMatchObject({
      code: -32601,
      message: expect.stringContaining('--allow-method'),
    });
    expect(agent.calls).toEqual([]);
    expect((await rpc(url, 'acme/search', { q: 1, tenant: 'x', Tenant: 'x' }, headers)).json.result).toEqual({
      echo: { q: 1 },
    });
  });

  test('are named by their route on HTTP+JSON', async () => {
    const { url, calls } = await fronted({ binding: 'HTTP+JSON' }, (call) => call.result({}), {
      ...options,
      allowMethods: ['/tasks/*:archive'],
    });
    for (const path of [
      '/other/tasks/7:archive',
      '/tasks/7:purge',
      '/tasks/..%2F7:archive',
      '/tasks/7:archive?tenant=x',
    ])
      await http(url + path, { headers, body: {} });
    expect(calls.filter(({ url }) => url.includes(':')).map(({ url }) => url)).toEqual(['/a2a/tasks/7:archive']);
  });
});

test("with the gateway's credentials and no store, an agent that ignores the filter lists only the context named", async () => {
  const { alice } = await start(OWN);
  for (const contextId of ['one', 'two']) await alice.sendMessage(ask('hi', { contextId }));
  expect(await alice.listTasks({})).toMatchObject({ tasks: [], totalSize: 0, nextPageToken: '' });
  expect(await alice.listTasks({ contextId: 'two' })).toMatchObject({ tasks: [{ id: '2' }], totalSize: 1 });
});

describe('who may call, and who did', () => {
  test('only the callers that are allowed reach the agent', async () => {
    const { agent, url, alice } = await start({ ...GUARDED, allow: ['alice'] });
    expect((await rpc(url, 'SendMessage', ask('hi'), keyOf('bob'))).status).toBe(403);
    expect((await rpc(url, 'SendMessage', ask('hi'))).status).toBe(401);
    expect(agent.calls).toEqual([]);
    expect((await alice.sendMessage(ask('hi'))).task.id).toBe('1');
  });

  test('the agent is told the caller, in a header that no caller can set', async () => {
    const authenticate = ({ headers }) => decodeURIComponent(headers.id);
    const { agent, url } = await start({
      authenticate,
      callerHeader: 'A2A-Caller-Id',
      forwardHeaders: ['A2A_Caller_Id'],
    });
    const forged = { 'a2a-caller-id': 'root', 'a2a-caller_id': 'root', a2a_caller_id: 'root' };
    for (const id of ['alice@example.com', 'é%\r\nx: y'])
      await rpc(url, 'SendMessage', ask('hi'), { ...forged, id: encodeURIComponent(id) });
    expect(agent.calls.map(({ headers }) => headers['a2a-caller-id'])).toEqual([
      'alice@example.com',
      '%C3%A9%25%0D%0Ax:%20y',
    ]);
    expect(JSON.stringify(agent.calls.map(({ headers }) => headers))).not.toContain('root');
  });

  test.each([
    [{ allow: ['alice'] }, /allow list needs a gateway that authenticates/],
    [{ callerHeader: 'X-Caller' }, /caller header needs a gateway that authenticates/],
    [{ ...GUARDED, allow: 'alice' }, /allow must be a list/],
    [{ headers: { Authorization: '' } }, /Authorization for the agent has no value/],
    [{ headers: { Authorization: undefined } }, /Authorization for the agent has no value/],
  ])('%j is refused at start-up', (options, message) => expect(start(options)).rejects.toThrow(message));
});

test.each([
  [401, {}, 502],
  [403, {}, 502],
  [401, { callerHeader: 'X-Caller' }, 502],
  [403, { callerHeader: 'X-Caller' }, 403],
])("the agent's %i, with %j, is a %i", async (status, options, expected) => {
  const log = recordingLog();
  const refuse = (call) => call.json({}, status, { 'www-authenticate': 'Bearer realm="inner"' });
  const { url } = await fronted({}, refuse, { ...GUARDED, ...OWN, ...options, log });
  const answer = await rpc(url, 'SendMessage', ask('hi'), keyOf('alice'));
  expect(answer.status).toBe(expected);
  if (expected === 502) expect(answer.headers['www-authenticate']).toBeUndefined();
  const warnings = log.lines.filter(
    ({ level, reason }) => level === 'warn' && /refuses the gateway's credentials/.test(reason),
  );
  expect(warnings).toHaveLength(expected === 502 ? 1 : 0);
});

test("what a private card names is used for its own caller's credentials alone", async () => {
  let cardReads = 0;
  const agent = await mockAgent({ cardPath: '/none' }, (call) => call.result({ task: task10() }));
  agent.server.prependListener('request', (request, response) => {
    if (!request.url.includes('.well-known')) return;
    const name = /^Bearer (\w+)$/.exec(request.headers.authorization)?.[1];
    const endpoint = {
      url: `${agent.url}/a2a/${name}`,
      protocolBinding: 'JSONRPC',
      protocolVersion: '1.0',
      tenant: name,
    };
    cardReads += name ? 1 : 0;
    response.writeHead(name ? 200 : 401).end(JSON.stringify({ name: `For ${name}`, supportedInterfaces: [endpoint] }));
    response.writeHead = () => ({ end() {} });
  });
  const { url } = await startGateway(agent.url);
  const bearer = (name) => ({ ...V1, authorization: `Bearer ${name}` });
  expect((await http(`${url}/.well-known/agent-card.json`, { headers: bearer('bob') })).json.name).toBe('For bob');
  for (const name of ['alice', 'bob', 'alice']) await rpc(url, 'SendMessage', ask('hi'), bearer(name));
  expect((await rpc(url, 'SendMessage', ask('hi'), V1)).status).toBe(401);
  expect(agent.calls.map(({ url, params, headers }) => [url, params.tenant, headers.authorization])).toEqual(
    ['alice', 'bob', 'alice'].map((name) => [`/a2a/${name}`, name, `Bearer ${name}`]),
  );
  expect(cardReads).toBe(2);
});
