import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { connect } from '../../src/index.ts';
import { stockClient } from '../peers/index.js';
import { ask, webhook } from '../support/hosting.ts';
import { collect } from '../support/http.ts';
import { errorName, say, stateOf } from '../support/scenarios.ts';
import { as, CALLERS, keyOf, SERVERS } from './servers.ts';

const CHOSEN = { contextId: 'session-1', messageId: '1' };

describe.each(SERVERS)('$name', ({ start, wires, lists }) => {
  test.each(wires)("on $version $binding, another caller's task is as unknown as one that never was", async (wire) => {
    const url = await start();
    const hook = await webhook();
    const [alice, bob] = await Promise.all(['alice', 'bob'].map((name) => stockClient(url, wire, keyOf(name))));
    const { task } = await alice.send(say('ask', CHOSEN));
    await alice.setWebhook(task.id, { id: 'hook', url: hook.url });
    const [mine, ours] = await Promise.all(['alice', 'bob'].map((name) => connect(url, { ...wire, ...as(name) })));

    for (const id of [task.id, crypto.randomUUID()]) {
      expect(await errorName(bob.get(id))).toMatch(/TaskNotFound/);
      expect(await errorName(bob.cancel(id))).toMatch(/TaskNotFound/);
      const attempts = await Promise.allSettled([
        collect(ours.subscribeToTask({ id })),
        ours.sendMessage(ask('Kyiv', { taskId: id })),
        collect(ours.sendStreamingMessage(ask('Kyiv', { taskId: id }))),
        ours.sendMessage(ask('hi', { referenceTaskIds: [id] })),
        ours.createTaskPushNotificationConfig({ taskId: id, url: hook.url }),
        ours.getTaskPushNotificationConfig({ taskId: id, id: 'hook' }),
        ours.listTaskPushNotificationConfigs({ taskId: id }),
        ours.deleteTaskPushNotificationConfig({ taskId: id, id: 'hook' }),
      ]);
      expect(attempts.map(({ reason }) => reason?.code)).toEqual(Array(8).fill('TASK_NOT_FOUND'));
    }

    // The same ids from another caller are another message, in another conversation.
    const other = await bob.send(say('ask', CHOSEN));
    expect(other.task.id).not.toBe(task.id);
    for (const { contextId, history } of [await alice.get(task.id, 9), await bob.get(other.task.id, 9)])
      expect([contextId, history[0].messageId]).toEqual(['session-1', '1']);
    if (lists && wire.version === '1.0')
      for (const filters of [{}, { contextId: 'session-1' }])
        expect((await bob.list(filters)).tasks.map(({ id }) => id)).toEqual([other.task.id]);

    expect((await mine.listTaskPushNotificationConfigs({ taskId: task.id })).configs).toMatchObject([
      { url: hook.url },
    ]);
    const answer = await alice.send(say('Kyiv', { taskId: task.id, contextId: 'session-1' }));
    expect([stateOf(answer), answer.task.contextId]).toEqual(['COMPLETED', 'session-1']);
    expect((await mine.sendMessage(ask('hi', { referenceTaskIds: [task.id] }))).task).toBeDefined();
  });

  test('in any order of calls, nothing of one caller reaches another', async () => {
    const remote = await connect(await start());
    const tasks = [];
    const contexts = ['shared', '1', '2', undefined];
    const operations = {
      send: (fields, options) => remote.sendMessage(ask(`hi, ${fields.secret}`, fields.ids), options),
      ask: (fields, options) => remote.sendMessage(ask(`ask ${fields.secret}`, fields.ids), options),
      stream: (fields, options) =>
        collect(remote.sendStreamingMessage(ask(`hi, ${fields.secret}`, fields.ids), options)),
      answer: ({ secret, id }, options) => remote.sendMessage(ask(secret, { taskId: id }), options),
      refer: ({ secret, id }, options) => remote.sendMessage(ask(secret, { referenceTaskIds: [id] }), options),
      get: ({ id }, options) => remote.getTask({ id }, options),
      cancel: ({ id }, options) => remote.cancelTask({ id }, options),
      list: ({ ids }, options) => remote.listTasks({ contextId: ids.contextId, includeArtifacts: true }, options),
    };

    async function run({ caller, operation, pick, messageId }) {
      const target = tasks[pick % tasks.length] ?? { id: 'none' };
      const ids = { messageId, contextId: contexts[pick % contexts.length] };
      const fields = { secret: `secret of ${caller}`, id: target.id, ids };
      const result = await operations[operation](fields, as(caller)).catch(({ code, message }) => ({ code, message }));
      const text = JSON.stringify(result);
      for (const other of CALLERS) if (other !== caller) expect(text).not.toContain(`secret of ${other}`);
      const namesTask = ['answer', 'refer', 'get', 'cancel'].includes(operation);
      if (namesTask) expect(result.code === 'TASK_NOT_FOUND', text).toBe(target.caller !== caller);
      else if (operation !== 'list' || lists) expect(result.code, text).toBeUndefined();

      const { task } = result[0] ?? result;
      // The agent may take a message for a retry, and give the caller's earlier task.
      const earlier = tasks.find(({ id }) => id === task?.id);
      if (task && !namesTask) expect(task.contextId).toBe((earlier ?? ids).contextId ?? task.contextId);
      for (const { id } of result.tasks ?? (task ? [task] : []))
        expect(tasks.find((known) => known.id === id)?.caller ?? caller).toBe(caller);
      if (task) tasks.push({ id: task.id, contextId: task.contextId, caller });
      if (task && contexts.length < 8) contexts.push(task.contextId);
    }

    const step = fc.record({
      caller: fc.constantFrom(...CALLERS),
      operation: fc.constantFrom(...Object.keys(operations)),
      pick: fc.nat(1000),
      messageId: fc.nat(9).map(String),
    });
    // Each caller's step of a round runs at once with the others'.
    const round = fc.uniqueArray(step, { minLength: 1, maxLength: 3, selector: ({ caller }) => caller });
    for (const steps of fc.sample(round, { seed: 20270104, numRuns: 70 })) await Promise.all(steps.map(run));
    expect(new Set(tasks.map(({ caller }) => caller)).size).toBe(3);
  });
});
