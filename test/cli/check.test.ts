import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { check } from '../../src/check/check.ts';
import { startStockAgent } from '../peers/index.js';
import { listen } from '../peers/listen.js';
import { CHROMIUM, visit } from '../support/browser.ts';
import { runCli, scratchFolder } from '../support/cli.ts';
import { host } from '../support/hosting.ts';
import { http, V1 } from '../support/http.ts';
import {
  cardFor,
  closing,
  mockAgent,
  startGateway,
  status03,
  status10,
  task03,
  task10,
} from '../support/mock-agent.ts';
import { certificate } from '../support/tls.ts';

const NOT_FOUND = { code: -32001, message: 'Task not found' };
const notFound = (call) => call.error(NOT_FOUND);
const stock = async (version, options) => closing(await startStockAgent({ version, binding: 'JSONRPC', ...options }));
const checked = (url, options) => check(new URL(url), options);
const codes = ({ findings }) => findings.map(({ code }) => code);
const finding = ({ findings }, wanted) => findings.find(({ code }) => code === wanted);
const able = ({ clients }) => clients.filter(({ ok }) => ok).map(({ version, binding }) => `${version} ${binding}`);
async function* hello() {
  yield 'Hello';
}

/** A proxy that keeps the Host, as most do, and spoils something else. */
async function proxy(target, { drop, dropFromAnswer, buffers } = {}) {
  const server = await listen((incoming, outgoing) => {
    const { [drop]: _, ...headers } = incoming.headers;
    const onward = request(target + incoming.url, { method: incoming.method, headers }, async (answer) => {
      const { [dropFromAnswer]: _, ...kept } = answer.headers;
      outgoing.writeHead(answer.statusCode, kept);
      if (buffers) outgoing.end(await buffer(answer));
      else answer.pipe(outgoing);
    });
    incoming.pipe(onward);
  });
  return closing(server).url;
}

test('a gateway passes on every wire, with real sends', async () => {
  const { url } = await startGateway((await stock('0.3')).url, { grpcPort: 0 });
  const { status, stdout } = await runCli(['check', url, '--send', '--json']);
  const report = JSON.parse(stdout);
  expect(report.findings).toEqual([]);
  expect(able(report)).toHaveLength(6);
  expect(report.clients[0]).toMatchObject({ version: '0.3', binding: 'JSONRPC', ok: true, problem: null });
  expect(status).toBe(0);
});

test.each([
  ['0.3', '1.0'],
  ['1.0', '0.3'],
])('a stock %s agent fails for %s, and the fix is the gateway command', async (version, other) => {
  const { url } = await stock(version);
  const { status, stdout } = await runCli(['check', url]);
  expect(stdout).toContain(`Run: a2a-interop gateway ${url}\n`);
  expect(stdout).toContain(`Clients of ${other} cannot connect.`);
  expect(stdout).not.toContain('\x1b');
  expect(status).toBe(1);
  expect((await runCli(['check', url, '--versions', version])).status).toBe(0);
});

test('runs no task unless it is told to', async () => {
  let runs = 0;
  const { url } = await host(async function* () {
    yield `${++runs}`;
  });
  await checked(url);
  expect(runs).toBe(0);
  await checked(url, { send: true });
  expect(runs).toBe(8);
});

test.each([
  [
    'card-unparseable',
    /Python a2a-sdk 0.3.*skills\[0\].tags/,
    '0.3',
    { skills: [{ id: 'a', name: 'a', description: 'a' }] },
  ],
  [
    'security-unreadable',
    /Python a2a-sdk 0.3.*key/,
    '0.3',
    { securitySchemes: { key: { httpAuthSecurityScheme: { scheme: 'bearer' } } } },
  ],
  [
    'security-unreadable',
    /Go a2a-go 2.x.*key/,
    '1.0',
    { securitySchemes: { key: { type: 'http', scheme: 'bearer' } } },
  ],
  ['inner-address', /0\.0\.0\.0:1/, '0.3', { url: 'http://0.0.0.0:1/a2a' }],
  ['inner-address', /agent\.svc/, '0.3', { url: 'http://agent.svc:8080/a2a' }],
  ['wrong-address', /absolute/, '0.3', { url: '/a2a' }],
  ['wrong-address', /elsewhere/, '0.3', (url) => ({ url: `${url}/elsewhere` })],
])('finds %s: %s', async (code, message, version, card) => {
  const { url } = await mockAgent({ version, card }, notFound);
  const messages = (await checked(url)).findings.filter((each) => each.code === code).map((each) => each.message);
  expect(messages).toContainEqual(expect.stringMatching(message));
});

test('finds a card that misstates its version', async () => {
  const { url } = await mockAgent({ version: '0.3' }, (call) =>
    call.error(call.method === 'GetTask' ? NOT_FOUND : { code: -32601, message: 'Method not found' }),
  );
  const report = await checked(url);
  expect(finding(report, 'version-misstated').message).toContain('offers 0.3 JSONRPC, but the endpoint speaks 1.0');
  expect(able(report)).toEqual([]);
});

test('finds http behind TLS', async () => {
  const { cert, key } = certificate();
  const server = createServer({ cert: readFileSync(cert), key: readFileSync(key) }, (incoming, outgoing) =>
    outgoing.end(JSON.stringify(cardFor('0.3', `http://${incoming.headers.host}/`))),
  );
  await once(closing(server).listen(0, '127.0.0.1'), 'listening');
  const { stdout } = await runCli(['check', `https://127.0.0.1:${server.address().port}`, '--json'], {
    env: { NODE_EXTRA_CA_CERTS: cert },
  });
  expect(finding(JSON.parse(stdout), 'http-behind-tls').fix).toContain('--public-url');
});

test('finds a version header that is stripped, one that is ignored, and a quiet downgrade', async () => {
  expect(codes(await checked(await proxy((await host(hello)).url, { drop: 'a2a-version' })))).toContain(
    'version-header-stripped',
  );
  expect(codes(await checked((await mockAgent({}, notFound)).url))).toContain('version-header-ignored');
  const downgrading = await mockAgent({ headers: { 'a2a-version': '0.3' } }, notFound);
  expect(codes(await checked(downgrading.url))).toContain('quiet-downgrade');
  const inOldShape = await mockAgent({}, (call) =>
    call.method === 'GetTask' ? notFound(call) : call.result(task03()),
  );
  expect(codes(await checked(inOldShape.url, { send: true }))).toContain('quiet-downgrade');
});

test('finds a missing Vary', async () => {
  const { url } = await host(hello);
  expect(codes(await checked(await proxy(url)))).toEqual([]);
  expect(codes(await checked(await proxy(url, { dropFromAnswer: 'vary' })))).toEqual(['missing-vary']);
});

test('finds a signature that fails', async () => {
  const signKey = join(scratchFolder(), 'key.pem');
  writeFileSync(signKey, generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }));
  const { url } = await startGateway((await stock('1.0')).url, { signKey });
  expect(codes(await checked(url))).toEqual([]);

  const { json: signed } = await http(`${url}/.well-known/agent-card.json`, { headers: V1 });
  const changed = await mockAgent({ card: { ...signed, name: 'Another' } }, notFound);
  const report = await checked(changed.url, { trustedKeys: `${url}/.well-known/jwks.json` });
  expect(finding(report, 'signature-invalid').severity).toBe('error');
});

test('finds a stream that is buffered', async () => {
  const { url } = await host(async function* () {
    yield 'One';
    await new Promise((resolve) => setTimeout(resolve, 700));
  });
  const options = { send: true, versions: ['1.0'] };
  expect(codes(await checked(await proxy(url, { buffers: true }), options))).toContain('stream-buffered');
}, 20_000);

test.each([
  ['stream-no-leading-task', '1.0', { task: task10() }, [status10('WORKING'), status10('COMPLETED')]],
  ['stream-never-final', '0.3', task03(), [task03('working'), status03('completed', false)]],
])('finds %s', async (code, version, result, events) => {
  const { url } = await mockAgent({ version }, (call) => {
    if (/stream/i.test(call.method)) return call.stream(events);
    return /send/i.test(call.method) ? call.result(result) : notFound(call);
  });
  expect(finding(await checked(url, { send: true }), code).severity).toBe('error');
});

test('an agent that wants credentials is not broken', async () => {
  const agent = await mockAgent({}, (call) => (call.headers.authorization ? notFound(call) : call.json({}, 401)));
  const { url } = await startGateway(agent.url);
  const locked = await runCli(['check', url]);
  expect(locked).toMatchObject({ status: 0, stdout: expect.stringContaining('wants credentials') });
  const opened = await runCli(['check', url, '--header', 'Authorization: Bearer x']);
  expect(opened).toMatchObject({ status: 0, stdout: expect.not.stringContaining('credentials') });
});

test('says so when nothing is there', async () => {
  const gone = await listen(() => {});
  await gone.close();
  const { status, stdout } = await runCli(['check', gone.url, '--json']);
  expect([status, codes(JSON.parse(stdout))]).toEqual([1, ['unreachable']]);
});

test.skipIf(!CHROMIUM)(
  "the report loads nothing, and shows an agent's markup as text",
  { timeout: 60_000 },
  async () => {
    const name = '<img src=x onerror=alert(1)>';
    const { url } = await mockAgent({ version: '0.3', card: { securitySchemes: { [name]: {} } } }, notFound);
    const file = join(scratchFolder(), 'report.html');
    await runCli(['check', url, '--html', file]);
    const { page, requests } = await visit(pathToFileURL(file).href);
    expect(await page.innerText('body')).toContain('Clients of 1.0 cannot connect.');
    expect(await page.innerText('body')).toContain(name);
    expect(requests).toHaveLength(1);
  },
);
