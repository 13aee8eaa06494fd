import { setTimeout as delay } from 'node:timers/promises';
import express from 'express';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { apiKeyAuth, connect } from '../../src/index.ts';
import { bindSdk } from '../../src/sdk/bind.ts';
import { HTTP_WIRES, startStockAgent, stockClient } from '../peers/index.js';
import { listen } from '../peers/listen.js';
import { answerOf, ask, NO_WAIT, numbers, webhook } from '../support/hosting.ts';
import { collect, http, message03, quiet, recordingLog, rpc, V1 } from '../support/http.ts';
import { closing } from '../support/mock-agent.ts';
import { KEEPERS } from '../support/reactivity.ts';
import { say, scenarios, stateOf } from '../support/scenarios.ts';
import { MAJORS } from '../support/sdk.ts';

describe.each(MAJORS)('under SDK $major', ({ modules, native }) => {
  const shim = bindSdk(modules);
  const cardFields = {
    name: 'A',
    description: 'B',
    url: 'http://localhost',
    capabilities: { pushNotifications: true, extendedAgentCard: true },
  };
  const agentCard = shim.buildAgentCard(cardFields);
  async function attach(options) {
    const app = express();
    shim.attachA2aRoutesToApp(app, { agentCard, log: quiet, prefix: '/a2a/x', ...options });
    const server = await listen(app);
    return { ...server, url: `${server.url}/a2a/x/` };
  }
  const hosting = async (execute, options) =>
    connect(closing(await attach({ agentExecutor: { execute, cancelTask: async () => {} }, ...options })).url);
  const status = ({ taskId, contextId }, state, rest) =>
    shim.makeTaskStatusUpdateEvent({ taskId, contextId, status: shim.makeTaskStatus(state), ...rest });
  test('a task is not found by another user, or by the same id from another issuer', async () => {
    const authenticate = ({ headers }) => ({ id: headers.id, issuer: headers.issuer });
    const remote = await hosting(async (request, bus) => bus.publish(status(request, 'input-required')), {
      authenticate,
    });
    const as = (id, issuer) => ({ headers: { id, issuer } });
    const { id } = (await remote.sendMessage(ask('hi'), as('alice', 'one'))).task;
    for (const other of [as('bob', 'one'), as('alice', 'two')])
      for (const operation of ['getTask', 'cancelTask'])
        await expect(remote[operation]({ id }, other)).rejects.toMatchObject({ code: 'TASK_NOT_FOUND' });
    expect((await remote.getTask({ id }, as('alice', 'one'))).id).toBe(id);
  });

  const chunk = ({ taskId, contextId }, text) =>
    shim.makeTaskArtifactUpdateEvent({
      taskId,
      contextId,
      artifact: shim.makeArtifact({ parts: [shim.makeTextPart(text)] }),
    });

  describe('an unchanged executor of that SDK', () => {
    const headers = { 'x-api-key': 'k' };
    let server;
    beforeAll(async () => {
      const extendedAgentCard = shim.buildAgentCard({ ...cardFields, description: 'The extended card' });
      server = await attach({
        agentExecutor: native(),
        extendedAgentCard,
        authenticate: apiKeyAuth({ alice: 'k' }),
        allowWebhookHosts: ['127.0.0.1'],
      });
    });
    afterAll(() => server.close());

    describe.each(HTTP_WIRES)('and a stock client of $version $binding', (wire) => {
      scenarios(wire, () => server.url, { headers });

      test('its webhook gets its own dialect and token', async () => {
        const hook = await webhook();
        const client = await stockClient(server.url, wire, headers);
        const { task } = await client.send(say('hi', { webhook: { id: 'h', url: hook.url, token: 'tok' } }));
        await vi.waitFor(() =>
          expect(hook.states().at(-1)).toBe(wire.version === '0.3' ? 'completed' : 'TASK_STATE_COMPLETED'),
        );
        expect(hook.posts.map(({ body }) => body.kind)).toEqual(
          hook.posts.map(() => (wire.version === '0.3' ? 'task' : undefined)),
        );
        expect(hook.posts[0].headers['x-a2a-notification-token']).toBe('tok');
        expect(await client.listWebhooks(task.id)).toMatchObject([{ url: hook.url, token: 'tok' }]);
      });
    });
  });

  test('a status before any Task gets a leading one, on every turn, and the task reaches the store', async () => {
    const taskStore = new modules.server.InMemoryTaskStore();
    const remote = await hosting(
      async (context, bus) => bus.publish(status(context, context.task ? shim.TS_COMPLETED : shim.TS_INPUT_REQUIRED)),
      { taskStore },
    );
    const first = await collect(remote.sendStreamingMessage(ask('a')));
    const second = await collect(remote.sendStreamingMessage(ask('b', { taskId: first[0].task.id })));
    expect([...first, ...second].map(stateOf)).toEqual(['SUBMITTED', 'INPUT_REQUIRED', 'SUBMITTED', 'COMPLETED']);
    const stored = await taskStore.load(first[0].task.id, new modules.server.ServerCallContext());
    expect([stored.status.state, stored.history.map(({ parts }) => shim.partText(parts[0]))]).toEqual([
      shim.TS_COMPLETED,
      ['a', 'b'],
    ]);
  });

  test('events published after execute returns reach a caller that waits, a subscriber, and a task whose caller left', async () => {
    const remote = await hosting(async (context, bus) => {
      bus.publish(status(context, shim.TS_WORKING));
      delay(200).then(() => [chunk(context, 'late'), status(context, shim.TS_COMPLETED)].map(bus.publish));
    });
    expect(answerOf((await remote.sendMessage(ask('a'))).task)).toBe('late');
    const { task } = await remote.sendMessage(ask('a', {}, NO_WAIT));
    expect(stateOf((await collect(remote.subscribeToTask({ id: task.id }))).at(-1))).toBe('COMPLETED');
    let id;
    await remote
      .sendStreamingMessage(ask('a'), { signal: AbortSignal.timeout(100) })
      .pipe((event) => {
        id ??= event.task.id;
      })
      .catch(() => {});
    await vi.waitFor(async () => expect(answerOf(await remote.getTask({ id }))).toBe('late'));
  });

  test("events in either major's shape, or a mixture, are converted", async () => {
    const remote = await hosting(async ({ taskId, contextId }, bus) => {
      const ids = { taskId, contextId };
      bus.publish({ kind: 'status-update', ...ids, status: { state: 2 }, final: false });
      bus.publish({
        kind: 'artifact-update',
        ...ids,
        artifact: { artifactId: 'a', parts: [{ kind: 'text', text: 'old ' }] },
      });
      bus.publish({
        kind: 'artifactUpdate',
        data: { ...ids, artifact: { artifactId: 'b', parts: [{ content: { $case: 'text', value: 'new' } }] } },
      });
      bus.publish({ kind: 'statusUpdate', data: { ...ids, status: { state: 'completed' } } });
    });
    const { task } = await remote.sendMessage(ask('a'));
    expect([stateOf({ task }), answerOf(task)]).toEqual(['COMPLETED', 'old new']);
  });

  test.each([
    [
      'publishes garbage from a timer',
      async (_context, bus) => setTimeout(() => bus.publish({ kind: 'nonsense' }), 5),
      'invalid event',
    ],
    ['publishes null', async (_context, bus) => bus.publish(null), 'invalid event'],
    ['publishes nothing', async () => {}, 'published nothing'],
    [
      'throws through a finally',
      (_context, bus) => Promise.reject(new Error('secret')).finally(() => bus.finished()),
      'The executor threw',
    ],
  ])('an executor that %s fails its task, and says why in the log alone', async (_name, execute, reason) => {
    const log = recordingLog();
    const { task } = await (await hosting(execute, { log })).sendMessage(ask('a'));
    expect([stateOf({ task }), log.lines[0].reason]).toEqual(['FAILED', expect.stringContaining(reason)]);
    expect(JSON.stringify([task, log.lines])).not.toContain('secret');
  });

  test('a final auth-required ends the stream, and a paused task can be cancelled', async () => {
    const remote = await hosting(async (context, bus) =>
      bus.publish(status(context, shim.TS_AUTH_REQUIRED, { final: true })),
    );
    const events = await collect(remote.sendStreamingMessage(ask('a')));
    expect(events.map(stateOf)).toEqual(['SUBMITTED', 'AUTH_REQUIRED']);
    expect((await remote.cancelTask({ id: events[0].task.id })).status.state).toBe('TASK_STATE_CANCELED');
  });

  test("the safe defaults hold: strangers' lists, private webhooks, unenforced security", async () => {
    const remote = await hosting(async (context, bus) => bus.publish(status(context, shim.TS_COMPLETED)));
    await remote.sendMessage(ask('a'));
    expect(
      await remote.listTasks({}).then(
        ({ tasks }) => tasks,
        ({ code }) => code,
      ),
    ).toEqual(shim.IS_A2A_V1 ? [] : 'UNSUPPORTED_OPERATION');
    await expect(
      remote.sendMessage(ask('a', {}, { taskPushNotificationConfig: { url: 'http://127.0.0.1:1' } })),
    ).rejects.toMatchObject({ code: 'INVALID_PARAMS' });
    const secured = shim.buildAgentCard({
      ...cardFields,
      securitySchemes: { key: shim.makeApiKeyScheme({ name: 'K' }) },
    });
    await expect(attach({ agentCard: secured, agentExecutor: native() })).rejects.toThrow('nothing authenticates');
  });

  describe('a card that requires scopes', () => {
    const scoped = shim.parseAgentCard({
      ...cardFields,
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } },
      security: [{ bearer: ['read', 'write'] }],
    });
    const authenticate = ({ headers }) => ({ id: 'a', issuer: 'i', claims: JSON.parse(headers.claims) });
    const userBuilder = async () => ({ isAuthenticated: true, userName: 'dana' });
    const handlerOf = (executor) =>
      new modules.server.DefaultRequestHandler(scoped, new modules.server.InMemoryTaskStore(), executor);

    test.each([
      ['an executor', (agentExecutor) => ({ agentCard: scoped, agentExecutor })],
      ['an executor with a userBuilder', (agentExecutor) => ({ agentCard: scoped, agentExecutor, userBuilder })],
      ['a request handler', (executor) => ({ agentCard: undefined, requestHandler: handlerOf(executor) })],
      ['a request handler with a card', (executor) => ({ agentCard: scoped, requestHandler: handlerOf(executor) })],
    ])('keeps a token that lacks one from %s', async (_name, hosted) => {
      const executor = native();
      const execute = vi.spyOn(executor, 'execute');
      const { url } = closing(await attach({ ...hosted(executor), authenticate }));
      async function statuses(claims) {
        const headers = { claims: JSON.stringify(claims) };
        const answers = await Promise.all([
          rpc(url, 'message/send', { message: message03() }, headers),
          rpc(url, 'SendStreamingMessage', ask('hi'), headers),
          http(`${url}message:send`, { body: ask('hi'), headers: { ...V1, ...headers } }),
          http(`${url}v1/tasks/none`, { headers }),
        ]);
        return answers.map(({ status }) => status);
      }
      for (const claims of [{ scope: 'read' }, {}]) expect(await statuses(claims)).toEqual([403, 403, 403, 403]);
      expect(execute).not.toHaveBeenCalled();
      for (const claims of [{ scope: 'read write' }, { scp: ['write', 'read'] }])
        expect(await statuses(claims)).toEqual([200, 200, 200, 404]);
    });
  });

  test("the application's userBuilder names the user", async () => {
    const userBuilder = async (request) => ({ isAuthenticated: true, userName: request.get('x-user') });
    const remote = await hosting(
      async (context, bus) =>
        bus.publish(shim.makeMessage({ role: 'agent', parts: [shim.makeTextPart(context.context.user.userName)] })),
      { userBuilder },
    );
    expect((await remote.sendMessage(ask('a'), { headers: { 'x-user': 'dana' } })).message.parts).toEqual([
      { text: 'dana' },
    ]);
  });

  test.each(KEEPERS)('each normalized step keeps its own parts when it is $how', async ({ keep }) => {
    const { url } = closing(await attach({ agentExecutor: native() }));
    const client = await new modules.client.ClientFactory(shim.makeClientConfig()).createFromUrl(url);
    const message = shim.makeMessage({ role: 'user', parts: [shim.makeTextPart('chunks 100')] });
    const normalize = shim.makeStreamNormalizer();
    const steps = [];
    for await (const item of shim.sendMessage(client, message)) steps.push(keep(normalize(item)));
    expect(steps.slice(2, -1).map(({ task }) => task.artifacts[0].parts.map(shim.partText).join(''))).toEqual(
      Array.from({ length: 100 }, (_, index) => numbers(index + 1)),
    );
  });

  test('a follow-up with no leading Task is normalized to a whole task', async () => {
    const agent = closing(await startStockAgent({ version: '0.3' }));
    const client = await new modules.client.ClientFactory(shim.makeClientConfig()).createFromUrl(agent.url);
    const turn = async (text, ids) =>
      (
        await collect(
          shim.sendMessage(client, shim.makeMessage({ role: 'user', parts: [shim.makeTextPart(text)], ...ids })),
        )
      ).map(shim.makeStreamNormalizer());
    const { id: taskId } = (await turn('ask')).at(-1).task;
    const steps = await turn('Bern', { taskId });
    expect(steps.map(({ task }) => [task.id, task.status.state])).toEqual(
      [shim.TS_WORKING, shim.TS_WORKING, shim.TS_COMPLETED].map((state) => [taskId, state]),
    );
    expect(shim.partText(steps.at(-1).task.artifacts[0].parts[0])).toBe('Bern');
  });
});
