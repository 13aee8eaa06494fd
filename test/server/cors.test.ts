import express from 'express';
import { expect, test } from 'vitest';
import { apiKeyAuth, toA2a } from '../../src/index.ts';
import { listen } from '../peers/listen.js';
import { ask, host } from '../support/hosting.ts';
import { http, quiet, recordingLog, rpc } from '../support/http.ts';
import { closing, startGateway } from '../support/mock-agent.ts';

const echo = ({ text }) => text;
const ECHO = { card: { name: 'Echo', description: 'Echoes' }, run: echo };
const origin = 'https://app.example';
const ALLOW = 'access-control-allow-origin';
const preflight = (url, from = origin, method = 'POST') =>
  http(url, {
    method: 'OPTIONS',
    headers: {
      origin: from,
      'access-control-request-method': method,
      'access-control-request-headers': 'a2a-version,authorization',
    },
  });

test('every kind of answer can be read by an allowed page, and varies by origin', async () => {
  const options = { corsOrigins: [origin], authenticate: apiKeyAuth({ alice: 'a' }), rateLimit: '2/h' };
  const { url } = await host(echo, { ...options, maxBodyBytes: 1000 });
  const down = await listen();
  await down.close();
  const gateway = await startGateway(down.url, options);
  const headers = { origin, 'x-api-key': 'a' };
  const card = await http(`${url}/.well-known/agent-card.json`, { headers });
  const answers = [
    card,
    await http(`${url}/.well-known/agent-card.json`, { headers: { origin, 'if-none-match': card.headers.etag } }),
    await rpc(url, 'SendStreamingMessage', ask('hi'), headers),
    await http(`${url}/nowhere`, { headers }),
    await rpc(url, 'SendMessage', ask('hi'), { origin }),
    await rpc(url, 'SendMessage', ask('x'.repeat(2000)), headers),
    await rpc(url, 'SendMessage', ask('hi'), headers),
    await rpc(url, 'SendMessage', ask('hi'), headers),
    await rpc(gateway.url, 'SendMessage', ask('hi'), headers),
  ];
  expect(answers.map(({ status }) => status)).toEqual([200, 304, 200, 404, 401, 413, 200, 429, 503]);
  for (const { headers } of answers) {
    expect(headers).toMatchObject({ [ALLOW]: origin, vary: expect.stringMatching(/^A2A-Version,.* Origin$/) });
    expect(headers['access-control-expose-headers']).toMatch(/a2a-version.*a2a-extensions.*retry-after, www-auth/);
    expect(headers).not.toHaveProperty('access-control-allow-credentials');
  }
  for (const path of ['/', '/.well-known/agent-card.json', '/v1/message:stream', '/tasks/7', '/nowhere'])
    expect(await preflight(url + path)).toMatchObject({
      status: 204,
      headers: { [ALLOW]: origin, 'access-control-allow-headers': 'a2a-version,authorization' },
    });
});

test.each(['http://app.example', 'https://app.example:8443', 'https://app.example.evil.test', 'null', '*'])(
  'the origin %s gets no leave',
  async (other) => {
    const { url } = await host(echo, { corsOrigins: [origin] });
    const answers = [await preflight(url, other), await http(`${url}/healthz`, { headers: { origin: other } })];
    expect(answers.map(({ status, headers }) => [status, headers[ALLOW]])).toEqual([
      [403, undefined],
      [200, undefined],
    ]);
    expect(answers[1].headers.vary).toBe('Origin');
  },
);

test.each([
  [' HTTPS://App.Example:443/ ', origin],
  ['https://bücher.example', 'https://xn--bcher-kva.example'],
  ['capacitor://localhost', 'capacitor://localhost'],
])('%j allows %s', async (typed, sent) => {
  const { url } = await host(echo, { corsOrigins: [typed] });
  expect((await preflight(url, sent)).headers[ALLOW]).toBe(sent);
});

test.each(['app.example', 'localhost:3000', 'https://app.example/chat', 'https://*.example', 'null', 'https://a@b'])(
  '%s is refused as an origin',
  (typed) => expect(() => toA2a(ECHO, { corsOrigins: [typed] })).toThrow(/must be like https:/),
);

test('* allows every page, and warns if anyone may call', async () => {
  const log = recordingLog();
  const { fetch } = closing(toA2a(ECHO, { corsOrigins: ['*'], log }));
  const { headers } = await fetch(new Request('http://localhost/healthz', { headers: { origin } }));
  expect([headers.get(ALLOW), headers.get('access-control-allow-credentials')]).toEqual(['*', null]);
  expect(log.lines).toMatchObject([{ level: 'warn', msg: expect.stringContaining('any web page') }]);
});

test("inside an application, only preflights for A2A's routes are answered", async () => {
  const { handler } = closing(toA2a(ECHO, { corsOrigins: [origin], log: quiet }));
  const app = express().use(handler, (_request, response) => response.sendStatus(418));
  const { url } = closing(await listen(app));
  expect((await preflight(url)).status).toBe(204);
  expect((await preflight(`${url}/tenant/tasks/7`, origin, 'GET')).status).toBe(204);
  expect((await preflight(`${url}/login`)).status).toBe(418);
  expect((await preflight(url, 'https://other.example')).status).toBe(418);
});
