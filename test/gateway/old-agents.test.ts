import { expect, test } from 'vitest';
import { connect } from '../../src/index.ts';
import { startStockAgent } from '../peers/index.js';
import { ask, webhook } from '../support/hosting.ts';
import { collect } from '../support/http.ts';
import { closing, fronted, startGateway, task03 } from '../support/mock-agent.ts';

// What 1.0 promises its callers, and a 0.3 agent does not.

async function beforeStockAgent() {
  const agent = closing(await startStockAgent({ version: '0.3', binding: 'JSONRPC' }));
  return connect((await startGateway(agent.url, { allowWebhookHosts: ['127.0.0.1'] })).url);
}

test('webhooks with no id are all kept, and a missing one is not found', async () => {
  const [remote, hook] = [await beforeStockAgent(), await webhook()];
  const { id: taskId } = (await remote.sendMessage(ask('ask'))).task;
  const urls = [`${hook.url}/a`, `${hook.url}/b`];
  for (const url of urls) await remote.createTaskPushNotificationConfig({ taskId, url });
  expect((await remote.listTaskPushNotificationConfigs({ taskId })).configs.map(({ url }) => url)).toEqual(urls);
  await expect(remote.getTaskPushNotificationConfig({ taskId, id: 'absent' })).rejects.toMatchObject({
    code: 'TASK_NOT_FOUND',
  });
});

test('a message to a finished task is an unsupported operation', async () => {
  const remote = await beforeStockAgent();
  const late = ask('more', { taskId: (await remote.sendMessage(ask('hi'))).task.id });
  await expect(remote.sendMessage(late)).rejects.toMatchObject({ code: 'UNSUPPORTED_OPERATION' });
  await expect(collect(remote.sendStreamingMessage(late))).rejects.toMatchObject({ code: 'UNSUPPORTED_OPERATION' });
});

test('a stream ends with a finished Task, though the agent leaves it open', async () => {
  const { url } = await fronted({ version: '0.3' }, (call) => call.event(task03()));
  const events = await collect((await connect(url)).sendStreamingMessage(ask('hi')));
  expect(events).toMatchObject([{ task: { status: { state: 'TASK_STATE_COMPLETED' } } }]);
});
