import dns from 'node:dns';
import { syncBuiltinESMExports } from 'node:module';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { check } from '../../src/check/check.ts';
import { connect, jwtAuth } from '../../src/index.ts';
import { chooseProxy } from '../../src/node/proxy/environment.ts';
import { undiciWebhookClient } from '../../src/node/webhook-client.ts';
import { listen } from '../peers/listen.js';
import { quirkyAgent } from '../support/check-agents.ts';
import { stockAgent } from '../support/grpc.ts';
import { ask, webhook } from '../support/hosting.ts';
import { collect } from '../support/http.ts';
import { cardFor, closing, mockAgent, task10 } from '../support/mock-agent.ts';
import { certificates, proxyServer, proxyVariables, tlsFront, tokenServer } from '../support/outbound.ts';

const pki = certificates();
const get = async (source, options) => (await connect(source, options)).getTask({ id: 't' });
const named = (url, name) => url.replace('127.0.0.1', name);

// No name is ever looked up, so a request that goes around the proxy goes nowhere.
beforeEach(() => {
  const { lookup } = dns;
  vi.spyOn(dns, 'lookup').mockImplementation((name, ...rest) =>
    name === '127.0.0.1'
      ? lookup(name, ...rest)
      : process.nextTick(rest.at(-1), Object.assign(new Error(), { code: 'ENOTFOUND' })),
  );
  vi.spyOn(dns.promises, 'lookup').mockRejectedValue(new Error('Not found'));
  syncBuiltinESMExports();
});
afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

async function useProxy(refuse, credentials = '') {
  const proxy = await proxyServer(refuse);
  for (const entry of Object.entries(proxyVariables(proxy.url.replace('//', `//${credentials}`)))) vi.stubEnv(...entry);
  return proxy;
}
const noTunnels = ({ method }) => method === 'CONNECT' && [403];

describe('the variables', () => {
  test.each([
    ['http://a.example.test', 'example.test', false],
    ['http://example.test', '.example.test', false],
    ['http://a.example.test.', 'other.test, *.EXAMPLE.test', false],
    ['http://badexample.test', 'example.test', true],
    ['https://a.test', 'a.test:443', false],
    ['http://a.test', 'a.test:443', true],
    ['http://a.test', 'b.test *', false],
    ['http://a.test', ',,.', true],
    ['http://10.1.2.3', '10.0.0.0/8', false],
    ['http://11.1.2.3', '10.0.0.0/8,2.3,11.1.2.3/99,::/0x', true],
    ['http://10.1.2.3:81', '10.1.2.3:81', false],
    ['http://[fd00::1]', 'fd00::/8', false],
    ['http://[fd00::1]', 'fd00:0::1', false],
    ['http://[fd00::1]:81', '[fd00::1]:82', true],
    ...['localhost', 'localhost.', 'a.localhost', '127.9.9.9', '[::1]', '[::ffff:127.0.0.1]', '0.0.0.0'].map((host) => [
      `http://${host}`,
      '',
      false,
    ]),
  ])('%s with NO_PROXY=%s is proxied: %s', (url, noProxy, isProxied) => {
    expect(chooseProxy(new URL(url), proxyVariables('proxy.test:3128', noProxy)) !== undefined).toBe(isProxied);
  });

  test('each scheme has its own, lower case wins, and a bad one is named without its value', () => {
    const hostOf = (url, env) => chooseProxy(new URL(url), env)?.url.host;
    expect(hostOf('https://a.test', { HTTP_PROXY: 'p.test' })).toBeUndefined();
    expect(hostOf('https://a.test', { HTTPS_PROXY: 'p.test', https_proxy: 'q.test:1' })).toBe('q.test:1');
    expect(hostOf('http://a.test', { http_proxy: 'p.test', no_proxy: 'a.test' })).toBeUndefined();
    expect(() => hostOf('http://a.test', { HTTP_PROXY: 'socks5://me:pw@p.test' })).toThrow(
      /^HTTP_PROXY must be(?!.*pw)/,
    );
  });
});

describe('calls', () => {
  test('plain HTTP needs no tunnel, for the token, the card, a send and a stream. Loopback goes direct', async () => {
    const proxy = await useProxy(noTunnels, 'me:p%40ss@');
    const agent = await mockAgent({}, (call) =>
      call.method === 'SendMessage' ? call.result({ task: task10() }) : call.stream([{ task: task10() }]),
    );
    await connect(agent.url);
    const { oauth } = await tokenServer();
    const [url, tokenUrl] = [named(agent.url, 'agent.test'), named(oauth.tokenUrl, 'tokens.test')];
    const remote = await connect(url, { oauth: { ...oauth, tokenUrl } });
    expect((await remote.sendMessage(ask('hi'))).task.id).toBe('t');
    expect(await collect(remote.sendStreamingMessage(ask('hi')))).toHaveLength(1);
    expect(proxy.lines).toEqual([
      `POST ${tokenUrl}`,
      `GET ${url}/.well-known/agent-card.json`,
      ...agent.calls.map(() => `POST ${url}/a2a`),
    ]);
    for (const { headers } of proxy.requests) expect(headers['proxy-authorization']).toBe(`Basic ${btoa('me:p@ss')}`);
    expect(agent.calls[0].headers.host).toBe(new URL(url).host);
  });

  test("check's messages go through the proxy, as its other requests do", async () => {
    await useProxy(noTunnels, 'me:pw@');
    const agent = await quirkyAgent({ card: (url) => cardFor('1.0', `${named(url, 'agent.test')}/a2a`) });
    const report = await check(new URL(named(agent.url, 'agent.test')), { send: true, versions: ['1.0'] });
    expect(report.findings.filter(({ severity }) => severity === 'error')).toEqual([]);
    expect(agent.runs).toBe(2);
  });

  test('mutual TLS goes through a tunnel, which is kept, and the name is checked at its far end', async () => {
    const proxy = await useProxy(undefined, 'me:pw@');
    const agent = await mockAgent({}, (call) => call.result(task10()));
    const front = await tlsFront(agent.port, pki);
    const cardAt = (name) => cardFor('1.0', `${named(front.url, name)}/a2a`);
    const remote = await connect(cardAt('agent.test'), { tls: pki.alice });
    for (const id of ['t', 't', 't']) await remote.getTask({ id });
    expect(new Set(proxy.lines)).toEqual(new Set([`CONNECT agent.test:${front.port}`]));
    expect(proxy.lines.length).toBeLessThan(3);
    expect([front.clients[0], agent.calls[0].headers['proxy-authorization']]).toEqual(['alice', undefined]);
    await expect(get(cardAt('other.test'), { tls: pki.alice })).rejects.toThrow('ALTNAME');
  });

  test.each(['http', 'https'])('gRPC over %s takes one tunnel for calls that begin together', async (scheme) => {
    const proxy = await useProxy();
    const agent = await stockAgent();
    const { port } = scheme === 'https' ? await tlsFront(agent.port, pki) : agent;
    const remote = await connect(cardFor('1.0', `${scheme}://agent.test:${port}`, 'GRPC'), { tls: pki.alice });
    const tasks = await Promise.all([1, 2, 3].map(() => remote.getTask({ id: 't' })));
    expect([tasks.map(({ id }) => id), proxy.lines]).toEqual([['t', 't', 't'], [`CONNECT agent.test:${port}`]]);
  });

  test.each([
    ['http', 'JSONRPC', [407]],
    ['http', 'JSONRPC', [403]],
    ['http', 'HTTP+JSON', [403, { via: '1.1 squid', 'x-squid-error': 'ERR_ACCESS_DENIED 0' }]],
    ['http', 'JSONRPC', [504, { 'proxy-status': 'p; error=connection_timeout' }]],
    ['https', 'JSONRPC', [407]],
    ['https', 'JSONRPC', [403]],
    ['https', 'GRPC', [407]],
  ])("%s %s: %j is named as the proxy's", async (scheme, binding, refusal) => {
    const { port } = await useProxy(() => refusal);
    await expect(get(cardFor('1.0', `${scheme}://agent.test:${port}`, binding))).rejects.toMatchObject({
      code: 'UNAVAILABLE',
      httpStatus: 502,
      message: expect.stringContaining(`The proxy answered HTTP ${refusal[0]}`),
    });
  });

  test("an agent's own 403 stays the agent's, and a dead proxy is named", async () => {
    const proxy = await useProxy();
    const agent = await mockAgent({}, ({ response }) => response.writeHead(403).end('No'));
    await expect(get(named(agent.url, 'agent.test'))).rejects.toMatchObject({ code: 'PERMISSION_DENIED' });
    proxy.server.removeAllListeners('connect');
    await expect(get(`https://agent.test:${agent.port}`)).rejects.toThrow('The proxy cannot be reached');
  });

  test("an issuer's keys come through it", async () => {
    const proxy = await useProxy();
    const { publicKey, privateKey } = await generateKeyPair('ES256');
    const keys = JSON.stringify({ keys: [await exportJWK(publicKey)] });
    const issuer = closing(await listen((_request, response) => response.end(keys)));
    const jwksUrl = `${named(issuer.url, 'issuer.test')}/keys`;
    const token = await new SignJWT({ sub: 'alice', iss: 'i', aud: 'a' })
      .setProtectedHeader({ alg: 'ES256' })
      .setExpirationTime('1m')
      .sign(privateKey);
    const caller = await jwtAuth({ jwksUrl, issuer: 'i', audience: 'a' })({
      headers: { authorization: `Bearer ${token}` },
    });
    expect([caller.id, proxy.lines]).toEqual(['alice', [`GET ${jwksUrl}`]]);
  });
});

describe('webhooks', () => {
  /** It is reserved for documentation, and only ever written to the test's proxy. */
  const PUBLIC = '203.0.113.7';
  const resolvesTo = (...addresses) => {
    for (const address of addresses) dns.promises.lookup.mockResolvedValueOnce([{ address, family: 4 }]);
  };
  const post = (url, isAllowed = false) =>
    undiciWebhookClient.post({ url: new URL(url), headers: {}, body: '{}', timeoutMs: 5000, isAllowed });

  test('the proxy is given the address that was checked, and the webhook its own name', async () => {
    const [proxy, hook] = [await useProxy(), await webhook()];
    resolvesTo(PUBLIC);
    expect(await post(`http://hook.test:${hook.port}/a?b`)).toBe(200);
    expect(proxy.lines).toEqual([`CONNECT ${PUBLIC}:${hook.port}`]);
    expect(hook.posts).toMatchObject([{ url: '/a?b', headers: { host: `hook.test:${hook.port}` } }]);
  });

  test('where tunnels are refused, it is still given that address. An allowed host goes by name', async () => {
    const [proxy, hook] = [await useProxy(noTunnels), await webhook()];
    resolvesTo(PUBLIC, PUBLIC);
    for (const isAllowed of [false, true]) expect(await post(`http://hook.test:${hook.port}/a`, isAllowed)).toBe(200);
    expect(proxy.lines).toEqual([
      `CONNECT ${PUBLIC}:${hook.port}`,
      `POST http://${PUBLIC}:${hook.port}/a`,
      `POST http://hook.test:${hook.port}/a`,
    ]);
  });

  test.each([
    ['http', ['127.0.0.1']],
    ['https', ['127.0.0.1']],
    ['http', [PUBLIC, '127.0.0.1']],
    ['https', []],
  ])('%s to a name that resolves to %j is not posted', async (scheme, addresses) => {
    const [proxy, hook] = [await useProxy(noTunnels), await webhook()];
    resolvesTo(...addresses);
    await expect(post(`${scheme}://hook.test:${hook.port}`)).rejects.toThrow(
      addresses.length ? 'internal' : 'Not found',
    );
    expect(proxy.lines.filter((line) => line !== `CONNECT ${PUBLIC}:${hook.port}`)).toEqual([]);
  });

  test("a proxy's 407 is not the webhook's answer", async () => {
    const { port } = await useProxy(() => [407]);
    await expect(post(`http://hook.test:${port}`, true)).rejects.toThrow('The proxy answered HTTP 407');
  });
});
