import { describe, expect, test, vi } from 'vitest';
import { connect, memoryStore } from '../../src/index.ts';
import { answerOf, ask, webhook } from '../support/hosting.ts';
import { collect, http } from '../support/http.ts';
import { fronted, startGateway, status10, task10 } from '../support/mock-agent.ts';
import { carelessAgent } from './careless-agent.ts';
import { as, GUARDED } from './servers.ts';

const NOT_FOUND = { code: 'TASK_NOT_FOUND' };
const callersOf = (url) => Promise.all(['alice', 'bob'].map((name) => connect(url, as(name))));
const messageIdsOf = ({ history }) => history.map(({ messageId }) => messageId);
const sendsTo = ({ calls }) => calls.filter(({ method }) => method === 'SendMessage');
const hookedTo = ({ url }) => ({ taskPushNotificationConfig: { url } });

/** Posts to the webhook that came with a message, as its agent would. */
function notify({ params }, body) {
  const { url, token } = params.configuration.taskPushNotificationConfig;
  return http(url, { headers: { 'x-a2a-notification-token': token }, body });
}

async function start(options) {
  const agent = await carelessAgent();
  const [alice, bob] = await callersOf((await startGateway(agent.url, { ...GUARDED, ...options })).url);
  return { agent, alice, bob };
}

describe('after an agent restarts and counts from 1 again', () => {
  test('the earlier owner cannot reach a task whose answer is still awaited', async () => {
    const { agent, alice, bob } = await start();
    await alice.sendMessage(ask('ask'));
    agent.restart();
    const waiting = bob.sendMessage(ask('wait in private'));
    await vi.waitFor(() => expect(sendsTo(agent)).toHaveLength(2));

    const attempts = await Promise.allSettled([
      alice.getTask({ id: '1', historyLength: 0 }),
      collect(alice.subscribeToTask({ id: '1' })),
      alice.sendMessage(ask('hi', { referenceTaskIds: ['1'] })),
      alice.cancelTask({ id: '1' }),
    ]);
    expect(attempts.map(({ reason }) => reason?.code)).toEqual(Array(4).fill('TASK_NOT_FOUND'));
    expect((await alice.listTasks({ historyLength: 0 })).tasks).toEqual([]);
    agent.finish('1');
    expect(answerOf((await waiting).task)).toBe('wait in private');
  });

  test("the earlier owner's webhook does not take the task from its new owner", async () => {
    const { agent, alice, bob } = await start();
    const hook = await webhook();
    await alice.sendMessage(ask('ask', {}, hookedTo(hook)));
    agent.restart();
    await bob.sendMessage(ask('ask in private'));
    await notify(sendsTo(agent)[0], {
      statusUpdate: { ...status10('WORKING').statusUpdate, taskId: '1', contextId: '1' },
    });

    expect(hook.posts).toEqual([]);
    await expect(alice.getTask({ id: '1' })).rejects.toMatchObject(NOT_FOUND);
    expect(answerOf(await bob.getTask({ id: '1' }))).toBe('ask in private');
  });

  test("the new owner's webhook is told of it, even before the answer", async () => {
    const { agent, alice, bob } = await start();
    const hook = await webhook();
    await alice.sendMessage(ask('ask'));
    agent.restart();
    const waiting = bob.sendMessage(ask('wait', {}, hookedTo(hook)));
    await vi.waitFor(() => expect(sendsTo(agent)).toHaveLength(2));
    await notify(sendsTo(agent)[1], { task: agent.finish('1') });
    await waiting;
    expect(hook.states()).toEqual(['TASK_STATE_COMPLETED']);
  });
});

test('a task is not changed while the agent cannot show that it is still the same', async () => {
  const answer = (call) =>
    call.method === 'GetTask' ? call.json({}, 503) : call.result({ task: task10('INPUT_REQUIRED') });
  const { url, calls } = await fronted({}, answer, GUARDED);
  const [alice] = await callersOf(url);
  await alice.sendMessage(ask('hi'));
  await expect(alice.sendMessage(ask('more', { taskId: 't' }))).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  expect(sendsTo({ calls })).toHaveLength(1);
});

describe('a caller keeps its task and its ids', () => {
  test('with an agent that gives messages ids of its own', async () => {
    const task = task10('COMPLETED', { history: [ask('hi').message] });
    const [alice] = await callersOf(
      (await fronted({}, (call) => call.result(call.params.id ? task : { task }), GUARDED)).url,
    );
    await alice.sendMessage(ask('hi'));
    expect((await alice.getTask({ id: 't' })).id).toBe('t');
  });

  test('while a later turn runs', async () => {
    const { agent, alice } = await start();
    await alice.sendMessage(ask('ask', { messageId: 'first' }));
    const waiting = alice.sendMessage(ask('wait', { taskId: '1', messageId: 'second' }));
    await vi.waitFor(() => expect(sendsTo(agent)).toHaveLength(2));
    const task = await alice.getTask({ id: '1' });
    agent.finish('1');
    await waiting;
    expect(messageIdsOf(task)).toEqual(['first', 'second']);
  });

  test('when it goes on with a task that it knows only from an error', async () => {
    const { agent, alice } = await start({ timeoutMs: 200 });
    await expect(alice.sendMessage(ask('wait', { messageId: 'first' }))).rejects.toThrow('(task 1)');
    agent.finish('1', 'INPUT_REQUIRED');
    const { task } = await alice.sendMessage(ask('hi', { taskId: '1', messageId: 'second' }));
    expect(messageIdsOf(task)).toEqual(['first', 'second']);
  });

  test("when a later turn's notification comes first, with a context of the moment", async () => {
    let task;
    const answer = async (call) => {
      task ??= task10('INPUT_REQUIRED', { contextId: call.params.message.contextId });
      if (call.params.configuration?.taskPushNotificationConfig) await notify(call, status10('WORKING'));
      call.result(call.method === 'GetTask' ? task : { task });
    };
    const [alice] = await callersOf((await fronted({}, answer, GUARDED)).url);
    await alice.sendMessage(ask('hi', { contextId: 'mine' }));
    await alice.sendMessage(ask('more', { taskId: 't' }, hookedTo(await webhook())));
    expect((await alice.getTask({ id: 't' })).contextId).toBe('mine');
  });

  test.each([401, 403])('when the agent takes the message, and then answers %i', async (status) => {
    let isRefusing = true;
    const answer = (call) => {
      if (call.method === 'SendMessage') return call.result({ task: task10('WORKING') });
      return isRefusing ? call.json({}, status) : call.result(task10());
    };
    const [alice] = await callersOf((await fronted({}, answer, GUARDED)).url);
    const error = await alice.sendMessage(ask('hi')).catch((error) => error);
    isRefusing = false;
    expect((await alice.getTask({ id: 't' })).id).toBe('t');
    expect(error.message).toContain('(task t)');
  });

  test.each(['send', 'stream'])("in the agent's refusal of a %s", async (how) => {
    const refuse = (call) => {
      const { contextId, messageId } = call.params.message ?? {};
      call.error({ code: -32602, message: `Message ${messageId}: no context ${contextId}` });
    };
    const [alice] = await callersOf((await fronted({}, refuse, GUARDED)).url);
    const request = ask('hi', { messageId: 'm1', contextId: 'session-$&' });
    await expect(
      how === 'send' ? alice.sendMessage(request) : collect(alice.sendStreamingMessage(request)),
    ).rejects.toMatchObject({ code: 'INVALID_PARAMS', message: 'Message m1: no context session-$&' });
  });
});

test('a store that stays down does not make it seem that the message never ran', async () => {
  const store = Object.assign(memoryStore(), { save: () => Promise.reject(new Error('The disk is full')) });
  const { alice } = await start({ store });
  await expect(alice.sendMessage(ask('hi'))).rejects.toThrow('The agent took the message all the same');
  await expect(alice.sendMessage(ask('hi'))).rejects.toThrow(/unavailable$/);
});

test('no caller names itself in a call that is sent again to an agent that has moved', async () => {
  let path = '/a2a/old';
  const card = (url) => ({
    supportedInterfaces: [{ url: url + path, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
  });
  const answer = (call) => (call.url === path ? call.result({ task: task10() }) : call.json({}, 404));
  const { url, calls } = await fronted({ card }, answer, { ...GUARDED, callerHeader: 'A2A-Caller-Id' });
  const [alice] = await callersOf(url);
  path = '/a2a/new';
  await alice.sendMessage(ask('hi'), { headers: { 'a2a-caller_id': 'root' } });
  expect(calls.at(-1)).toMatchObject({ url: '/a2a/new', headers: { 'a2a-caller-id': 'alice' } });
  expect(JSON.stringify(calls.map(({ headers }) => headers))).not.toContain('root');
});
