import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { A2aError } from '../../src/index.ts';
import { listen } from '../peers/listen.js';
import { scratchFolder } from '../support/cli.ts';
import { http, rpc, V1 } from '../support/http.ts';
import { cardFor, closing, fronted, mockAgent, startGateway } from '../support/mock-agent.ts';
import { fakeClock, send10, works } from '../support/status.ts';

const readiness = async (url) => (await http(`${url}/readyz`)).status;
const crashes = (call) => call.json('Internal Server Error', 500);
const failsMessages = (call) => (call.method === 'SendMessage' ? crashes(call) : works(call));
const byHeader = { authenticate: ({ headers }) => headers['x-user'] };

async function sendThrice(url, text, headers) {
  for (let call = 0; call < 3; call++) await send10(url, text, headers);
}

test('an agent that fails every message is down, and gets another chance with no call', async () => {
  const clock = fakeClock();
  const { url } = await fronted({}, failsMessages);
  expect(await readiness(url)).toBe(200);
  await sendThrice(url);
  clock.skip(2000);
  expect(await readiness(url)).toBe(503);
  clock.skip(30_000);
  expect(await readiness(url)).toBe(200);
  await send10(url);
  expect(await readiness(url)).toBe(503);
});

test('with its card in a file, an agent is as up as its endpoint, which is sent no message', async () => {
  const clock = fakeClock();
  const { port, close } = await listen(() => {});
  await close();
  const file = join(scratchFolder(), 'card.json');
  writeFileSync(file, JSON.stringify(cardFor('1.0', `http://127.0.0.1:${port}/a2a`)));
  const { url } = await startGateway(file);
  expect(await readiness(url)).toBe(503);
  await sendThrice(url);

  const { calls } = await mockAgent({ port }, works);
  clock.skip(1000);
  for (let asked = 0; asked < 10; asked++) expect(await readiness(url)).toBe(200);
  expect(calls.map(({ method }) => method)).toEqual(['GetTask']);
});

test('an agent that works is up while its card fails', async () => {
  const agent = await mockAgent({}, works);
  let readings = 0;
  const cards = closing(
    await listen((_request, response) =>
      readings++ ? response.writeHead(500).end() : response.end(JSON.stringify(cardFor('1.0', `${agent.url}/a2a`))),
    ),
  );
  const { url } = await startGateway(cards.url, { allowOrigins: [agent.url] });
  await expect.poll(() => http(`${url}/.well-known/agent-card.json`).then(() => readings), { timeout: 5000 }).toBe(2);
  expect(await readiness(url)).toBe(200);
});

test("a proxy's 503 in plain text reaches callers as such, and puts the agent down", async () => {
  const { url } = await fronted({}, (call) => call.response.writeHead(503).end('no healthy upstream'));
  expect([await readiness(url), (await send10(url)).status]).toEqual([503, 503]);
});

test('calls that succeed make a probe needless', async () => {
  const { url, calls } = await fronted({}, works);
  await send10(url);
  expect([await readiness(url), calls.length]).toEqual([200, 1]);
});

test.each([
  ["callers' mistakes", (call) => call.error({ code: -32602, message: 'No' })],
  ["callers' credentials", (call) => call.json({}, 401)],
  ['refusals in plain text', (call) => call.response.writeHead(401).end('Unauthorized')],
  ['rate limits', (call) => call.json({}, 429)],
])('%s do not put an agent down', async (_name, answer) => {
  const { url, calls } = await fronted({}, answer);
  await sendThrice(url);
  expect(calls.length).toBeGreaterThanOrEqual(3);
  expect(await readiness(url)).toBe(200);
});

test("the gateway's own failures do not put an agent down", async () => {
  const refuse = () => Promise.reject(new A2aError('UNAVAILABLE', 'Closed for lunch'));
  const { url } = await fronted({}, works, { interceptors: [refuse] });
  await sendThrice(url);
  expect(await readiness(url)).toBe(200);
});

test("an agent that refuses the gateway's own credentials is down", async () => {
  const { url } = await fronted({}, (call) => call.json({}, 401), { headers: { authorization: 'Bearer stale' } });
  await sendThrice(url);
  expect(await readiness(url)).toBe(503);
});

test('one caller who provokes errors cannot put down an agent that works for another, but two failing callers do', async () => {
  const clock = fakeClock();
  const { url } = await fronted({}, (call) => (call.text.includes('boom') ? crashes(call) : works(call)), byHeader);
  await send10(url, 'hi', { 'x-user': 'alice' });
  await send10(url, 'hi', { 'x-user': 'mallory' });
  clock.skip(60_000);
  await sendThrice(url, 'boom', { 'x-user': 'mallory' });
  expect(await readiness(url)).toBe(200);
  await send10(url, 'boom', { 'x-user': 'alice' });
  expect(await readiness(url)).toBe(503);
  await send10(url, 'hi', { 'x-user': 'alice' });
  expect(await readiness(url)).toBe(200);
});

test('an agent that crashes on an unknown task, and so on the probe, is never kept down for that', async () => {
  const clock = fakeClock();
  const { url } = await fronted({}, (call) => (call.method === 'GetTask' ? crashes(call) : works(call)));
  expect(await readiness(url)).toBe(200);
  for (let call = 0; call < 3; call++) await rpc(url, 'GetTask', { id: 'absent' }, V1);
  clock.skip(6000);
  expect(await readiness(url)).toBe(200);
});

test('an agent that begins to fail the probe is down with no call, until it passes again', async () => {
  const clock = fakeClock();
  let answer = works;
  const { url } = await fronted({}, (call) => answer(call));
  const statuses = [];
  for (answer of [works, crashes, crashes, works]) {
    clock.skip(6000);
    statuses.push(await readiness(url));
  }
  expect(statuses).toEqual([200, 503, 503, 200]);
});
