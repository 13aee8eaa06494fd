import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { artifact, authRequired, completed, inputRequired, reply, working } from '../../src/index.ts';
import { deferred } from '../../src/model/async.ts';
import { Budget } from '../../src/model/budget.ts';
import { undiciWebhookClient } from '../../src/node/webhook-client.ts';
import { WebhookSender } from '../../src/pipeline/webhooks/sender.ts';
import { answerOf, ask, host, NO_WAIT, webhook } from '../support/hosting.ts';
import { collect, http, message03, recordingLog, rpc } from '../support/http.ts';
import { stateOf } from '../support/scenarios.ts';

test('run gets the request, and on a follow-up the task as it stood', async () => {
  const turns = [];
  const card = { capabilities: { extensions: [{ uri: 'urn:a' }] } };
  const { url, remote } = await host((turn) => turns.push(turn) && inputRequired('Well?'), { card });
  const message = message03('', {
    parts: [
      { kind: 'text', text: 'a' },
      { kind: 'data', data: {} },
      { kind: 'text', text: 'b' },
    ],
    odd: 1,
  });
  const { json, headers } = await rpc(
    url,
    'message/send',
    { message, metadata: { m: 1 }, configuration: { acceptedOutputModes: ['a/b'] } },
    { 'x-a2a-extensions': 'urn:a, urn:z' },
  );
  const { id: taskId, contextId } = json.result;
  expect(headers['x-a2a-extensions']).toBe('urn:a');
  expect(turns[0]).toMatchObject({
    text: 'a\nb',
    task: undefined,
    taskId,
    contextId,
    caller: undefined,
    metadata: { m: 1 },
    configuration: { acceptedOutputModes: ['a/b'] },
    version: '0.3',
    extensions: ['urn:a'],
  });
  expect(turns[0].message).toEqual({
    messageId: message.messageId,
    role: 'ROLE_USER',
    parts: [{ text: 'a' }, { data: {} }, { text: 'b' }],
    taskId,
    contextId,
  });

  await remote.sendMessage(ask('so', { taskId }));
  expect([turns[1].version, turns[1].task.status.state, turns[1].task.history.length]).toEqual([
    '1.0',
    'TASK_STATE_INPUT_REQUIRED',
    2,
  ]);
  await expect(remote.sendMessage(ask('so', { taskId, contextId: 'other' }))).rejects.toMatchObject({
    code: 'INVALID_PARAMS',
  });
});

test('strings are streamed as chunks, and stored as one text', async () => {
  const { remote } = await host(async function* () {
    yield 'Sunny ';
    yield working('Nearly');
    yield 'all week.';
  });
  const events = await collect(remote.sendStreamingMessage(ask('go')));
  expect(events.map((event) => stateOf(event) ?? event.artifactUpdate.artifact.parts[0].text)).toEqual([
    'SUBMITTED',
    'WORKING',
    'Sunny ',
    'WORKING',
    'all week.',
    'COMPLETED',
  ]);
  expect((await remote.getTask({ id: events[0].task.id })).artifacts).toEqual([
    { artifactId: 'answer-1', name: 'answer', parts: [{ text: 'Sunny all week.' }] },
  ]);
});

test('an object that the agent changes after yielding it is sent as it was', async () => {
  const { remote } = await host(async function* ({ message }) {
    const data = { n: 0, at: new Date(0) };
    message.parts[0].text = 'changed';
    for (; data.n < 2; data.n++) yield artifact({ data });
  });
  const { task } = await remote.sendMessage(ask('go'));
  expect(task.artifacts.map(({ parts }) => parts[0].data)).toEqual(
    [0, 1].map((n) => ({ n, at: '1970-01-01T00:00:00.000Z' })),
  );
  expect(task.history[0].parts).toEqual([{ text: 'go' }]);
});

test.each([
  ['an exception', () => Promise.reject(new Error('secret')), 'The agent threw'],
  ['a number', () => 7, 'it must be a string'],
  ['an empty part', () => artifact({}), 'artifactUpdate.artifact.parts[0] must hold'],
  [
    'an unknown state',
    () => ({ statusUpdate: { status: { state: 'secret' } } }),
    'statusUpdate.status.state must be one of',
  ],
])('%s fails the task, and its text reaches neither the caller nor the log', async (_name, run, logged) => {
  const log = recordingLog();
  const { remote } = await host(run, { log });
  const { task } = await remote.sendMessage(ask('go'));
  expect(task.status).toMatchObject({ state: 'TASK_STATE_FAILED', message: { parts: [{ text: 'The agent failed' }] } });
  expect(log.lines).toMatchObject([{ level: 'error', taskId: task.id, reason: expect.stringContaining(logged) }]);
  expect(JSON.stringify([task, log.lines])).not.toContain('secret');
});

test.each([completed(), inputRequired('Well?'), reply('Hi'), 7])(
  'after %j the agent is closed, and its finally runs',
  async (output) => {
    const steps = [];
    const { remote } = await host(async function* () {
      try {
        yield output;
        steps.push('went on');
      } finally {
        steps.push('finally');
      }
    });
    await remote.sendMessage(ask('go'));
    await vi.waitFor(() => expect(steps).toEqual(['finally']));
  },
);

describe('a slow first step', () => {
  test('does not delay the Task, and a later message completes it', async () => {
    const slow = deferred();
    const { remote } = await host(() => slow.promise.then(() => reply('Late')));
    const { task } = await remote.sendMessage(ask('go', {}, NO_WAIT));
    const events = remote.sendStreamingMessage(ask('go'))[Symbol.asyncIterator]();
    expect((await events.next()).value).toHaveProperty('task');
    slow.resolve();
    const expected = { state: 'TASK_STATE_COMPLETED', message: { parts: [{ text: 'Late' }] } };
    expect((await collect(events)).at(-1).statusUpdate.status).toMatchObject(expected);
    expect((await remote.getTask({ id: task.id })).status).toMatchObject(expected);
  });

  test('still gives a direct reply to a caller that waits, and leaves no task', async () => {
    const { remote } = await host(() => delay(150, reply('Late')));
    const { message } = await remote.sendMessage(ask('go', { contextId: 'c' }));
    expect(message).toEqual({
      messageId: expect.any(String),
      role: 'ROLE_AGENT',
      parts: [{ text: 'Late' }],
      contextId: 'c',
    });
    expect((await remote.listTasks({ contextId: 'c' })).totalSize).toBe(0);
  });
});

test.each([0, 20])(
  'a turn that returns %i ms after asking for credentials leaves the task paused, and its stream final',
  async (ms) => {
    const { url } = await host(async function* () {
      yield authRequired('Sign in');
      if (ms) await delay(ms);
    });
    expect((await rpc(url, 'message/stream', { message: message03() })).events.at(-1).result).toMatchObject({
      status: { state: 'auth-required' },
      final: true,
    });
  },
);

test('a caller that leaves does not stop the task', async () => {
  const left = deferred();
  const { remote } = await host(async function* () {
    yield 'a';
    await left.promise;
    yield 'b';
  });
  let id;
  for await (const { task } of remote.sendStreamingMessage(ask('go'))) {
    id = task.id;
    break;
  }
  await delay(20);
  left.resolve();
  await vi.waitFor(async () => expect(answerOf(await remote.getTask({ id }))).toBe('ab'));
});

test('anonymous callers can list only a context that they name', async () => {
  const { remote } = await host(() => 'a');
  const { task } = await remote.sendMessage(ask('go'));
  expect([
    (await remote.listTasks({})).tasks.length,
    (await remote.listTasks({ contextId: task.contextId })).tasks.length,
  ]).toEqual([0, 1]);
});

describe('the card', () => {
  test('has defaults that take any type', async () => {
    const { remote } = await host(() => 'a');
    expect(remote.card).toMatchObject({
      version: '1.0.0',
      capabilities: { streaming: true, pushNotifications: true },
      skills: [{ name: 'Test' }],
    });
    expect(await remote.sendMessage(ask('', { parts: [{ raw: 'AA==', mediaType: 'x/y' }] }))).toHaveProperty('task');
  });

  test.each([
    [{ text: 'a' }, true],
    [{ raw: 'AA==', mediaType: 'Image/PNG; q=1' }, true],
    [{ url: 'u', mediaType: 'application/pdf' }, true],
    [{ text: 'a', mediaType: 'text/html' }, false],
    [{ data: {} }, false],
    [{ raw: 'AA==' }, false],
  ])('with input modes, takes %j: %s', async (part, isTaken) => {
    const skills = [{ id: 's', name: 's', description: 's', tags: ['s'], inputModes: ['application/pdf'] }];
    const { remote } = await host(() => 'a', { card: { defaultInputModes: ['text/plain', 'image/*'], skills } });
    expect(
      await remote.sendMessage(ask('', { parts: [part] })).then(
        () => 'taken',
        ({ code }) => code,
      ),
    ).toBe(isTaken ? 'taken' : 'CONTENT_TYPE_NOT_SUPPORTED');
  });

  test('is enforced: required extensions, and capabilities that are off', async () => {
    const capabilities = {
      streaming: false,
      pushNotifications: false,
      extensions: [{ uri: 'urn:must', required: true }],
    };
    const { remote, url } = await host(() => 'a', { card: { capabilities } });
    const context = { extensions: ['urn:must'] };
    const attempts = [
      remote.sendMessage(ask('go')),
      remote.sendMessage(ask('go'), context),
      remote.listTaskPushNotificationConfigs({ taskId: 't' }),
      remote.getExtendedAgentCard({}),
    ];
    expect((await Promise.allSettled(attempts)).map(({ reason }) => reason?.code)).toEqual([
      'EXTENSION_SUPPORT_REQUIRED',
      undefined,
      'PUSH_NOTIFICATION_NOT_SUPPORTED',
      'UNSUPPORTED_OPERATION',
    ]);
    const { events } = await rpc(url, 'SendStreamingMessage', ask('go'), { 'a2a-extensions': 'urn:must' });
    expect(events[0].error.code).toBe(-32004);
  });
});

describe('webhooks', () => {
  // Each of these is refused from its text alone. Nothing is sent, and no name is looked up.
  test.each([
    'http://127.0.0.1:1/',
    'http://localhost./',
    'http://2130706433/',
    'http://[::1]/',
    'http://[::ffff:127.0.0.1]/',
    'http://0.0.0.0/',
    'http://10.0.0.1/',
    'http://169.254.0.1/',
    'http://[fd00::1]/',
    'ftp://127.0.0.1/',
    'nonsense',
  ])('%s is refused', async (url) => {
    await expect(new WebhookSender(undiciWebhookClient).check({ url })).rejects.toMatchObject({
      code: 'INVALID_PARAMS',
      message: expect.stringMatching(/^url /),
    });
  });

  test('where names cannot be resolved, only an allowed host is taken or posted to', async () => {
    const post = vi.fn(async () => 200);
    const sender = new WebhookSender({ post }, new Budget(1, 1), false, ['hooks.example']);
    const postTo = (url) => sender.post({ url }, { body: '{}' });
    await expect(sender.check({ url: 'https://other.example/' })).rejects.toThrow('allowWebhookHosts');
    expect(await postTo('https://other.example/')).toMatchObject({ ok: false });
    expect(post).not.toHaveBeenCalled();
    await sender.check({ url: 'https://hooks.example/' });
    expect(await postTo('https://hooks.example/')).toMatchObject({ ok: true, status: 200 });
  });

  test('a refused one stops the message from running, and a stored one is checked again before posting', async () => {
    const run = vi.fn();
    const hook = await webhook();
    const { remote } = await host(run);
    await expect(remote.sendMessage(ask('go', {}, { taskPushNotificationConfig: { url: hook.url } }))).rejects.toThrow(
      '--allow-webhook-host',
    );
    expect(
      await new WebhookSender(undiciWebhookClient, new Budget(1, 1), false).post({ url: hook.url }, { body: '{}' }),
    ).toEqual({ ok: false, durationMs: expect.any(Number) });
    expect([run.mock.calls.length, hook.attempts()]).toEqual([0, 0]);
  });

  test('a token cannot add a header, and a redirect is not followed', async () => {
    const target = await webhook();
    const hook = await webhook((_attempt, response) => response.setHeader('location', target.url) && 307);
    const { remote } = await host(() => completed(), { allowWebhookHosts: ['127.0.0.1'] });
    await expect(
      remote.sendMessage(ask('go', {}, { taskPushNotificationConfig: { url: hook.url, token: 'a\r\nx: y' } })),
    ).rejects.toThrow('token must be printable');
    await remote.sendMessage(ask('go', {}, { taskPushNotificationConfig: { url: hook.url } }));
    await vi.waitFor(() => expect(hook.attempts()).toBe(2));
    expect(target.attempts()).toBe(0);
  });

  test("a 0.3 config with no id is the task's default", async () => {
    const { url } = await host(() => inputRequired('Well?'), { allowWebhookHosts: ['127.0.0.1'] });
    const { id } = (await rpc(url, 'message/send', { message: message03() })).json.result;
    for (const path of ['a', 'b'])
      await http(`${url}/v1/tasks/${id}/pushNotificationConfigs`, {
        body: { pushNotificationConfig: { url: `http://127.0.0.1:1/${path}` } },
      });
    const expected = { taskId: id, pushNotificationConfig: { id, url: 'http://127.0.0.1:1/b' } };
    expect((await rpc(url, 'tasks/pushNotificationConfig/get', { id })).json.result).toEqual(expected);
    expect((await rpc(url, 'tasks/pushNotificationConfig/list', { id })).json.result).toEqual([expected]);
  });
});
