import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../support/cli.ts';
import { webhook } from '../support/hosting.ts';
import { http, message03, recordingLog, rpc } from '../support/http.ts';
import { cardFor, chunk10, mockAgent, startGateway, status10, task03, task10 } from '../support/mock-agent.ts';

const allowWebhookHosts = ['127.0.0.1'];
const artifacts = [{ artifactId: 'a', parts: [{ text: 'all of it' }] }];

/** A 1.0 agent that keeps one config, and gives its task only for the right credentials. */
async function registered(version, { respond, headers = { authorization: 'Bearer caller' }, ...options } = {}) {
  let held;
  const agent = await mockAgent({}, (call) => {
    if (call.method === 'GetTask')
      return call.headers.authorization === 'Bearer caller'
        ? call.result(task10('WORKING', { artifacts }))
        : call.json({}, 401);
    if (call.method.startsWith('Create')) held = call.params;
    call.result(call.method.startsWith('List') ? { configs: [held] } : held);
  });
  const hook = await webhook(respond);
  const front = await startGateway(agent.url, { allowWebhookHosts, ...options });
  const target = { id: 'h', url: `${hook.url}/secret-path`, token: 'secret-token' };
  const config =
    version === '0.3'
      ? {
          taskId: 't',
          pushNotificationConfig: {
            ...target,
            authentication: { schemes: ['Basic', 'Bearer'], credentials: 'secret-credentials' },
          },
        }
      : { taskId: 't', ...target, authentication: { scheme: 'Basic', credentials: 'secret-credentials' } };
  const answer = await rpc(
    front.url,
    version === '0.3' ? 'tasks/pushNotificationConfig/set' : 'CreateTaskPushNotificationConfig',
    config,
    headers,
  );
  const post = (body, { url = held.url, token = held.token } = {}) =>
    http(url, { body, headers: { 'a2a-notification-token': token } }).then(({ status }) => status);
  return { agent, front, hook, config, held, answer, post };
}

test('the agent is told nothing of the webhook, and the caller nothing of the relay', async () => {
  const { front, config, held, answer } = await registered('0.3');
  expect(JSON.stringify(held) + Buffer.from(held.url.split('/').at(-1), 'base64url')).not.toMatch(/secret|caller/);
  expect(answer.json.result).toEqual(config);
  expect((await rpc(front.url, 'tasks/pushNotificationConfig/list', { id: 't' })).json.result).toEqual([config]);
});

test("a 0.3 webhook gets the whole Task, fetched with its caller's credentials, in the state of the event", async () => {
  const { hook, post } = await registered('0.3');
  expect([await post(chunk10('x')), await post(status10('COMPLETED'))]).toEqual([200, 200]);
  expect(hook.states()).toEqual(['working', 'completed']);
  expect(hook.posts[1]).toMatchObject({
    url: '/secret-path',
    body: { kind: 'task', artifacts },
    headers: { authorization: 'Basic secret-credentials', 'x-a2a-notification-token': 'secret-token' },
  });
});

test('a Task that cannot be fetched is built from the event, and the loss is counted', async () => {
  const log = recordingLog();
  const { hook, post } = await registered('0.3', { headers: {}, log });
  await post(status10('FAILED'));
  expect(hook.posts[0].body).toEqual(task03('failed'));
  expect(log.lines.flatMap(({ loss }) => loss ?? [])).toEqual(['webhook-task']);
});

test('a 1.0 webhook gets stream responses, whatever the agent posts', async () => {
  const { hook, post } = await registered('1.0');
  for (const body of [task03(), { ...status10('WORKING'), odd: 1 }]) await post(body);
  expect(hook.posts.map(({ body }) => body)).toEqual([{ task: task10() }, { ...status10('WORKING'), odd: 1 }]);
});

test.each([
  [500, 502],
  [410, 410],
  [302, 502],
])('a webhook that answers %i is reported to the agent as %i', async (status, reported) => {
  expect(await (await registered('1.0', { respond: () => status })).post(status10('WORKING'))).toBe(reported);
});

test('a relay address is no use without its token, altered, for another task, or on another gateway', async () => {
  const { agent, front, hook, held, post } = await registered('1.0');
  const stranger = await startGateway(agent.url, { allowWebhookHosts, secret: 'another secret altogether' });
  const sibling = await startGateway(new Map([['/b', { source: agent.url }]]), { allowWebhookHosts });
  const attempts = [
    { token: '' },
    { token: 'secret-token' },
    { url: held.url.replace('/relay/', '/relay/A') },
    { url: held.url.replace(front.url, stranger.url) },
    { url: held.url.replace(front.url, `${sibling.url}/b`) },
  ];
  for (const change of attempts) expect(await post(status10('WORKING'), change)).toBe(403);
  expect(await post({ task: task10('WORKING', { id: 'other' }) })).toBe(403);
  expect(hook.attempts()).toBe(0);
  expect((await rpc(stranger.url, 'ListTaskPushNotificationConfigs', { taskId: 't' })).json.result.configs).toEqual([]);
});

test('a secret that is made is kept for its owner alone, so the relay works on a later copy', async () => {
  const options = { secret: undefined, secretFile: join(scratchFolder(), 'state/secret') };
  const { agent, front, hook, held, post } = await registered('1.0', options);
  expect(statSync(options.secretFile).mode & 0o777).toBe(0o600);
  await front.close();
  const later = await startGateway(agent.url, { allowWebhookHosts, ...options });
  await post(status10('WORKING'), { url: held.url.replace(front.url, later.url) });
  expect(hook.states()).toEqual(['TASK_STATE_WORKING']);
});

test("a private webhook is refused, and a caller's headers do not choose the relay's address", async () => {
  expect((await registered('1.0', { allowWebhookHosts: [] })).answer.json.error).toMatchObject({
    code: -32602,
    message: expect.stringContaining('--allow-webhook-host'),
  });
  const { front, held } = await registered('1.0', {
    trustProxy: true,
    headers: { 'x-forwarded-host': 'chosen.example' },
  });
  expect(held.url.startsWith(front.url)).toBe(true);
});

test.each([undefined, 'http://localhost:1'])(
  'with the public URL %s, a remote agent is given no relay address, and push leaves the card',
  async (publicUrl) => {
    // The card is an object and the config is refused, so nothing is ever sent to this address.
    const { url } = await startGateway(cardFor('1.0', 'https://agent.example/a2a'), { allowWebhookHosts, publicUrl });
    const configuration = { pushNotificationConfig: { url: 'http://127.0.0.1:1/' } };
    expect((await rpc(url, 'message/send', { message: message03(), configuration })).json.error).toMatchObject({
      code: -32003,
      message: expect.stringContaining('--public-url'),
    });
    expect((await http(`${url}/.well-known/agent-card.json`)).json.capabilities.pushNotifications).toBe(false);
  },
);
