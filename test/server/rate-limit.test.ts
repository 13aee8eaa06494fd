import express from 'express';
import { describe, expect, test, vi } from 'vitest';
import { apiKeyAuth, memoryStore, toA2a } from '../../src/index.ts';
import { CallCounts, MAX_KEYS } from '../../src/pipeline/rate-limit/counts.ts';
import { parseRate } from '../../src/pipeline/rate-limit/rate.ts';
import { attachA2aRoutesToApp } from '../../src/sdk/index.ts';
import { listen } from '../peers/listen.js';
import { host } from '../support/hosting.ts';
import { http, quiet, recordingLog, rpc } from '../support/http.ts';
import { cardFor, closing, mockAgent, startGateway } from '../support/mock-agent.ts';

const echo = ({ text }) => text;
const ECHO = { card: { name: 'Echo', description: 'Echoes' }, run: echo };
const KEYS = apiKeyAuth({ alice: 'a', bob: 'b' });
const key = (value) => ({ 'x-api-key': value });
const probe = async (url, headers) => (await rpc(url, 'GetTask', { id: 'none' }, headers)).status;

async function statuses(url, ...headers) {
  const seen = [];
  for (const each of headers) seen.push(await probe(url, each));
  return seen;
}

test('a caller that waits as it is told gets back in', async () => {
  const { url } = await host(echo, { rateLimit: '1/m' });
  await probe(url);
  const { headers } = await rpc(url, 'GetTask', { id: 'none' });
  const now = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + headers['retry-after'] * 1000);
  expect(await statuses(url, {}, {}).finally(() => now.mockRestore())).toEqual([200, 429]);
});

test("a caller has one allowance for all of a fleet's agents, and nothing but calls uses it", async () => {
  const agent = await mockAgent({}, (call) => call.error({ code: -32001, message: 'Task not found' }));
  const agents = new Map(['/one', '/two'].map((path) => [path, { source: agent.url }]));
  const { url } = await startGateway(agents, { rateLimit: '2/h', corsOrigins: ['https://app.example'] });
  const preflight = { origin: 'https://app.example', 'access-control-request-method': 'POST' };
  const uncounted = async () => [
    (await http(`${url}/healthz`)).status,
    (await http(`${url}/readyz`)).status,
    (await http(`${url}/one/.well-known/agent-card.json`)).status,
    (await http(`${url}/one`, { method: 'OPTIONS', headers: preflight })).status,
    (await http(`${url}/one/relay/unknown`, { body: {} })).status,
  ];
  expect(await uncounted()).toEqual([200, 200, 200, 204, 403]);
  expect([await probe(`${url}/one`), await probe(`${url}/two`), await probe(`${url}/one`)]).toEqual([200, 200, 429]);
  // A token that the gateway has not checked buys no allowance.
  expect(await probe(`${url}/two`, { authorization: 'Bearer made-up' })).toBe(429);
  expect(await uncounted()).toEqual([200, 200, 200, 204, 403]);
  expect(agent.calls.filter(({ headers }) => !headers['user-agent'].includes('health probe'))).toHaveLength(2);
});

describe('an anonymous caller is known by its address', () => {
  const from = (...addresses) => addresses.map((address) => ({ 'x-forwarded-for': address }));

  test.each([
    ['192.0.2.1', '192.0.2.2', 200],
    ['192.0.2.1', '198.51.100.7, 192.0.2.1', 429],
    ['192.0.2.1', '::ffff:c000:201', 429],
    ['64:ff9b::192.0.2.1', '64:ff9b::192.0.2.2', 200],
    ['2001:db8::1', '[2001:0DB8:0:0:ffff::2]:443', 429],
    ['2001:db8::1:0:0:1', '2001:db8:0:1::1', 200],
  ])('after %s, %s gets %i', async (first, second, status) => {
    const { url } = await host(echo, { rateLimit: '1/h', trustProxy: true });
    expect(await statuses(url, ...from(first, second))).toEqual([200, status]);
  });

  test('which it cannot make up unless a proxy is trusted', async () => {
    const { url } = await host(echo, { rateLimit: '1/h' });
    expect(await statuses(url, ...from('192.0.2.1', '192.0.2.2'))).toEqual([200, 429]);
  });

  test('and where the runtime tells none, all share one limit and the log says so', async () => {
    const log = recordingLog();
    const { fetch } = closing(toA2a(ECHO, { rateLimit: '1/h', log }));
    const get = async () => (await fetch(new Request('http://localhost/tasks/none'))).status;
    expect([await get(), await get()]).toEqual([404, 429]);
    expect(log.lines.filter(({ msg }) => /no known address/.test(msg))).toHaveLength(1);
  });
});

describe('with authentication', () => {
  test("a stranger's failures are limited, and cost the callers at its address nothing", async () => {
    const { url } = await host(echo, { rateLimit: '2/h', authenticate: KEYS });
    expect(await statuses(url, key('x'), {}, key('y'), key('z'))).toEqual([401, 401, 429, 429]);
    expect(await statuses(url, key('a'), key('a'), key('a'), key('b'))).toEqual([200, 200, 429, 200]);
  });

  test('a flood of guesses is mostly refused unchecked, while a known caller gets through', async () => {
    const authenticate = vi.fn(KEYS);
    const { fetch } = closing(toA2a(ECHO, { rateLimit: '2/h', authenticate, log: quiet }));
    const get = async (value) => (await fetch(new Request('http://localhost/tasks/x', { headers: key(value) }))).status;
    expect([await get('a'), await get('x'), await get('y')]).toEqual([404, 401, 401]);
    const flood = Array.from({ length: 200 }, (_, index) => get(`guess ${index}`));
    expect(await get('a')).toBe(404);
    expect(new Set(await Promise.all(flood))).toEqual(new Set([429]));
    expect(authenticate.mock.calls.length).toBeLessThan(100);
  });

  test('one id from two issuers is two callers', async () => {
    const authenticate = ({ headers }) => ({ id: 'alice', issuer: headers['x-api-key'] });
    const { url } = await host(echo, { rateLimit: '1/h', authenticate });
    expect(await statuses(url, key('one'), key('two'), key('one'))).toEqual([200, 200, 429]);
  });

  test("the shim counts each of the application's users", async () => {
    const app = express();
    const userBuilder = vi.fn(async ({ headers }) => ({ isAuthenticated: true, userName: headers['x-api-key'] }));
    const agentExecutor = { async execute() {}, async cancelTask() {} };
    const agentCard = cardFor('1.0', 'http://localhost/');
    attachA2aRoutesToApp(app, { agentCard, agentExecutor, userBuilder, rateLimit: '1/h', log: quiet });
    const { url } = closing(await listen(app));
    expect(await statuses(url, key('a'), key('b'), key('a'))).toEqual([200, 200, 429]);
    expect(userBuilder).toHaveBeenCalledTimes(3);
  });
});

test('a store that hangs is asked once and then left alone, and the limit still holds', async () => {
  const log = recordingLog();
  const countCall = vi.fn((_key) => new Promise(() => {}));
  const { url } = await host(echo, { rateLimit: '3/h', store: Object.assign(memoryStore(), { countCall }), log });
  expect(await statuses(url, {}, {}, {}, {})).toEqual([200, 200, 200, 429]);
  expect(countCall.mock.calls.filter(([key]) => key)).toHaveLength(1);
  expect(log.lines.filter(({ msg }) => /by itself/.test(msg))).toHaveLength(1);
});

test('of too many keys, the idle are forgotten and the busy are not', async () => {
  const counts = new CallCounts(parseRate('1/m'), undefined, quiet);
  await counts.add('idle');
  for (let index = 0; index < MAX_KEYS; index++) await counts.add(index % 10_000 ? `key ${index}` : 'busy');
  for (let index = 0; index < 10; index++) await counts.add(`last ${index}`);
  expect(await counts.waitOf('idle')).toBe(0);
  expect(await counts.waitOf('busy')).toBeGreaterThan(0);
});

test.each(['100', '0/s', '-1/s', '1.5/m', '10/d', '', 100])('the rate %j is refused', (rateLimit) => {
  expect(() => toA2a(ECHO, { rateLimit })).toThrow(/such as 100\/m/);
});
