import { setTimeout as delay } from 'node:timers/promises';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { apiKeyAuth, artifact, authRequired, connect, inputRequired, memoryStore, reply } from '../../src/index.ts';
import { deferred } from '../../src/model/async.ts';
import counter from '../fixtures/counter.js';
import { aborted, answerOf, ask, host, NO_WAIT, numbers, STORES, streamedText, webhook } from '../support/hosting.ts';
import { collect, message03, rpc } from '../support/http.ts';

const as = (key) => ({ headers: { 'x-api-key': key } });
const authenticate = apiKeyAuth({ alice: 'a', bob: 'b' });
const allowWebhookHosts = ['127.0.0.1'];

// The contract of a store, as callers can see it.
describe.each(STORES)('on the $name store', ({ open, skip }) => {
  beforeEach((context) => context.skip(skip === true, 'TEST_POSTGRES_URL is not set'));
  const hosting = async (run, options) => host(run, { store: await open(), ...options });

  test('a task comes back whole, whatever text and numbers it holds', async () => {
    const parts = [
      { text: "nul \u0000 lone \ud800 '; -- $1 世界" },
      { data: { big: 2n ** 70n } },
      { raw: Buffer.alloc(100_000, 7).toString('base64') },
    ];
    const { remote } = await hosting(({ message }) => artifact(message.parts));
    const contextId = `\u0000${'long'.repeat(2000)}`;
    const { task } = await remote.sendMessage(ask('', { parts, contextId }));
    expect(task.artifacts[0].parts).toEqual(parts);
    expect(await remote.getTask({ id: task.id })).toEqual(task);
    expect((await remote.listTasks({ contextId, includeArtifacts: true })).tasks).toEqual([task]);
    await expect(remote.getTask({ id: '\u0000' })).rejects.toMatchObject({ code: 'TASK_NOT_FOUND' });
  });

  test('subscribers that join at any moment see every chunk once, in order', async () => {
    const { remote } = await hosting(counter);
    const { task } = await remote.sendMessage(ask('count 300 2', {}, NO_WAIT));
    const streams = await Promise.all(
      [0, 5, 20, 40, 80].map((ms) => delay(ms).then(() => collect(remote.subscribeToTask({ id: task.id })))),
    );
    expect(streams.map(streamedText)).toEqual(Array(5).fill(numbers(300)));
  });

  test('a subscriber that does not read stalls nobody, and loses nothing', async () => {
    const stuck = deferred();
    const events = [];
    const hold = (event, { onEvent }) => {
      events.push(event);
      onEvent(event);
      return stuck.promise;
    };
    // A socket's buffers would hide the stall, so the stream is held inside the server.
    const holdStream = (call, next) => next(call.onEvent ? { ...call, onEvent: (event) => hold(event, call) } : call);
    const { remote } = await hosting(counter, { interceptors: [holdStream] });
    const { task } = await remote.sendMessage(ask('ask'));
    const reading = collect(remote.sendStreamingMessage(ask('count 5000', { contextId: task.contextId })));
    await vi.waitFor(
      async () =>
        expect((await remote.listTasks({ contextId: task.contextId, status: 'TASK_STATE_COMPLETED' })).totalSize).toBe(
          1,
        ),
      20_000,
    );
    expect(events.length).toBeLessThan(600);
    stuck.resolve();
    expect(streamedText(await reading)).toBe(numbers(5000));
  });

  test.each([
    [
      'has gone on',
      inputRequired('More?'),
      { status: { state: 'TASK_STATE_CANCELED' }, artifacts: [{ name: 'late' }] },
    ],
    ['has finished', undefined, { code: 'TASK_NOT_CANCELABLE' }],
  ])('a cancel sees that its task %s since it was read', async (_, ending, expected) => {
    const store = await open();
    const { remote } = await host(
      async function* ({ task }) {
        if (!task) return yield inputRequired('And?');
        yield artifact('text', { name: 'late' });
        if (ending) yield ending;
      },
      { store },
    );
    const { task } = await remote.sendMessage(ask('go'));
    const stale = await store.peek(task.id);
    await remote.sendMessage(ask('on', { taskId: task.id }));
    vi.spyOn(store, 'peek').mockResolvedValueOnce(stale);
    expect(await remote.cancelTask({ id: task.id }).catch((error) => error)).toMatchObject(expected);
  });

  test('cancelling aborts the signal, answers whoever waits, and keeps what came before', async () => {
    let run;
    const { remote } = await hosting(async function* (context) {
      run = context;
      yield 'so far';
      await aborted(context.signal);
      yield 'too late';
    });
    const waiting = remote.sendMessage(ask('go'));
    await vi.waitFor(async () => expect(answerOf(await remote.getTask({ id: run.taskId }))).toBe('so far'));
    const cancelled = await remote.cancelTask({ id: run.taskId });
    expect([cancelled.status.state, answerOf(cancelled), run.signal.aborted]).toEqual([
      'TASK_STATE_CANCELED',
      'so far',
      true,
    ]);
    expect((await waiting).task).toEqual(cancelled);
    await expect(remote.cancelTask({ id: run.taskId })).rejects.toMatchObject({ code: 'TASK_NOT_CANCELABLE' });
  });

  test('a subscriber to a paused task sees its next turn', async () => {
    const { remote } = await hosting(counter);
    const { task } = await remote.sendMessage(ask('ask'));
    const events = remote.subscribeToTask({ id: task.id })[Symbol.asyncIterator]();
    await events.next();
    await remote.sendMessage(ask('so', { taskId: task.id }));
    expect(streamedText(await collect(events))).toBe('after 2 messages');
  });

  test('of two answers to one question, one runs', async () => {
    const run = vi.fn(({ task }) => (task ? delay(30, 'done') : inputRequired('Well?')));
    const { remote } = await hosting(run);
    const { task } = await remote.sendMessage(ask('go'));
    const results = await Promise.allSettled(
      ['a', 'b'].map((text) => remote.sendMessage(ask(text, { taskId: task.id }))),
    );
    expect(results.map(({ reason }) => reason?.code).sort()).toEqual(['UNSUPPORTED_OPERATION', undefined]);
    expect(run).toHaveBeenCalledTimes(2);
  });

  test('a message with credentials takes over from the turn that waits for them', async () => {
    const signals = [];
    const { remote } = await hosting(async function* ({ task, signal }) {
      signals.push(signal);
      if (task) return yield 'thanks';
      yield authRequired('Sign in');
      await aborted(signal);
    });
    const { task } = await remote.sendMessage(ask('go'));
    expect(task.status.state).toBe('TASK_STATE_AUTH_REQUIRED');
    expect(answerOf((await remote.sendMessage(ask('token', { taskId: task.id }))).task)).toBe('thanks');
    expect(signals.map((signal) => signal.aborted)).toEqual([true, false]);
  });

  test('a retried message runs once, in either version, at once or later', async () => {
    const run = vi.fn(({ text }) => delay(20, text === 'direct' ? reply('Hi') : 'answer'));
    const { remote, url } = await hosting(run, { authenticate });
    const request = ask('go', { messageId: 'm' });
    const [first, second, streamed] = await Promise.all([
      remote.sendMessage(request, as('a')),
      remote.sendMessage(request, as('a')),
      collect(remote.sendStreamingMessage(request, as('a'))),
    ]);
    const in03 = await rpc(url, 'message/send', { message: message03('go', { messageId: 'm' }) }, as('a').headers);
    expect([second.task, streamed[0].task.id, streamedText(streamed), in03.json.result.id]).toEqual([
      first.task,
      first.task.id,
      'answer',
      first.task.id,
    ]);

    const direct = ask('direct');
    expect(await remote.sendMessage(direct, as('a'))).toEqual(await remote.sendMessage(direct, as('a')));
    expect(run).toHaveBeenCalledTimes(2);
    expect((await remote.listTasks({}, as('a'))).totalSize).toBe(1);

    const others = [
      await remote.sendMessage(request, as('b')),
      await remote.sendMessage(ask('other', { messageId: 'm' }), as('a')),
    ];
    expect(new Set([first, ...others].map(({ task }) => task.id)).size).toBe(3);
  });

  test('strangers who reuse an id share nothing, but a retried answer to a task runs once', async () => {
    const run = vi.fn(({ task }) => (task ? 'done' : inputRequired('Well?')));
    const { remote } = await hosting(run);
    const request = ask('go', { messageId: '1', contextId: 'c' });
    const [one, other] = [await remote.sendMessage(request), await remote.sendMessage(request)];
    expect(one.task.id).not.toBe(other.task.id);
    const answer = ask('so', { taskId: one.task.id });
    expect(await remote.sendMessage(answer)).toEqual(await remote.sendMessage(answer));
    expect(run).toHaveBeenCalledTimes(3);
  });

  test("another agent's, caller's or tenant's task is not found", async () => {
    const store = await open();
    const { remote } = await host(counter, { store, authenticate, allowWebhookHosts });
    const otherAgent = await host(counter, { store, authenticate, id: 'other', allowWebhookHosts });
    const { id } = (await remote.sendMessage({ ...ask('ask'), tenant: 'x' }, as('a'))).task;
    for (const [agent, tenant, key] of [
      [remote, 'x', 'b'],
      [remote, 'y', 'a'],
      [remote, undefined, 'a'],
      [otherAgent.remote, 'x', 'a'],
    ]) {
      const attempts = [
        agent.getTask({ id, tenant }, as(key)),
        agent.cancelTask({ id, tenant }, as(key)),
        collect(agent.subscribeToTask({ id, tenant }, as(key))),
        agent.sendMessage({ ...ask('so', { taskId: id }), tenant }, as(key)),
        agent.createTaskPushNotificationConfig({ taskId: id, tenant, url: 'http://127.0.0.1:1' }, as(key)),
        agent.listTaskPushNotificationConfigs({ taskId: id, tenant }, as(key)),
        agent.deleteTaskPushNotificationConfig({ taskId: id, id: 'x', tenant }, as(key)),
      ];
      expect((await Promise.allSettled(attempts)).map(({ reason }) => reason?.code)).toEqual(
        Array(7).fill('TASK_NOT_FOUND'),
      );
      expect((await agent.listTasks({ tenant }, as(key))).totalSize).toBe(0);
    }
    expect((await remote.getTask({ id, tenant: 'x' }, as('a'))).id).toBe(id);
  });

  test('a store that agents share closes with the last of them', async () => {
    const store = await open();
    const close = vi.spyOn(store, 'close');
    const [first, second, last] = await Promise.all(['a', 'b', 'c'].map((id) => host(counter, { store, id })));
    const { task } = await last.remote.sendMessage(ask('ask'));

    // Closing an agent twice, or by its server, must count once.
    await first.hosted.close();
    await first.hosted.close();
    await (await second.hosted.listen(0)).close();
    await second.hosted.close();
    expect(answerOf((await last.remote.sendMessage(ask('so', { taskId: task.id }))).task)).toBe('after 2 messages');
    expect(close).not.toHaveBeenCalled();

    await last.hosted.close();
    expect(close).toHaveBeenCalledOnce();
  });

  test('a list is filtered, latest first, and paged with no gaps or repeats', async () => {
    const { url } = await hosting(counter, { authenticate });
    const remote = await connect(url, as('a'));
    const made = await Promise.all(
      Array.from(
        { length: 25 },
        async (_, n) => (await remote.sendMessage(ask(n % 5 ? 'count' : 'ask', { contextId: `c${n % 2}` }))).task,
      ),
    );
    await delay(5);
    const latest = await remote.cancelTask({ id: made[0].id });

    const listed = [];
    for (let pageToken; pageToken !== ''; ) {
      const page = await remote.listTasks({ pageSize: 7, pageToken, historyLength: 0 });
      expect(page.totalSize).toBe(25);
      listed.push(...page.tasks);
      pageToken = page.nextPageToken;
    }
    expect(listed.map(({ id }) => id).sort()).toEqual(made.map(({ id }) => id).sort());
    expect(listed.map(({ status }) => status.timestamp)).toEqual(
      listed
        .map(({ status }) => status.timestamp)
        .sort()
        .reverse(),
    );
    expect(Object.keys(listed[1]).sort()).toEqual(['contextId', 'id', 'status']);

    const sizes = async (filters) =>
      remote.listTasks(filters).then(({ tasks, totalSize }) => [tasks.length, totalSize]);
    expect(await sizes({ contextId: 'c1' })).toEqual([12, 12]);
    expect(await sizes({ status: 'TASK_STATE_INPUT_REQUIRED' })).toEqual([4, 4]);
    expect(await sizes({ status: 'TASK_STATE_COMPLETED', contextId: 'c0' })).toEqual([10, 10]);
    expect(await sizes({ statusTimestampAfter: latest.status.timestamp })).toEqual([1, 1]);
    for (const bad of [{ pageToken: 'made up' }, { pageSize: 0 }, { pageSize: 101 }])
      await expect(remote.listTasks(bad)).rejects.toMatchObject({ code: 'INVALID_PARAMS' });
  });

  test('each webhook gets its own dialect, in order, with its credentials, through failures', async () => {
    const { remote, url } = await hosting(counter, { allowWebhookHosts });
    const [in10, in03] = [
      await webhook((attempt) => (attempt % 3 === 1 ? 503 : 200)),
      await webhook((attempt) => (attempt === 0 ? 500 : 200)),
    ];
    const taskPushNotificationConfig = {
      url: in10.url,
      token: 'ten',
      authentication: { scheme: 'Basic', credentials: 'abc' },
    };
    const { task } = await remote.sendMessage(ask('ask', {}, { taskPushNotificationConfig }));
    await rpc(url, 'tasks/pushNotificationConfig/set', {
      taskId: task.id,
      pushNotificationConfig: { id: 'old', url: in03.url, token: 'three' },
    });
    await remote.sendMessage(ask('so', { taskId: task.id }, { taskPushNotificationConfig }));

    await vi.waitFor(
      () => expect([in10.states().at(-1), in03.states().at(-1)]).toEqual(['TASK_STATE_COMPLETED', 'completed']),
      10_000,
    );
    expect(in10.states().map((state) => state.replace('TASK_STATE_', ''))).toEqual([
      'SUBMITTED',
      'INPUT_REQUIRED',
      'WORKING',
      'chunk',
      'COMPLETED',
    ]);
    expect(in10.posts[0].headers).toMatchObject({
      authorization: 'Basic abc',
      'x-a2a-notification-token': 'ten',
      'a2a-notification-token': 'ten',
    });
    expect(in03.posts.at(-1)).toMatchObject({
      body: { kind: 'task', id: task.id, artifacts: [{ parts: [{ kind: 'text', text: 'after 2 messages' }] }] },
      headers: { 'x-a2a-notification-token': 'three' },
    });
    expect(in03.posts.at(-1).headers).not.toHaveProperty('authorization');
  });

  test('a webhook that is deleted gets no more, not even a retry', async () => {
    const { remote } = await hosting(counter, { allowWebhookHosts });
    const hook = await webhook(() => 503);
    const { task } = await remote.sendMessage(
      ask('ask', {}, { taskPushNotificationConfig: { id: 'h', url: hook.url } }),
    );
    await vi.waitFor(() => expect(hook.attempts()).toBe(2), 5000);
    await remote.deleteTaskPushNotificationConfig({ taskId: task.id, id: 'h' });
    await delay(1200);
    expect(hook.attempts()).toBe(2);
  });
});

describe('the memory store', () => {
  const exists = (remote, id) =>
    remote.getTask({ id }).then(
      () => true,
      () => false,
    );

  test.each([{ maxTasks: 5 }, { maxBytes: 5000 }])('with %j, drops the oldest finished tasks first', async (limits) => {
    const { remote } = await host(counter, { store: memoryStore(limits) });
    const ids = [];
    for (const text of ['ask', ...Array(30).fill('count')]) ids.push((await remote.sendMessage(ask(text))).task.id);
    const kept = await Promise.all(ids.map((id) => exists(remote, id)));
    expect([kept[0], kept[1], kept.at(-1)]).toEqual([true, false, true]);
    expect(kept.filter(Boolean).length).toBeLessThan(12);
  });

  test.each([{ maxTasks: 2 }, { maxAgeMs: 300 }])(
    'with %j, drops a stuck task, aborting it and telling its caller',
    async (limits) => {
      const signals = [];
      const { remote } = await host(({ signal }) => signals.push(signal) && new Promise(() => {}), {
        store: memoryStore(limits),
      });
      const first = remote.sendMessage(ask('go')).catch((error) => error);
      await delay(100);
      for (const text of ['b', 'c']) await remote.sendMessage(ask(text, {}, NO_WAIT));
      expect((await first).code).toBe('TASK_NOT_FOUND');
      expect(signals[0].aborted).toBe(true);
    },
  );
});
