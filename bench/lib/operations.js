import { connect } from '../../dist/index.js';
import { SMALL } from './calls.js';

export { WIRES } from '../../test/peers/index.js';

/** Our client, behind the interface that test/peers gives the stock ones. */
export async function ourClient(url, wire) {
  const remote = await connect(url, wire);
  const request = ({ wait = true, ...message }) => ({
    message: { messageId: crypto.randomUUID(), role: 'ROLE_USER', ...message },
    configuration: { returnImmediately: !wait },
  });
  return {
    send: (message) => remote.sendMessage(request(message)),
    stream: (message) => remote.sendStreamingMessage(request(message)),
    get: (id) => remote.getTask({ id }),
    list: (filters) => remote.listTasks(filters),
    cancel: (id) => remote.cancelTask({ id }),
    subscribe: (id) => remote.subscribeToTask({ id }),
    extendedCard: () => remote.getExtendedAgentCard({}),
    setWebhook: (taskId, target) => remote.createTaskPushNotificationConfig({ taskId, ...target }),
    getWebhook: (taskId, id) => remote.getTaskPushNotificationConfig({ taskId, id }),
    listWebhooks: async (taskId) => (await remote.listTaskPushNotificationConfigs({ taskId })).configs,
    deleteWebhook: (taskId, id) => remote.deleteTaskPushNotificationConfig({ taskId, id }),
  };
}

/** A fast wrong answer is no result. */
function demand(isRight) {
  if (!isRight) throw new Error('Wrong answer');
}

async function count(events) {
  let total = 0;
  for await (const _ of events) total++;
  return total;
}

/** Each of A2A's eleven operations on the echo agent, by name. One that uses something up makes it first. */
export async function operationsOn(client, webhookUrl) {
  const say = (text, rest) => ({ parts: [{ text }], ...rest });
  const newTask = async (text, rest) => (await client.send(say(text, rest))).task.id;
  const contextId = crypto.randomUUID();
  const done = (await Promise.all(Array.from({ length: 10 }, () => newTask(SMALL[0], { contextId }))))[0];
  const paused = await newTask('ask');
  const target = { id: 'hook', url: webhookUrl };
  await client.setWebhook(paused, target);
  return {
    // These come first, before a store in memory has dropped their tasks.
    GetTask: async () => demand((await client.get(done)).id === done),
    'ListTasks, 10 found': async () => demand((await client.list({ contextId })).tasks.length === 10),
    Send: async () => demand((await client.send(say(SMALL[0]))).task.artifacts.length === 1),
    'Stream of 10 chunks': async () => demand((await count(client.stream(say('chunks 10')))) > 10),
    'Pause a task, and cancel it': async () =>
      demand((await client.cancel(await newTask('ask'))).status.state === 'TASK_STATE_CANCELED'),
    async 'Start a task, subscribe, and cancel it'() {
      const id = await newTask('idle', { wait: false });
      let cancelling;
      for await (const _ of client.subscribe(id)) cancelling ??= client.cancel(id);
      demand(await cancelling);
    },
    'Set a webhook': async () => demand((await client.setWebhook(paused, target)).url === webhookUrl),
    'Get a webhook': async () => demand((await client.getWebhook(paused, 'hook')).url === webhookUrl),
    'List webhooks': async () => demand((await client.listWebhooks(paused)).length === 1),
    async 'Set a webhook, and delete it'() {
      const id = crypto.randomUUID();
      await client.setWebhook(paused, { id, url: webhookUrl });
      await client.deleteWebhook(paused, id);
    },
    'Extended card': async () => demand((await client.extendedCard()).name === 'Echo'),
  };
}
