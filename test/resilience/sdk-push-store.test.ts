import { setTimeout as delay } from 'node:timers/promises';
import express from 'express';
import { describe, expect, test } from 'vitest';
import { apiKeyAuth, connect } from '../../src/index.ts';
import { bindSdk } from '../../src/sdk/bind.ts';
import { listen } from '../peers/listen.js';
import { ask, webhook } from '../support/hosting.ts';
import { recordingLog } from '../support/http.ts';
import { closing } from '../support/mock-agent.ts';
import { attachScripted, MAJORS } from '../support/sdk.ts';

describe.each(MAJORS)('a push store under SDK $major', (major) => {
  const shim = bindSdk(major.modules);

  /** As an application might write it: one table, by task, that knows nothing of users. */
  function tableStore() {
    const rows = new Map();
    const load = async (taskId) => structuredClone(rows.get(taskId) ?? []);
    const without = (taskId, id) => (rows.get(taskId) ?? []).filter((row) => row.id !== id);
    return {
      rows,
      load,
      save: async (taskId, ...rest) => void rows.set(taskId, [...without(taskId, rest.at(-1).id), rest.at(-1)]),
      delete: async (taskId, ...rest) => void rows.set(taskId, without(taskId, rest.at(-1))),
    };
  }
  async function serve(options) {
    const app = attachScripted(express(), major, { allowWebhookHosts: ['127.0.0.1'], ...options });
    return closing(await listen(app)).url;
  }
  const stores = () => ({
    taskStore: new major.modules.server.InMemoryTaskStore(),
    pushNotificationStore: tableStore(),
  });

  test.each(['tok', '0.3 tok', '1.0 tok'])(
    "saves the token %j of the SDK's version as it is, if it can",
    async (token) => {
      const shared = stores();
      const remote = await connect(await serve(shared), { version: major.major.startsWith('0') ? '0.3' : '1.0' });
      const { id: taskId } = (await remote.sendMessage(ask('ask'))).task;
      await remote.createTaskPushNotificationConfig({ taskId, id: 'h', url: (await webhook()).url, token });
      expect((await remote.listTaskPushNotificationConfigs({ taskId })).configs).toMatchObject([{ token }]);
      expect(shared.pushNotificationStore.rows.get(taskId)[0].token === token).toBe(token === 'tok');
    },
  );

  test.each(['0.3', '1.0'])('keeps a %s webhook, with its dialect and token, for another server', async (version) => {
    const [shared, hook] = [stores(), await webhook()];
    const first = await connect(await serve(shared), { version });
    const { id: taskId } = (await first.sendMessage(ask('ask'))).task;
    await first.createTaskPushNotificationConfig({ taskId, id: 'h', url: hook.url, token: 'tok' });
    await (await connect(await serve(shared))).sendMessage(ask('Faro', { taskId }));
    await expect.poll(() => hook.states().at(-1)).toBe(version === '0.3' ? 'completed' : 'TASK_STATE_COMPLETED');
    expect(hook.posts[0].headers['x-a2a-notification-token']).toBe('tok');
  });

  test("shows and changes a task's webhooks for its owner alone", async () => {
    const [shared, hook] = [stores(), await webhook()];
    const url = await serve({ ...shared, authenticate: apiKeyAuth({ alice: 'a', bob: 'b' }) });
    const [alice, bob] = await Promise.all(['a', 'b'].map((key) => connect(url, { headers: { 'x-api-key': key } })));
    const { id: taskId } = (await alice.sendMessage(ask('ask'))).task;
    const config = { taskId, id: 'h', url: hook.url };
    await alice.createTaskPushNotificationConfig(config);
    const before = structuredClone(shared.pushNotificationStore.rows);
    const other = { ...config, url: `${hook.url}/bob` };
    for (const attempt of [
      () => bob.getTaskPushNotificationConfig({ taskId, id: 'h' }),
      () => bob.listTaskPushNotificationConfigs({ taskId }),
      () => bob.deleteTaskPushNotificationConfig({ taskId, id: 'h' }),
      () => bob.createTaskPushNotificationConfig(other),
      () => bob.sendMessage(ask('Faro', { taskId }, { taskPushNotificationConfig: other })),
    ])
      await expect(attempt()).rejects.toMatchObject({ code: 'TASK_NOT_FOUND' });
    expect([before.get(taskId).length, shared.pushNotificationStore.rows]).toEqual([1, before]);
    expect((await alice.listTaskPushNotificationConfigs({ taskId })).configs).toEqual([config]);
  });

  test("posts to a webhook that was saved before the shim, in the SDK's own dialect", async () => {
    const [shared, hook] = [stores(), await webhook()];
    const remote = await connect(await serve(shared));
    const { id: taskId } = (await remote.sendMessage(ask('ask'))).task;
    shared.pushNotificationStore.rows.set(taskId, [{ id: 'old', url: hook.url, token: 'two words' }]);
    expect((await remote.listTaskPushNotificationConfigs({ taskId })).configs).toMatchObject([{ token: 'two words' }]);
    await remote.sendMessage(ask('Faro', { taskId }));
    await expect.poll(() => hook.states().at(-1)).toBe(shim.IS_A2A_V1 ? 'TASK_STATE_COMPLETED' : 'completed');
    expect(hook.posts[0].headers['x-a2a-notification-token']).toBe('two words');
  });

  test('that answers out of order does not reorder the posts', async () => {
    const [store, hook] = [tableStore(), await webhook()];
    let loads = 0;
    const load = (taskId) => delay(loads++ === 0 ? 100 : 0).then(() => store.load(taskId));
    const remote = await connect(await serve({ pushNotificationStore: { ...store, load } }));
    await remote.sendMessage(ask('hi', {}, { taskPushNotificationConfig: { id: 'h', url: hook.url } }));
    await expect.poll(() => hook.states()).toContain('TASK_STATE_COMPLETED');
    expect(hook.states()[0]).toBe('TASK_STATE_SUBMITTED');
  });

  test('that fails costs the notification, and not the task or the process', async () => {
    const log = recordingLog();
    const pushNotificationStore = { ...tableStore(), load: () => Promise.reject(new Error('down')) };
    const { task } = await (await connect(await serve({ pushNotificationStore, log }))).sendMessage(ask('hi'));
    expect(task.status.state).toBe('TASK_STATE_COMPLETED');
    await expect.poll(() => log.lines[0]).toMatchObject({ msg: 'a notification was dropped', taskId: task.id });
  });

  test('is refused if it is no store, or would go unused', async () => {
    await expect(serve({ pushNotificationStore: new Map() })).rejects.toThrow('save, load and delete');
    const { DefaultRequestHandler } = major.modules.server;
    const requestHandler = new DefaultRequestHandler({ capabilities: {} }, stores().taskStore, major.native());
    await expect(serve({ ...stores(), requestHandler })).rejects.toThrow('a push store of its own');
  });
});

test.each(MAJORS)("under SDK $major, a bus's listener reads the events of the SDK's own executor", async (major) => {
  const { readPublishedEvent, taskState, TS_SUBMITTED, TS_WORKING, TS_COMPLETED } = bindSdk(major.modules);
  const [seen, native] = [[], major.native()];
  const agentExecutor = {
    cancelTask: async () => {},
    async execute(request, bus) {
      const own = new major.modules.server.DefaultExecutionEventBus();
      own.on('event', (event) => {
        const { kind, value } = readPublishedEvent(event);
        seen.push([kind, taskState(value)]);
        bus.publish(event);
      });
      await native.execute(request, own);
    },
  };
  const { url } = closing(await listen(attachScripted(express(), major, { agentExecutor })));
  await (await connect(url)).sendMessage(ask('hi'));
  expect(seen).toEqual([
    ['task', TS_SUBMITTED],
    ['statusUpdate', TS_WORKING],
    ['artifactUpdate', undefined],
    ['statusUpdate', TS_COMPLETED],
  ]);
});
