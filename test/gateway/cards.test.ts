import { expect, test, vi } from 'vitest';
import { http, message10, rpc, V1 } from '../support/http.ts';
import { fronted, task10 } from '../support/mock-agent.ts';

const CARD = '/.well-known/agent-card.json';
const answer = (call) => call.result({ task: task10() });
const secured = {
  securitySchemes: { key: { type: 'apiKey', in: 'header', name: 'X-Key' }, cert: { type: 'mutualTLS' } },
  security: [{ key: [] }, { cert: [] }],
  signatures: [{ protected: 'e30', signature: 'AA' }],
  'x-vendor': { tier: 1 },
};

test('1.0 gets a pure card, and everyone else the hybrid', async () => {
  const { url, agent } = await fronted({ version: '0.3', card: secured }, answer);
  const pure = await http(url + CARD, { headers: V1 });
  expect(Object.keys(pure.json).sort()).toEqual([
    'capabilities',
    'defaultInputModes',
    'defaultOutputModes',
    'description',
    'name',
    'securityRequirements',
    'securitySchemes',
    'skills',
    'supportedInterfaces',
    'version',
  ]);
  expect(pure.json.securitySchemes).toEqual({ key: { apiKeySecurityScheme: { location: 'header', name: 'X-Key' } } });
  expect(pure.json.securityRequirements).toEqual([{ schemes: { key: { list: [] } } }]);

  for (const [path, headers] of [
    [CARD, {}],
    [CARD, { 'a2a-version': '2.0' }],
    ['/.well-known/agent.json', {}],
  ]) {
    const { json, text } = await http(url + path, { headers });
    expect(json).toMatchObject({
      protocolVersion: '0.3.0',
      url: `${url}/`,
      preferredTransport: 'JSONRPC',
      security: [{ key: [] }],
      securityRequirements: pure.json.securityRequirements,
      'x-vendor': { tier: 1 },
    });
    expect(json.supportedInterfaces).toEqual(pure.json.supportedInterfaces);
    expect(json.securitySchemes).toEqual({
      key: { type: 'apiKey', in: 'header', name: 'X-Key', ...pure.json.securitySchemes.key },
    });
    expect(text).not.toMatch(new RegExp(`signatures|${agent.url}`));
  }
});

test('each shape has its own ETag', async () => {
  const { url } = await fronted({}, answer);
  const { headers } = await http(url + CARD);
  expect(headers).toMatchObject({ vary: 'A2A-Version', 'cache-control': 'public, max-age=60' });
  expect((await http(url + CARD, { headers: { 'if-none-match': `W/${headers.etag}` } })).status).toBe(304);
  expect((await http(url + CARD, { headers: { 'if-none-match': headers.etag, ...V1 } })).status).toBe(200);
});

test("the card follows the agent's", async () => {
  const card = { name: 'Before' };
  const { url } = await fronted({ card }, answer);
  expect((await http(url + CARD)).json.name).toBe('Before');
  card.name = 'After';
  await vi.waitFor(async () => expect((await http(url + CARD)).json.name).toBe('After'), 10_000);
});

test('a public URL with a sub-path works whether or not the proxy strips it', async () => {
  const { url } = await fronted({}, answer, { publicUrl: 'https://example.com/agents/x' });
  for (const base of [url, `${url}/agents/x`]) {
    const headers = { host: 'example.com' };
    expect((await http(base + CARD, { headers })).json.url).toBe('https://example.com/agents/x');
    expect((await rpc(base, 'SendMessage', { message: message10() }, headers)).json).toHaveProperty('result');
    expect((await http(`${base}/v1/message:send`, { body: { message: message10() }, headers })).status).toBe(200);
  }
});

test.each([
  [
    { 'x-forwarded-proto': 'https', 'x-forwarded-host': 'a.example, inner', 'x-forwarded-prefix': '/p/' },
    'https://a.example/p/',
  ],
  [{ 'x-forwarded-proto': 'https', host: 'a.example', 'x-forwarded-port': '443' }, 'https://a.example/'],
  [{ forwarded: 'for=1.2.3.4;proto=https;host="a.example:8443"' }, 'https://a.example:8443/'],
])('forwarded headers %j count only under trustProxy', async (headers, expected) => {
  const trusting = await fronted({}, answer, { trustProxy: true });
  const plain = await fronted({}, answer);
  expect((await http(trusting.url + CARD, { headers })).json.url).toBe(expected);
  expect((await http(plain.url + CARD, { headers })).text).not.toContain('a.example');
});

test('forwarded headers that make no address are refused', async () => {
  const { url } = await fronted({}, answer, { trustProxy: true });
  expect((await http(url + CARD, { headers: { 'x-forwarded-host': 'a.example/"><b>' } })).status).toBe(400);
});

test('on loopback, a foreign Host is refused', async () => {
  const { url, calls } = await fronted({}, answer);
  const headers = { host: 'page.example' };
  expect((await http(url + CARD, { headers })).status).toBe(403);
  expect(await rpc(url, 'SendMessage', { message: message10() }, headers)).toMatchObject({
    status: 403,
    text: expect.stringContaining('--public-url'),
  });
  expect(calls).toEqual([]);
});

test("a card that cannot be used does not tell callers the agent's inner address", async () => {
  const { url } = await fronted({ version: '0.3', card: { url: 'http://inner.invalid:9999/' } }, () => {});
  expect(await http(`${url}/.well-known/agent-card.json`)).toMatchObject({
    status: 502,
    text: expect.not.stringContaining('inner'),
  });
});
