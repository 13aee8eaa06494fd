import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import express from 'express';
import { describe, expect, test } from 'vitest';
import { connect } from '../../src/index.ts';
import { deferred, mapConcurrently } from '../../src/model/async.ts';
import { bindSdk } from '../../src/sdk/bind.ts';
import { listen } from '../peers/listen.js';
import { answerOf, ask, NO_WAIT, webhook } from '../support/hosting.ts';
import { http, quiet, rpc } from '../support/http.ts';
import { closing, mockAgent, status10, task10 } from '../support/mock-agent.ts';
import { MAJORS } from '../support/sdk.ts';
import { MIB, startCapped, UNRULY } from './servers.ts';

const ALLOW = ['--allow-webhook-host', '127.0.0.1'];
const CAP = 256;
const times = (count, work, limit = 16) => mapConcurrently([...Array(count).keys()], limit, work);
const pushTo = (url) => ({ taskPushNotificationConfig: { url } });

/** A webhook host that reads nothing and answers nothing until `wake`. It records the path and size of what it then takes. */
async function hungHost() {
  const { promise: awake, resolve: wake } = deferred();
  const host = { wake, open: 0, mostOpen: 0, arrived: 0, posts: [] };
  const server = await listen(async (request, response) => {
    host.arrived++;
    await awake;
    const text = await readText(request).catch(() => undefined);
    if (text)
      host.posts.push({ path: request.url, bytes: text.length, end: text.slice(-300), start: text.slice(0, 300) });
    response.end();
  });
  server.server.on('connection', (socket) => {
    host.mostOpen = Math.max(host.mostOpen, ++host.open);
    socket.on('close', () => host.open--);
  });
  host.url = closing(server).url;
  host.pathsWith = (isWanted) => new Set(host.posts.filter(isWanted).map(({ path }) => path)).size;
  return host;
}
const isLarge = ({ bytes }) => bytes > 30 * MIB;
const isCompleted = ({ start, end }) => /completed/i.test(start + end);

describe('a hosted agent', () => {
  async function expectOthersServed(server) {
    const other = await webhook();
    await server.send('hi', pushTo(other.url));
    await expect.poll(() => other.states().at(-1), { timeout: 5000 }).toBe('TASK_STATE_COMPLETED');
  }

  test('200 tasks of 1 MB wait for a hung host in a heap of 160 MiB', async () => {
    const server = await startCapped(['serve', UNRULY, ...ALLOW], 160);
    const hung = await hungHost();
    const text = `make 0 ${'x'.repeat(1_000_000)}`;
    await times(200, (number) => server.send(text, { ...pushTo(`${hung.url}/${number}`), historyLength: 0 }), 4);
    await expectOthersServed(server);
    hung.wake();
    await expect.poll(() => hung.pathsWith(isCompleted), { timeout: 60_000 }).toBe(200);
  });

  test('small posts take as many sockets as the cap, and a deleted webhook gets none', async () => {
    const server = await startCapped(['serve', UNRULY, ...ALLOW, '--store', 'memory']);
    const hung = await hungHost();
    await times(400, (number) => server.send('hi', pushTo(`${hung.url}/${number}`)));
    const { id } = (await server.send('hi', pushTo(`${hung.url}/deleted`))).json.result.task;
    expect((await server.call('DeleteTaskPushNotificationConfig', { taskId: id, id })).json.error).toBeUndefined();
    await expectOthersServed(server);
    hung.wake();
    await expect.poll(() => hung.pathsWith(isCompleted)).toBe(400);
    expect(hung.pathsWith(({ path }) => path === '/deleted')).toBe(0);
    expect(hung.mostOpen).toBeGreaterThanOrEqual(CAP);
    expect(hung.mostOpen).toBeLessThan(CAP + 20);
  });

  test('32 webhooks of both versions each get a 30 MiB task', async () => {
    const server = await startCapped(['serve', UNRULY, ...ALLOW]);
    const hung = await hungHost();
    const { id } = (await server.send('ask', NO_WAIT)).json.result.task;
    await expect.poll(() => server.stateOf(id)).toBe('TASK_STATE_INPUT_REQUIRED');
    await register(server, id, hung);
    await server.send('make 30', NO_WAIT, { taskId: id });
    await expect.poll(() => server.stateOf(id)).toBe('TASK_STATE_COMPLETED');
    await expectOthersServed(server);
    hung.wake();
    await expect.poll(() => hung.pathsWith(isLarge), { timeout: 90_000 }).toBe(32);
    await server.expectServing();
  });

  const register = (server, taskId, { url }) =>
    times(32, (number) => {
      const config = { id: `${number}`, url: `${url}/${number}` };
      return number % 2
        ? server.call('CreateTaskPushNotificationConfig', { taskId, ...config })
        : rpc(server.url, 'tasks/pushNotificationConfig/set', { taskId, pushNotificationConfig: config });
    });
});

describe('the relay', () => {
  /** A gateway before an agent that keeps configs, and gives `task` to GetTask. `notify` posts as the agent would. */
  async function setUp(task = task10()) {
    const configs = new Map();
    const answer = Buffer.from(JSON.stringify(task));
    const agent = await mockAgent({}, ({ method, params, body, result, response }) => {
      if (method === 'GetTask') {
        response
          .setHeader('content-type', 'application/json')
          .write(`{"jsonrpc":"2.0","id":${JSON.stringify(body.id)},"result":`);
        response.write(answer);
        return response.end('}');
      }
      if (method.startsWith('Create')) configs.set(params.id, params);
      result(method.startsWith('Delete') ? {} : configs.get(params.id));
    });
    const server = await startCapped(['gateway', agent.url, ...ALLOW]);
    const register = (id, url) => server.call('CreateTaskPushNotificationConfig', { taskId: 't', id, url });
    const notify = (id, body = status10('COMPLETED')) =>
      http(configs.get(id).url, { body, headers: { 'x-a2a-notification-token': configs.get(id).token } });
    return { server, register, notify };
  }

  test('posts past the cap wait, those past the queue get 503, and a deleted webhook gets none', async () => {
    const { server, register, notify } = await setUp();
    const [hung, other] = [await hungHost(), await webhook()];
    await Promise.all([register('a', hung.url), register('b', `${hung.url}/deleted`), register('c', other.url)]);
    const first = times(CAP, () => notify('a'), CAP);
    await expect.poll(() => hung.arrived).toBe(CAP);
    const deleted = notify('b');
    expect((await notify('c')).status).toBe(200);
    await server.call('DeleteTaskPushNotificationConfig', { taskId: 't', id: 'b' });

    const rest = [];
    for (let count = 0; count < 1024; count++) rest.push(notify('a')) % 64 || (await sleep(20));
    expect(await Promise.race(rest)).toMatchObject({ status: 503, headers: { 'retry-after': '1' } });
    hung.wake();
    const answers = [...(await first), ...(await Promise.all(rest)), await deleted];
    expect(answers.filter(({ status }) => status !== 200)).toHaveLength(1);
    expect(hung.posts.length).toBe(CAP + 1023);
    expect(hung.mostOpen).toBeLessThan(CAP + 20);
  });

  test.each(['1.0', '0.3'])('16 webhooks of %s each get a 30 MiB task', async (version) => {
    const task = task10('COMPLETED', { artifacts: [{ artifactId: 'a', parts: [{ text: 'x'.repeat(30 * MIB) }] }] });
    const { server, register, notify } = await setUp(task);
    const hung = await hungHost();
    await times(16, (number) => {
      const config = { id: `${number}`, url: `${hung.url}/${number}` };
      return version === '1.0'
        ? register(config.id, config.url)
        : rpc(server.url, 'tasks/pushNotificationConfig/set', { taskId: 't', pushNotificationConfig: config });
    });
    const body = version === '1.0' ? Buffer.from(JSON.stringify({ task })) : undefined;
    const answers = times(16, (number) => notify(`${number}`, body));
    await expect.poll(() => hung.arrived).toBeGreaterThan(0);
    await sleep(500);
    expect(hung.arrived).toBe(1);
    hung.wake();
    expect((await answers).map(({ status }) => status)).toEqual(Array(16).fill(200));
    expect(hung.pathsWith(isLarge)).toBe(16);
  });
});

describe.each(MAJORS)('the shim under SDK $major', ({ modules }) => {
  const shim = bindSdk(modules);

  /** Its agent publishes `chunks` chunks of 10 KB. */
  async function attach(options) {
    async function execute({ taskId, contextId }, bus) {
      const status = (state) =>
        shim.makeTaskStatusUpdateEvent({ taskId, contextId, status: shim.makeTaskStatus(state) });
      bus.publish(status('working'));
      for (let count = 0; count < (options?.chunks ?? 0); count++) {
        const artifact = shim.makeArtifact({ artifactId: 'a', parts: [shim.makeTextPart(`${count}`.padEnd(10_000))] });
        bus.publish(shim.makeTaskArtifactUpdateEvent({ taskId, contextId, artifact, append: count > 0 }));
      }
      bus.publish(status('completed'));
    }
    const app = express();
    shim.attachA2aRoutesToApp(app, {
      agentCard: shim.buildAgentCard({
        name: 'A',
        description: 'B',
        url: 'http://localhost',
        capabilities: { pushNotifications: true },
      }),
      agentExecutor: { execute, cancelTask: async () => {} },
      allowWebhookHosts: ['127.0.0.1'],
      log: quiet,
      maxInFlightBytes: options?.maxInFlightBytes,
    });
    return connect(closing(await listen(app)).url);
  }

  test('sockets to a hung host are capped, and a deleted webhook is not posted to', async () => {
    const remote = await attach();
    const [hung, other] = [await hungHost(), await webhook()];
    await times(300, (number) => remote.sendMessage(ask('hi', {}, pushTo(`${hung.url}/${number}`))));
    const { task } = await remote.sendMessage(
      ask('hi', {}, { taskPushNotificationConfig: { id: 'd', url: `${hung.url}/deleted` } }),
    );
    await remote.deleteTaskPushNotificationConfig({ taskId: task.id, id: 'd' });
    await remote.sendMessage(ask('hi', {}, pushTo(other.url)));
    await expect.poll(() => other.states().at(-1), { timeout: 5000 }).toBe('TASK_STATE_COMPLETED');
    hung.wake();
    await expect.poll(() => hung.pathsWith(isCompleted)).toBe(300);
    expect(hung.pathsWith(({ path }) => path === '/deleted')).toBe(0);
    // The host may see a new socket before it sees that the one it replaces has closed.
    expect(hung.mostOpen).toBeLessThan(CAP + 20);
  });

  test('a webhook that falls far behind gets the whole task in place of the rest', async () => {
    const remote = await attach({ chunks: 100, maxInFlightBytes: 2 * MIB });
    const sending = { done: undefined };
    const hook = await webhook(() => sending.done.then(() => 200));
    sending.done = remote.sendMessage(ask('hi', {}, pushTo(hook.url)));
    const { task } = await sending.done;
    await expect.poll(() => hook.states().at(-1)).toBe('TASK_STATE_COMPLETED');
    expect(hook.posts.length).toBeLessThan(50);
    expect(answerOf(hook.posts.at(-1).body.task)).toBe(answerOf(task));
  });
});
