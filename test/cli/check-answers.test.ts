import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { check } from '../../src/check/check.ts';
import { passes } from '../../src/check/report.ts';
import { listen } from '../peers/listen.js';
import { NOT_FOUND, QUIRKS, quirkyAgent, verdictsIn } from '../support/check-agents.ts';
import { runCli, scratchFolder } from '../support/cli.ts';
import { host } from '../support/hosting.ts';
import { cardFor, closing, mockAgent, startGateway, task10 } from '../support/mock-agent.ts';

const checked = ({ url }, options) => check(new URL(url), options);
const codes = (items) => items.map(({ code }) => code);
const errors = ({ findings }) => findings.filter(({ severity }) => severity === 'error');
const SEND_10 = { send: true, versions: ['1.0'] };

test.each(Object.entries(QUIRKS))('an agent with %s', async (_, quirk) => {
  const { version = '1.0', fails = {}, finds, repair, isBeyondHelp } = quirk;
  const agent = await quirkyAgent(quirk);
  const report = await checked(agent, { send: true, versions: [version] });

  for (const [sdk, verdict] of Object.entries(verdictsIn(report, quirk))) {
    const [send, stream] = [!fails.send?.includes(sdk), !fails.stream?.includes(sdk)];
    expect(verdict, sdk).toEqual({ ok: send && stream, send, stream });
  }
  if (finds) expect(codes(report.findings)).toContain(finds);
  if (repair) expect(codes(report.repairs)).toContain(repair);
  if (!quirk.fails) expect(errors(report)).toEqual([]);
  const problems = report.clients.flatMap(({ sdks }) => sdks.flatMap(({ ok, problem }) => (ok ? [] : problem)));
  for (const { message, fix } of report.findings.filter(({ message }) => problems.includes(message)))
    expect(fix.includes('a2a-interop gateway'), message).toBe(!isBeyondHelp);
  // A message and a stream. Agno refuses the first at the card's address, and the gateway's goes to another.
  expect(agent.runs).toBeLessThanOrEqual(repair === 'endpoint' ? 3 : 2);
});

test.each([
  ['HTTP 500 for every call, in 0.3', 'get-task-fails', false],
  ['only the methods of 0.1', 'version-too-old', false],
  ["Agno's routes and Messages", 'stream-only-address', true],
  ['a demand for an Accept header', 'accept-refused', true],
  ['a redirect to its address with a slash', 'redirected', true],
])('without --send, an agent with %s fails as %s', async (name, code, helps) => {
  const agent = await quirkyAgent(QUIRKS[name]);
  const report = await checked(agent);
  expect(codes(errors(report))).toContain(code);
  expect(report.gateway).toBe(helps ? `a2a-interop gateway ${agent.url}` : null);
  expect(report.findings.some(({ fix }) => fix.includes('a2a-interop gateway'))).toBe(helps);
  expect(agent.runs).toBe(0);
});

test.each([false, true])('a gateway before an agent that is broken fails (send: %s)', async (send) => {
  const agent = await quirkyAgent(QUIRKS['HTTP 500 for every call, in 0.3']);
  const report = await checked(await startGateway(agent.url), { send });
  expect(report.clients.filter(({ ok }) => ok)).toEqual([]);
  expect(report.gateway).toBeNull();
});

test('an agent with no GetTask, or no code for an unknown task, is not taken for broken', async () => {
  const inWords = { get: (call) => call.error({ code: -32603, message: 'Task not found' }) };
  for (const quirk of [QUIRKS['no GetTask'], inWords])
    expect(passes(await checked(await quirkyAgent(quirk), { versions: ['1.0'] }))).toBe(true);
});

test('an agent that answers TaskNotFound with HTTP 400 is not taken for one that only streams', async () => {
  const agent = await quirkyAgent({ get: (call) => call.error(NOT_FOUND, 400) });
  const report = await checked(agent, { versions: ['1.0'] });
  expect([errors(report), report.repairs]).toEqual([[], []]);
});

test('names 0.1 where the agent refuses a method by listing its own', async () => {
  const data = [{ msg: "Input tag does not match any of the expected tags: 'tasks/send', 'tasks/get'" }];
  const agent = await mockAgent({ version: '0.3', cardPath: '/.well-known/agent.json' }, (call) =>
    call.error({ code: -32600, message: 'Request payload validation error', data }, 400),
  );
  expect(codes((await checked(agent)).findings)).toEqual(['version-too-old']);
});

test('a correct agent needs no repair, and gets no advice', async () => {
  const agent = await host(async function* () {
    yield 'a ';
    yield 'b';
  });
  expect(await checked(agent, { send: true })).toMatchObject({ findings: [], repairs: [], gateway: null });
});

test('finds a stream that stays open, and only warns of one that needs longer', async () => {
  const open = (count) => quirkyAgent({ stream: (call, { events }) => events.slice(0, count).map(call.event) });
  const options = { ...SEND_10, timeoutMs: 1500 };
  const [leftOpen, slow] = [await open(4), await open(2)];
  const reports = await Promise.all([checked(leftOpen, options), checked(slow, options)]);
  expect(errors(reports[0])).toMatchObject([{ code: 'stream-left-open', fix: expect.stringContaining('gateway') }]);
  expect([errors(reports[1]), codes(reports[1].findings)]).toEqual([[], expect.arrayContaining(['stream-unfinished'])]);
  expect(reports[1].clients[0].sdks[0]).not.toHaveProperty('stream');
  expect(slow.calls.at(-1).method).toBe('CancelTask');
});

test('warns of a task that fails, which clients get as it was sent', async () => {
  const agent = await quirkyAgent({
    card: { capabilities: {} },
    send: (call) => call.result({ task: task10('FAILED') }),
  });
  const report = await checked(agent, SEND_10);
  expect([passes(report), codes(report.findings)]).toEqual([true, expect.arrayContaining(['task-failed'])]);
});

test('only Python is stopped by a card that redirects', async () => {
  const agent = await listen((request, response) => {
    if (request.url.startsWith('/.well-known')) return response.writeHead(302, { location: '/card' }).end();
    const json = request.method === 'GET' ? cardFor('1.0', agent.url) : { jsonrpc: '2.0', error: NOT_FOUND };
    response.end(JSON.stringify(json));
  });
  const verdicts = verdictsIn(await checked(closing(agent)), {});
  expect(verdicts).toMatchObject({ JavaScript: { ok: true }, Python: { ok: false }, Go: { ok: true } });
});

test('a card that only the gateway finds is not found by stock clients', async () => {
  const agent = await mockAgent({ version: '0.3', cardPath: '/v1/card' }, (call) => call.error(NOT_FOUND));
  const report = await checked(agent);
  expect(errors(report)).toMatchObject([{ code: 'card-not-found', message: expect.stringContaining('/v1/card') }]);
  expect(report.gateway).not.toBeNull();
});

test.each([
  ['credentials', (call) => call.json({}, 401)],
  ['a picture', (call) => call.error({ code: -32005, message: 'Send a picture' })],
])('an agent whose messages need %s is not called broken, nor said to answer', async (_, refuse) => {
  const report = await checked(await quirkyAgent({ send: refuse, stream: refuse }), { send: true });
  expect(errors(report)).toMatchObject([{ code: 'version-not-offered', fix: expect.stringContaining('gateway') }]);
  const [verdict] = report.clients.find(({ ok }) => ok).sdks;
  expect(verdict).toEqual({ name: expect.any(String), ok: true, problem: expect.any(String) });
});

test("for a card with an inner address, the gateway's command names the endpoint that works", async () => {
  const agent = await quirkyAgent({ version: '0.3', card: { url: 'http://agent.svc:8080/a2a' } });
  const { gateway } = await checked(agent);
  expect(gateway).toBe(`a2a-interop gateway ${agent.url} --agent-endpoint ${agent.url}/a2a`);
});

test('the text and the page say what was tried, what each SDK gets and what would be repaired', async () => {
  const { url } = await quirkyAgent(QUIRKS['a send that does not wait']);
  const file = join(scratchFolder(), 'report.html');
  const [unsent, sent] = await Promise.all([
    runCli(['check', url, '--versions', '1.0']),
    runCli(['check', url, '--versions', '1.0', '--send', '--html', file]),
  ]);
  expect(unsent.stdout).toMatch(/Python a2a-sdk 1.x +connects.*No message was sent/s);
  expect(sent.stdout).not.toContain('No message was sent');
  for (const text of [sent.stdout, readFileSync(file, 'utf8').replace(/<[^>]*>/g, '')]) {
    expect(text).toMatch(/Python a2a-sdk 1.x.*stream only/);
    expect(text).toMatch(/What the gateway would repair.*waited/s);
    expect(text).toContain('Clients of 1.0 do not get the whole answer.');
  }
  expect([unsent.status, sent.status]).toEqual([0, 1]);
});

test("an agent's answer cannot steer the terminal", async () => {
  const { url } = await quirkyAgent({
    send: (call, { task }) => call.result({ task: { ...task, '\x1b[2J\nerror': 1 } }),
  });
  const { stdout } = await runCli(['check', url, '--send']);
  expect(stdout).toContain('task.\\u001b[2J\\nerror is not a field');
});
