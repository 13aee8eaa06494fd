import { generateKeyPairSync } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { completed, connect, working } from '../../src/index.ts';
import { listen } from '../peers/listen.js';
import { ask, host, webhook } from '../support/hosting.ts';
import { http, message10, rpc, V1 } from '../support/http.ts';
import { cardFor, closing, mockAgent, startGateway, task10 } from '../support/mock-agent.ts';

const CARD_PATH = '/.well-known/agent-card.json';
const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

/** Makes a server lose each request that comes near its idle time-out of 1 s, as if the request had crossed its close. */
function loseLateRequests({ server }, hint = 0) {
  const seen = { connections: 0, lost: 0, afterAnswer() {} };
  server.keepAliveTimeout = hint * 1000;
  server.on('connection', () => seen.connections++);
  server.prependListener('request', ({ socket }, response) => {
    if (performance.now() - socket.idleSince > 850) {
      seen.lost++;
      socket.destroy();
    }
    response.on('finish', () => {
      socket.idleSince = performance.now();
      seen.afterAnswer();
    });
  });
  return seen;
}

async function impatientAgent({ hint, workMs = 0 } = {}) {
  const agent = await mockAgent({}, (call) => sleep(workMs).then(() => call.result({ task: task10() })));
  const seen = loseLateRequests(agent, hint);
  const remote = await connect(agent.url);
  return { seen, send: () => remote.sendMessage(ask('hi')) };
}

test.each([
  ['idle', 0, (send) => sleep(900).then(send)],
  ['idle, whatever its server announces', 5, (send) => sleep(900).then(send)],
  ['idle while the event loop was blocked', 0, (send) => sleep(10).then(() => block(900) && send())],
  [
    'idle by the time that the request is written',
    0,
    async (send) => {
      await sleep(10);
      setImmediate(block, 900);
      await send();
    },
  ],
  [
    'idle while its answer lay unread',
    0,
    async (send, seen) => {
      seen.afterAnswer = () => block(900);
      await send();
      seen.afterAnswer = () => {};
      await new Promise(setImmediate);
      await send();
    },
  ],
])('a send keeps off a connection that has been %s', async (_name, hint, sendLate) => {
  const { seen, send } = await impatientAgent({ hint });
  await Promise.all([send(), send()]);
  await sendLate(send, seen);
  expect(seen.lost).toBe(0);
});

test.each([
  { hint: 0, workMs: 0, times: 200 },
  { hint: 1, workMs: 0, times: 200 },
  { hint: 0, workMs: 700, times: 5 },
])('sends that follow each other keep their connections: %j', async ({ times, ...options }) => {
  const { seen, send } = await impatientAgent(options);
  for (let count = 0; count < times; count++) await sleep(1).then(send);
  expect(seen.connections).toBeLessThanOrEqual(2);
});

test('a post to a webhook keeps off an idle connection', async () => {
  const hook = await webhook();
  const seen = loseLateRequests(hook);
  async function* run() {
    yield working();
    await sleep(1000);
    yield completed();
  }
  const { remote } = await host(run, { allowWebhookHosts: ['127.0.0.1'] });
  await remote.sendMessage(ask('go', {}, { taskPushNotificationConfig: { url: hook.url } }));
  await expect.poll(() => hook.states().at(-1)).toBe('TASK_STATE_COMPLETED');
  expect(seen.lost).toBe(0);
});

test.each([
  ['public', {}],
  ['private', { authorization: 'Bearer a' }],
])('while the agent hangs on its %s card, the last one, calls and /readyz are answered', async (_name, headers) => {
  const agent = await mockAgent({}, (call) => call.result({ task: task10() }));
  const hung = [];
  let description = 'first';
  const cards = closing(
    await listen((request, response) => {
      if (description === 'hung') hung.push(response);
      else if (request.headers.authorization !== headers.authorization) response.writeHead(401).end();
      else response.end(JSON.stringify({ ...cardFor('1.0', `${agent.url}/a2a`), description }));
    }),
  );
  const { url } = await startGateway(cards.url, { allowOrigins: [agent.url] });
  const card = async () => (await http(url + CARD_PATH, { headers })).json.description;
  const readiness = async () => (await http(`${url}/readyz`)).status;
  expect([await card(), await readiness()]).toEqual(['first', 200]);

  description = 'hung';
  await sleep(1100);
  expect(await card()).toBe('first');
  expect((await rpc(url, 'SendMessage', { message: message10() }, { ...V1, ...headers })).status).toBe(200);
  await sleep(2100);
  expect([await card(), await readiness()]).toEqual(['first', 200]);
  // No reading has been given up yet, so none was waited for.
  expect(hung.map(({ destroyed }) => destroyed)).toEqual(headers.authorization ? [false, false] : [false]);

  description = 'second';
  for (const response of hung) response.destroy();
  await expect.poll(async () => [await card(), await readiness()]).toEqual(['second', 200]);
});

test("a card's trusted keys outlast their host, and a removed one is then no longer trusted", async () => {
  const signingKey = generateKeyPairSync('ed25519').privateKey.export({ format: 'jwk' });
  const agent = await host(() => 'hi', { signingKey });
  let jwks = (await http(`${agent.url}/.well-known/jwks.json`)).text;
  const keys = closing(await listen((_request, response) => response.writeHead(jwks ? 200 : 500).end(jwks)));
  const { url } = await startGateway(agent.url, { trustedKeys: keys.url });
  const outcomes = async () => [
    (await http(url + CARD_PATH)).status === 200,
    'result' in (await rpc(url, 'SendMessage', { message: message10() }, V1)).json,
  ];
  expect(await outcomes()).toEqual([true, true]);
  const published = jwks;
  jwks = undefined;
  await sleep(1100);
  expect(await outcomes()).toEqual([true, true]);
  jwks = '{"keys":[]}';
  await expect.poll(outcomes, { timeout: 5000 }).toEqual([false, false]);
  jwks = published;
  await expect.poll(outcomes, { timeout: 5000 }).toEqual([true, true]);
});
