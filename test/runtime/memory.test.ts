import { describe, expect, test } from 'vitest';
import { apiKeyAuth, artifact, connect, inputRequired, reply, textOf, working } from '../../src/index.ts';
import { answerOf, ask, host, STORES, webhook } from '../support/hosting.ts';
import { collect } from '../support/http.ts';

const lineOf = (message) => `${message.role === 'ROLE_USER' ? '>' : '<'} ${textOf(message)}`;

async function* talker(turn) {
  const [command, limit] = turn.text.split(' ');
  if (command === 'recall')
    return reply({ data: { lines: (await turn.history(limit && { limit: Number(limit) })).map(lineOf) } });
  if (command === 'reply') return reply('replied');
  yield working('progress');
  yield `${turn.text} `;
  yield 'answered';
  if (command === 'ask') yield inputRequired('Which?');
}

describe.each(STORES.filter(({ skip }) => !skip))('on $name', ({ open }) => {
  const say = (remote, text, fields) => remote.sendMessage(ask(text, { contextId: 'shared', ...fields }));
  async function recall(remote, text = 'recall', fields = {}) {
    const { message, task } = await say(remote, text, fields);
    return (message ?? task.status.message).parts[0].data.lines;
  }

  test('history has the answers, questions and direct replies of all tasks, in order', async () => {
    const { remote } = await host(talker, { store: await open() });
    await say(remote, 'one');
    await say(remote, 'reply');
    const { id: taskId } = (await say(remote, 'ask')).task;
    await say(remote, 'ask again', { taskId });
    expect(await recall(remote, 'recall', { taskId })).toEqual([
      ...['> one', '< one answered', '> reply', '< replied'],
      ...['> ask', '< ask answered', '< Which?', '> ask again', '< ask again answered', '< Which?'],
    ]);
    expect(await recall(remote, 'recall', { contextId: 'other' })).toEqual([]);
  });

  test('history is bounded, and begins with the caller', async () => {
    const { remote } = await host(talker, { store: await open() });
    for (const text of ['one', 'two', 'three']) await say(remote, text);
    expect(await recall(remote, 'recall 3')).toEqual(['> three', '< three answered']);
  });

  test('two callers with one context id have their own history and key', async () => {
    const keys = new Map();
    const run = (turn) => {
      keys.set(turn.conversationKey, turn.caller.id);
      return talker({ ...turn });
    };
    const { url } = await host(run, { store: await open(), authenticate: apiKeyAuth({ alice: 'a', bob: 'b' }) });
    const [alice, bob] = await Promise.all(['a', 'b'].map((key) => connect(url, { headers: { 'x-api-key': key } })));
    await say(alice, 'secret');
    expect(await recall(bob)).toEqual([]);
    expect(await recall(alice)).toEqual(['> secret', '< secret answered']);
    expect([...keys.values()]).toEqual(['alice', 'bob']);
    for (const key of keys.keys()) expect(key).toMatch(/^[\da-f]{32}$/);
  });

  test('state lasts for one task, and no caller or webhook sees it', async () => {
    function* run(turn) {
      if (turn.task) return artifact(`${turn.state.pin.length} ${turn.state.turns + 1n}`);
      expect(turn.state).toEqual({});
      turn.state = { pin: 'hidden' };
      yield working('noted');
      turn.state.turns = 2n ** 60n;
      yield inputRequired('More?');
    }
    const [{ remote }, hook] = [
      await host(run, { store: await open(), allowWebhookHosts: ['127.0.0.1'] }),
      await webhook(),
    ];
    for (let round = 0; round < 2; round++) {
      const events = await collect(
        remote.sendStreamingMessage(ask('', { contextId: 'c' }, { taskPushNotificationConfig: { url: hook.url } })),
      );
      const { task } = await remote.sendMessage(ask('', { taskId: events[0].task.id }));
      expect(answerOf(task)).toBe(`6 ${2n ** 60n + 1n}`);
      await expect.poll(() => hook.states().at(-1)).toBe('TASK_STATE_COMPLETED');
      expect(JSON.stringify([events, task, hook.posts, await remote.listTasks({ contextId: 'c' })])).not.toContain(
        'hidden',
      );
    }
  });
});

test('state that is not JSON fails the task', async () => {
  const { remote } = await host(({ state }) => {
    state.self = state;
    return inputRequired('More?');
  });
  expect((await remote.sendMessage(ask('hi'))).task.status.state).toBe('TASK_STATE_FAILED');
});
