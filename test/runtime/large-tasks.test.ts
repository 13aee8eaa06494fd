import fc from 'fast-check';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { A2aError, artifact, connect, gateway, inputRequired, memoryStore, reply, working } from '../../src/index.ts';
import { deferred } from '../../src/model/async.ts';
import { aborted, ask, host, NO_WAIT, STORES } from '../support/hosting.ts';
import { message10, quiet, rpc, V1 } from '../support/http.ts';
import { closing } from '../support/mock-agent.ts';

const MIB = 2 ** 20;
const text = (size) => 'x'.repeat(size);
const sizeOf = (value) => JSON.stringify(value ?? '').length;

/** Gives the size of all that the store hands out while `work` runs. */
async function bytesRead(store, work) {
  const spies = ['peek', 'load', 'readLog'].filter((name) => name in store).map((name) => vi.spyOn(store, name));
  await work();
  const bytes = sizeOf(spies.flatMap(({ mock }) => mock.settledResults));
  for (const spy of spies) spy.mockRestore();
  return bytes;
}

async function pagesOf(remote, request) {
  const pages = [];
  for (let pageToken; pageToken !== ''; pageToken = pages.at(-1).nextPageToken)
    pages.push(await remote.listTasks({ ...request, pageToken }));
  return pages;
}

/** Five tasks that each have a message and an artifact of 1.5 MiB, and one that is larger than a page. */
async function expectBoundedPages(remote) {
  const ids = [];
  for (const size of [5, 1.5, 1.5, 1.5, 1.5, 1.5])
    ids.push((await remote.sendMessage(ask(text(size * MIB), { contextId: 'c' }, { historyLength: 0 }))).task.id);
  for (const [request, lengths] of [
    [{ historyLength: 0 }, [6]],
    [{ historyLength: 0, includeArtifacts: true }, [2, 2, 1, 1]],
    [{ includeArtifacts: true }, [1, 1, 1, 1, 1, 1]],
  ]) {
    const pages = await pagesOf(remote, { contextId: 'c', ...request });
    expect(pages.map(({ tasks, totalSize }) => [tasks.length, totalSize])).toEqual(lengths.map((count) => [count, 6]));
    expect(pages.flatMap(({ tasks }) => tasks.map(({ id }) => id))).toEqual(ids.toReversed());
  }
}

const echo = (turn) => artifact(turn.text);

test("a page of a gateway's index is bounded in bytes", async () => {
  const noList = (call, next) =>
    call.operation === 'listTasks' ? Promise.reject(new A2aError('UNSUPPORTED_OPERATION', 'No list')) : next(call);
  const agent = await host(echo, { interceptors: [noList] });
  const { url } = closing(await gateway(agent.url, { port: 0, store: memoryStore(), log: quiet }));
  await expectBoundedPages(await connect(url));
});

describe.each(STORES)('on the $name store', ({ open, skip }) => {
  let store;
  beforeEach(async (context) => {
    context.skip(skip === true, 'TEST_POSTGRES_URL is not set');
    store = await open();
  });

  test('a page of tasks is bounded in bytes', async () => expectBoundedPages((await host(echo, { store })).remote));

  test('a call reads only what it gives, while the task runs and after', async () => {
    const going = deferred();
    const { remote } = await host(
      async function* () {
        yield artifact(text(MIB));
        yield working('Made it');
        await going.promise;
      },
      { store },
    );
    const { id, contextId } = (await remote.sendMessage(ask(text(MIB), {}, NO_WAIT))).task;
    const said = { parts: [{ text: 'Made it' }] };
    for (const [historyLength, expected] of [
      [0, { status: { state: 'TASK_STATE_WORKING', message: said } }],
      [1, { status: { state: 'TASK_STATE_COMPLETED' }, history: [said] }],
    ]) {
      const list = async () => (await remote.listTasks({ contextId, historyLength })).tasks;
      await expect.poll(list).toMatchObject([expected]);
      expect(await bytesRead(store, list)).toBeLessThan(5000);
      expect(await bytesRead(store, () => remote.getTask({ id, historyLength: 0 }))).toBeLessThan(1.1 * MIB);
      going.resolve();
    }
    const others = () =>
      Promise.allSettled([
        remote.cancelTask({ id }),
        remote.sendMessage(ask('more', { taskId: id })),
        remote.subscribeToTask({ id })[Symbol.asyncIterator]().next(),
        remote.listTaskPushNotificationConfigs({ taskId: id }),
        remote.getTask({ id, tenant: 'another' }),
      ]);
    expect(await bytesRead(store, others)).toBeLessThan(5000);
  });

  test('a turn writes no more for the turns before it', async () => {
    const { remote } = await host(
      async function* ({ text }) {
        yield artifact(text, { artifactId: 'notes', append: true });
        yield artifact(text, { artifactId: 'draft' });
        yield 'Noted';
        yield inputRequired('And?');
      },
      { store },
    );
    const save = vi.spyOn(store, 'save');
    const written = [];
    let task;
    while (written.length < 50) {
      save.mockClear();
      ({ task } = await remote.sendMessage(ask(text(2000), { taskId: task?.id })));
      written.push(sizeOf(save.mock.calls));
    }
    expect(written[49]).toBeLessThan(written[10] * 1.05);
    expect(await remote.getTask({ id: task.id })).toEqual(task);
    expect(await store.measure(task.id)).toBeLessThan(sizeOf(task) * 1.05);
  });

  test('a task is read as it was made, whatever its turns append and replace', async () => {
    let script = [];
    const { remote } = await host(
      async function* ({ signal }) {
        for (const [kind, artifactId, size] of script) {
          const content = `${artifactId}${size}é`.padEnd(size, '.');
          if (kind === 'wait') await new Promise(setImmediate);
          else if (kind === 'say') yield working(content);
          else if (kind === 'chunk') yield content;
          else yield artifact(content, { artifactId, append: kind === 'append', metadata: { [size]: kind } });
        }
        yield script.isLast ? working('Stuck') : inputRequired('And?');
        await aborted(signal);
      },
      { store },
    );
    const step = fc.tuple(
      fc.constantFrom('append', 'replace', 'say', 'chunk', 'wait'),
      fc.constantFrom('a', 'b', 'c'),
      fc.constantFrom(1, 20, 9000, 140_000),
    );
    for (const turns of fc.sample(fc.array(fc.array(step), { minLength: 3, maxLength: 5 }), { seed: 1, numRuns: 4 })) {
      let task;
      for (script of turns) {
        // The answer to a send is the running turn's own copy, which has never been through the store.
        ({ task } = await remote.sendMessage(ask('on', { taskId: task?.id })));
        expect(await remote.getTask({ id: task.id })).toEqual(task);
        const { history } = await remote.getTask({ id: task.id, historyLength: 3 });
        expect(history).toEqual(task.history.slice(-3));
      }
      const { id } = task;
      script.isLast = true;
      await remote.sendMessage(ask('on', { taskId: id }, NO_WAIT));
      await expect.poll(async () => (await remote.getTask({ id })).status.message?.parts[0].text).toBe('Stuck');
      const running = await remote.getTask({ id });
      const cancelled = await remote.cancelTask({ id });
      expect(cancelled).toEqual({ ...running, status: expect.objectContaining({ state: 'TASK_STATE_CANCELED' }) });
      expect((await store.load(id)).log).toEqual([]);
      expect(await remote.getTask({ id })).toEqual(cancelled);
    }
  });

  const keys = { id: 't', agent: 'a', scope: 's', context: 'c' };
  const step = (after, fields) =>
    store.save({ ...keys, after, count: 1, state: 'TASK_STATE_WORKING', updatedAt: 1, isRunning: false, ...fields });

  test('a page of the log is bounded in bytes, and never empty', async () => {
    closing(store);
    for (const [after, size] of [0.4, 0.4, 0.4, 2, 0.1].entries())
      await step(after, { events: text(Math.floor(size * MIB)), snapshot: '{}' });
    const lastsAfter = async (after) => (await store.readLog('t', after)).entries.map(({ last }) => last);
    expect(await Promise.all([0, 2, 3, 4, 5].map(lastsAfter))).toEqual([[1, 2], [3], [4], [5], []]);
  });

  test('private state is saved with its step or not at all, and needs no event', async () => {
    closing(store);
    const stateNow = async () => (await store.load('t')).privateState;
    await step(0, { snapshot: '{}', privateState: '"first"', messageKey: 'm' });
    await step(1, { events: '[]' });
    expect(await step(1, { privateState: '"stale"' })).toBe(false);
    expect(await step(2, { privateState: '"retried"', messageKey: 'm' })).toBe(false);
    expect(await step(2, { privateState: '"folded since"', snapshot: '{}', snapshotAfter: 2 })).toBe(false);
    expect(await stateNow()).toBe('"first"');
    expect(await step(2, { count: 0, privateState: '"second"' })).toBe(true);
    expect(await store.load('t')).toMatchObject({ count: 2, privateState: '"second"' });
    expect((await store.load('t', { privateState: false })).privateState).toBeUndefined();
  });

  test('private state outlasts later turns, and no caller sees it', async () => {
    const { remote } = await host(() => inputRequired('And?'), { store });
    const { id, contextId } = (await remote.sendMessage(ask('go'))).task;
    const { count } = await store.peek(id);
    await step(count, { id, count: 0, state: 'TASK_STATE_INPUT_REQUIRED', privateState: '"secret"' });
    const answers = [
      await remote.sendMessage(ask(text(50_000), { taskId: id })),
      await remote.getTask({ id }),
      await remote.listTasks({ contextId, includeArtifacts: true }),
      await remote.cancelTask({ id }),
    ];
    expect(JSON.stringify(answers)).not.toContain('secret');
    expect((await store.load(id)).privateState).toBe('"secret"');
  });

  test("a context's latest tasks come in order, with direct replies, even within a millisecond", async () => {
    closing(store);
    for (const [id, fields] of [
      ['z', { updatedAt: 0 }],
      ['b', { isReply: true }],
      ['y', {}],
      ['other scope', { scope: 'other' }],
      ['a', {}],
      ['other context', { context: 'other' }],
      ['x', { isReply: true }],
    ])
      await step(0, { id, snapshot: '{}', ...fields });
    expect(await store.latest('s', 'c', 3)).toEqual(['x', 'a', 'y']);
    await step(1, { id: 'z', updatedAt: 2 });
    await store.delete('a');
    expect(await store.latest('s', 'c', 10)).toEqual(['z', 'x', 'y', 'b']);
    expect([await store.latest('s', 'c', 0), await store.latest('s', 'none', 5)]).toEqual([[], []]);
  });
});

describe('a follow-up', () => {
  const converse = async (options) => {
    const run = vi.fn(() => inputRequired('And?'));
    const { url, remote } = await host(run, options);
    const { id } = (await remote.sendMessage(ask('go'))).task;
    const send = (parts) =>
      rpc(
        url,
        'SendMessage',
        { message: message10('', { taskId: id, parts }), configuration: { historyLength: 0 } },
        V1,
      );
    return { run, remote, id, send };
  };

  test.each([
    ['bytes', [{ text: text(MIB) }]],
    ['values', [{ data: Array(75_000).fill(0) }]],
  ])('that would give its task too many %s is refused, and the task stays as it was', async (_, parts) => {
    const { run, remote, id, send } = await converse({ maxInFlightBytes: 4 * MIB });
    const answers = [await send(parts), await send(parts), await send(parts)];
    expect(answers.map(({ status }) => status)).toEqual([200, 200, 413]);
    expect(answers[2].json.error.message).toMatch(/would take its task past the limit.*has not run/);
    expect(run).toHaveBeenCalledTimes(3);
    expect((await remote.getTask({ id })).history).toHaveLength(6);
    expect((await send([{ text: 'short' }])).status).toBe(200);
  });

  test('counts with its task against the memory for calls in flight, but a cancel always gets through', async () => {
    const { remote } = await host(({ task, signal }) => (task ? aborted(signal) : inputRequired('And?')), {
      maxInFlightBytes: 8 * MIB,
    });
    const ids = [];
    while (ids.length < 3) ids.push((await remote.sendMessage(ask(text(3 * MIB)))).task.id);
    const resume = (taskId) => remote.sendMessage(ask('on', { taskId }, { ...NO_WAIT, historyLength: 0 }));
    await resume(ids[0]);
    await resume(ids[1]);
    await expect(resume(ids[2])).rejects.toMatchObject({ code: 'UNAVAILABLE' });
    await expect(remote.cancelTask({ id: ids[2] })).rejects.toThrow('The task is cancelled');
    await remote.cancelTask({ id: ids[0] });
    expect((await remote.getTask({ id: ids[2] })).status.state).toBe('TASK_STATE_CANCELED');
  });

  test('builds turn.task once, as a copy that the agent may change', async () => {
    const { remote } = await host((turn) => {
      if (!turn.task) return inputRequired('And?');
      turn.task.history[0].parts[0].text = 'changed';
      return reply({ ...turn }.task.history[0].parts[0].text);
    });
    const { id } = (await remote.sendMessage(ask('go'))).task;
    const { history } = (await remote.sendMessage(ask('on', { taskId: id }))).task;
    expect(history.map(({ parts }) => parts[0].text)).toEqual(['go', 'And?', 'on', 'changed']);
  });
});
