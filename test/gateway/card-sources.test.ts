import { afterEach, describe, expect, test, vi } from 'vitest';
import { connect, RemoteA2aAgent } from '../../src/index.ts';
import { listen } from '../peers/listen.js';
import { wire } from '../support/cards.ts';
import { runCli } from '../support/cli.ts';
import { host } from '../support/hosting.ts';
import { http, message10, rpc, V1 } from '../support/http.ts';
import { cardFor, closing, fronted, mockAgent, startGateway, task10 } from '../support/mock-agent.ts';

const CARD = '/.well-known/agent-card.json';
const answer = (call) => call.result({ task: task10() });

describe('a card that offers a later 1.x', () => {
  test('is called as 1.0, and the gateway offers what it serves', async () => {
    const { url, agent, calls } = await fronted({ version: '1.1' }, answer);
    expect((await connect(agent.url)).wire.version).toBe('1.0');
    expect((await rpc(url, 'SendMessage', { message: message10() })).json.result.task.id).toBe('t');
    expect(calls.map(({ headers }) => headers['a2a-version'])).toEqual(['1.0']);
    expect((await rpc(url, 'GetTask', { id: 't' }, { 'a2a-version': '1.1' })).json.error.code).toBe(-32009);
    const { supportedInterfaces } = (await http(url + CARD, { headers: V1 })).json;
    expect(new Set(supportedInterfaces.map(({ protocolVersion }) => protocolVersion))).toEqual(new Set(['1.0', '0.3']));
  });

  test('is called in a version that it does name, and another major is refused', async () => {
    const card = (url) => ({ supportedInterfaces: [wire('1.1', 'JSONRPC', url), wire('0.3', 'JSONRPC', url)] });
    expect((await connect((await mockAgent({ card }, answer)).url)).wire.version).toBe('0.3');
    const { url } = await mockAgent({ version: '2.1' }, answer);
    await expect(connect(url)).rejects.toMatchObject({ code: 'VERSION_NOT_SUPPORTED' });
  });
});

describe.each(['/v1beta1/projects/p/locations/l/reasoningEngines/1/a2a', '/proxied'])('Vertex at %s', (base) => {
  const authorization = 'Bearer secret';
  async function vertex() {
    const server = await listen((request, response) => {
      const json = (status, body) =>
        response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
      const route = {
        [`${base}/v1/card`]: cardFor('0.3', server.url + base, 'HTTP+JSON'),
        [`${base}/v1/message:send`]: { message: { messageId: 'm', role: 'ROLE_AGENT', content: [{ text: 'a b' }] } },
      }[request.url];
      if (!route) return json(404, {});
      if (request.headers.authorization !== authorization) return json(401, {});
      json(200, route.capabilities ? { ...route, capabilities: {} } : route);
    });
    return closing(server).url + base;
  }

  test.each(['', '/v1/card'])('is found with the token, from "%s"', async (suffix) => {
    const url = (await vertex()) + suffix;
    expect((await new RemoteA2aAgent(url, { token: 'secret' }).send('hi')).text).toBe('a b');
    await expect(connect(url)).rejects.toMatchObject({ code: 'UNAUTHENTICATED' });
  });

  test("is reached by a gateway, with its caller's token or its own", async () => {
    const url = await vertex();
    const [passing, holding] = [await startGateway(url), await startGateway(url, { headers: { authorization } })];
    const send = (gateway, headers) => rpc(gateway.url, 'SendMessage', { message: message10() }, headers);
    expect((await http(passing.url + CARD)).status).toBe(401);
    expect((await send(passing, { authorization })).text).toContain('a b');
    expect((await send(holding)).text).toContain('a b');
  });

  test('is reached by send', async () => {
    const { stdout } = await runCli(['send', await vertex(), 'hi', '-H', `Authorization: ${authorization}`]);
    expect(stdout).toContain('a b');
  });
});

test('an extended card at /v1/card does not stand in for a broken public one', async () => {
  const server = await listen((request, response) => {
    const card = { [CARD]: { name: 'Broken' }, '/v1/card': cardFor('0.3', server.url) }[request.url];
    response.writeHead(card ? 200 : 404, { 'content-type': 'application/json' }).end(JSON.stringify(card));
  });
  await expect(connect(closing(server).url)).rejects.toThrow(/names no endpoint/);
});

describe('Last-Modified', () => {
  afterEach(() => vi.useRealTimers());
  const since = (url, date, more) => http(url + CARD, { headers: { 'if-modified-since': date, ...more } });

  test('stays while the card does, and If-None-Match outranks it', async () => {
    const { url } = await host(() => 'hi');
    const { 'last-modified': date, etag } = (await http(url + CARD)).headers;
    expect(Date.parse(date)).toBeLessThanOrEqual(Date.now());
    vi.setSystemTime(Date.now() + 86_400_000);
    const earlier = new Date(Date.parse(date) - 1000).toUTCString();
    const answers = await Promise.all([
      since(url, date),
      since(url, earlier),
      since(url, '9999'),
      since(url, date, { 'if-none-match': '"other"' }),
      since(url, earlier, { 'if-none-match': etag }),
    ]);
    expect(answers.map(({ status }) => status)).toEqual([304, 200, 200, 200, 304]);
    expect(answers[1].headers['last-modified']).toBe(date);
  });

  test("follows the agent's card, even within one second", async () => {
    const card = { name: 'Before' };
    const { url } = await fronted({ card }, answer);
    vi.setSystemTime(Date.now());
    const date = (await http(url + CARD)).headers['last-modified'];
    expect((await since(url, date)).status).toBe(304);
    card.name = 'After';
    await expect.poll(async () => (await since(url, date)).json?.name, { timeout: 5000 }).toBe('After');
  });
});
