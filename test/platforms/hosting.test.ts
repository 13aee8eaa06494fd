import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { verifyAgentCardSignature } from 'a2a-sdk-1';
import { SignJWT } from 'jose';
import { afterAll, describe, expect, test } from 'vitest';
import { HTTP_WIRES, stockClient } from '../peers/index.js';
import { listen } from '../peers/listen.js';
import { answerOf, ask, webhook } from '../support/hosting.ts';
import { collect, http, open, rpc, rpcBody, V1 } from '../support/http.ts';
import { say, scenarios, stateOf, textOf } from '../support/scenarios.ts';
import { running, SERVERS } from './runtimes.ts';

const CARD = '.well-known/agent-card.json';
const [INVALID_PARAMS, PUSH_NOTIFICATION_NOT_SUPPORTED] = [-32602, -32003];
const JSONRPC_10 = { version: '1.0', binding: 'JSONRPC' };

const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
const jwks = await listen((_request, response) =>
  response
    .setHeader('content-type', 'application/json')
    .end(JSON.stringify({ keys: [publicKey.export({ format: 'jwk' })] })),
);
afterAll(() => jwks.close());
const settings = {
  signingKey: privateKey.export({ format: 'jwk' }),
  jwt: { jwksUrl: jwks.url, issuer: 'issuer', audience: 'agent' },
};

/** Reads `events` as far as the first chunk, and leaves the rest. */
async function untilChunk(events) {
  for (;;) {
    const { value, done } = await events.next();
    if (done) throw new Error('The stream ended with no chunk');
    if (value.artifactUpdate) return value.artifactUpdate;
  }
}

describe.each(SERVERS)('hosted on $name', (runtime) => {
  const host = running(runtime, 'host.js', () => settings);
  const at = (name) => `${host.url}/${name}/`;
  const json = async (path, headers) => (await http(`${host.url}/${path}`, { headers })).json;
  const endpoint = async (name) => (await json(`${name}/${CARD}`)).url;
  const stateNow = (client, id) => async () => stateOf({ task: await client.get(id) });

  test('the agent gives a file as a Uint8Array', async () => {
    const { task } = await (await stockClient(at('plain'), JSONRPC_10)).send(say('bytes 30001'));
    expect(task.artifacts[0].parts[0].raw).toBe(
      Buffer.from(new Uint8Array(30_001).map((_, at) => at)).toString('base64'),
    );
  });

  describe.each(HTTP_WIRES)('a stock client of $version $binding', (wire) => {
    scenarios(wire, () => at('keyed'), { headers: { 'X-API-Key': 'key' } });

    test('gets a chunk while the agent is still at work', async () => {
      const client = await stockClient(at('plain'), wire);
      const { taskId, artifact } = await untilChunk(client.stream(say('wait')));
      expect([textOf(artifact), await stateNow(client, taskId)()]).toEqual(['Waiting', 'WORKING']);
      await client.cancel(taskId);
    });

    test('fetches a task that went on after its request was answered', async () => {
      const client = await stockClient(at('plain'), wire);
      const { task } = await client.send(say('slow 300', { wait: false }));
      expect(stateOf({ task })).toMatch(/SUBMITTED|WORKING/);
      await expect.poll(stateNow(client, task.id)).toBe('COMPLETED');
      expect(answerOf(await client.get(task.id))).toBe('slow 300');
    });

    test("cancels from another request, which aborts the agent and ends the sender's and a subscriber's streams", async () => {
      const client = await stockClient(at('plain'), wire);
      const sent = client.stream(say('wait'));
      const { taskId } = await untilChunk(sent);
      const subscribed = client.subscribe(taskId);
      expect((await subscribed.next()).value.task.id).toBe(taskId);
      expect(await json('aborted')).not.toContain(taskId);

      expect(stateOf({ task: await client.cancel(taskId) })).toBe('CANCELED');
      for (const events of [sent, subscribed]) expect(stateOf((await collect(events)).at(-1))).toBe('CANCELED');
      await expect.poll(() => json('aborted')).toContain(taskId);
    });

    test('has its webhook told of a task that ends after the request', async () => {
      const hook = await webhook();
      const client = await stockClient(at('pushing'), wire);
      await client.send(say('slow 100', { wait: false, webhook: { url: hook.url, token: 'tok' } }));
      await expect.poll(() => hook.states().at(-1)).toMatch(/completed/i);
      expect(hook.posts.at(-1).headers['x-a2a-notification-token']).toBe('tok');
    });
  });

  test('a cancel answers a sender that waits', async () => {
    const client = await stockClient(at('plain'), JSONRPC_10);
    const { id: taskId } = (await client.send(say('ask'))).task;
    const answer = client.send(say('wait', { taskId }));
    await expect.poll(async () => answerOf(await client.get(taskId))).toBe('Waiting');
    await client.cancel(taskId);
    expect(stateOf(await answer)).toBe('CANCELED');
  });

  test('a cancel aborts an agent whose request is long answered', async () => {
    const client = await stockClient(at('plain'), JSONRPC_10);
    const { id } = (await client.send(say('wait', { wait: false }))).task;
    await expect.poll(async () => answerOf(await client.get(id))).toBe('Waiting');
    await client.cancel(id);
    await expect.poll(() => json('aborted')).toContain(id);
  });

  test('a subscriber sees the end of a task that another request runs', async () => {
    const client = await stockClient(at('plain'), JSONRPC_10);
    const { task } = await client.send(say('slow 1000', { wait: false }));
    const events = await collect(client.subscribe(task.id));
    expect([textOf(events.at(-2).artifactUpdate.artifact), stateOf(events.at(-1))]).toEqual(['slow 1000', 'COMPLETED']);
  });

  test('a task goes on when its caller leaves the stream', async () => {
    // workerd learns that a caller has left only by writing to it, so the agent keeps writing.
    const body = rpcBody('SendStreamingMessage', ask('chunks 8 50'));
    const response = await open(await endpoint('plain'), { body, headers: V1 });
    const [, id] = /"task":{.*?"id":"(.*?)"/.exec(await once(response, 'data'));
    response.destroy();
    await expect.poll(stateNow(await stockClient(at('plain'), JSONRPC_10), id)).toBe('COMPLETED');
  });

  test('API keys keep strangers out and callers apart', async () => {
    const url = await endpoint('keyed');
    const as = (key, method, params) => rpc(url, method, params, { ...V1, ...(key && { 'x-api-key': key }) });
    for (const key of [undefined, 'wrong']) expect((await as(key, 'SendMessage', ask('who'))).status).toBe(401);
    expect(textOf((await as('other', 'SendMessage', ask('who'))).json.result.message)).toBe('bob');
    const { id } = (await as('key', 'SendMessage', ask('hello'))).json.result.task;
    expect((await as('other', 'GetTask', { id })).json.error.code).toBe(-32001);
  });

  test("a JWT is checked against its issuer's keys", async () => {
    const url = await endpoint('jwt');
    const withToken = async (aud) => {
      const token = await new SignJWT({ iss: 'issuer', sub: 'carol', aud })
        .setProtectedHeader({ alg: 'ES256' })
        .setExpirationTime('5m')
        .sign(privateKey);
      return rpc(url, 'SendMessage', ask('who'), { ...V1, authorization: `Bearer ${token}` });
    };
    expect((await withToken('another')).status).toBe(401);
    expect(textOf((await withToken('agent')).json.result.message)).toContain('carol');
  });

  test.each([V1, {}])('the stock verifier accepts the signed card for %j, and no altered one', async (headers) => {
    const verify = verifyAgentCardSignature(async () => publicKey);
    const card = await json(`signed/${CARD}`, headers);
    await verify(card);
    await expect(verify({ ...card, name: 'Other' })).rejects.toThrow('No valid signatures');
  });

  test('only the public half of the signing key is published', async () => {
    const { keys } = await json('signed/.well-known/jwks.json');
    expect(keys).toMatchObject([publicKey.export({ format: 'jwk' })]);
    expect(keys[0]).not.toHaveProperty('d');
  });

  test('the card offers the HTTP bindings, and push only where a webhook can be trusted', async () => {
    const [plain, pushing] = [await json(`plain/${CARD}`, V1), await json(`pushing/${CARD}`, V1)];
    const bindings = new Set(plain.supportedInterfaces.map(({ protocolBinding }) => protocolBinding));
    expect(bindings).toEqual(new Set(['JSONRPC', 'HTTP+JSON']));
    expect(plain.capabilities.pushNotifications).toBe(Boolean(runtime.isLikeNode));
    expect(pushing.capabilities.pushNotifications).toBe(true);
  });

  /** The error codes for `url` as a webhook, given with a message and on its own. */
  async function refusals(name, url) {
    const call = async (method, params) => (await rpc(await endpoint(name), method, params, V1)).json;
    const { id: taskId } = (await call('SendMessage', ask('ask'))).result.task;
    return [
      await call('SendMessage', ask('hello', {}, { taskPushNotificationConfig: { url } })),
      await call('CreateTaskPushNotificationConfig', { taskId, url }),
    ].map(({ error }) => error?.code);
  }

  test('with no host allowed, a loopback webhook is refused', async () => {
    const hook = await webhook();
    const code = runtime.isLikeNode ? INVALID_PARAMS : PUSH_NOTIFICATION_NOT_SUPPORTED;
    expect(await refusals('plain', hook.url)).toEqual([code, code]);
    expect(hook.attempts()).toBe(0);
  });

  test('a webhook on a host other than the allowed one is refused', async () => {
    const hook = await webhook();
    expect(await refusals('pushing', `http://localhost:${hook.port}`)).toEqual([INVALID_PARAMS, INVALID_PARAMS]);
    expect(hook.attempts()).toBe(0);
  });

  test('a webhook that fails once is tried again', async () => {
    const hook = await webhook((attempt) => (attempt === 0 ? 503 : 200));
    const client = await stockClient(at('pushing'), JSONRPC_10);
    await client.send(say('hello', { webhook: { url: hook.url } }));
    await expect.poll(() => hook.states().at(-1)).toBe('TASK_STATE_COMPLETED');
    expect(hook.attempts()).toBe(hook.posts.length + 1);
  });

  if (runtime.isLikeNode) {
    test('listen starts a server', async () => {
      const client = await stockClient((await json('listen')).url, JSONRPC_10);
      expect(answerOf((await client.send(say('hello'))).task)).toBe('hello');
    });
  } else {
    test('listen is refused, with advice to use fetch', async () => {
      expect(await json('listen')).toEqual({ message: expect.stringContaining('fetch') });
    });
  }

  if (runtime.isWorker) {
    test('the Worker has nothing of Node', async () => {
      expect(await json('globals')).toEqual(['undefined', 'undefined']);
    });

    test('the option waitUntil keeps a task going', async () => {
      const client = await stockClient(at('waiting'), JSONRPC_10);
      const { task } = await client.send(say('slow 300', { wait: false }));
      expect(stateOf({ task })).toMatch(/SUBMITTED|WORKING/);
      await expect.poll(stateNow(client, task.id)).toBe('COMPLETED');
    });
  }
});
