import { readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { check } from '../../src/check/check.ts';
import { memoryStore, postgresStore, sqliteStore, toA2a } from '../../src/index.ts';
import { usageFiles } from '../../src/node/usage/files.ts';
import { emptyUsage, mergeUsage } from '../../src/node/usage/usage.ts';
import { scratchFolder } from '../support/cli.ts';
import { aborted, POSTGRES_URL, scratchDatabase } from '../support/hosting.ts';
import { http, message03, open, quiet, recordingLog, rpc, rpcBody } from '../support/http.ts';
import { closing, mockAgent } from '../support/mock-agent.ts';
import { DAY_MS, fakeClock, send03, send10, statusText, watchedGateway } from '../support/status.ts';

async function serve({ name = 'Echo', run = () => 'hi', adminPort = 0, usageFolder, ...options } = {}) {
  const hosted = toA2a({ card: { name, description: 'Tests' }, run }, { log: quiet, ...options });
  const where = { port: 0, drainMs: 0, adminPort: adminPort ?? undefined, usageFolder: usageFolder ?? scratchFolder() };
  return closing(await hosted.listen(where));
}

/** Rewrites the one file in `folder`, as if a server had been counting for the last `days`. */
function addCountedDays(folder, days) {
  const file = join(folder, readdirSync(folder)[0]);
  const earlier = { ...emptyUsage(), periods: [[Date.now() - days * DAY_MS, Date.now()]] };
  writeFileSync(file, JSON.stringify(mergeUsage([JSON.parse(readFileSync(file, 'utf8')), earlier])));
}

const PLACES = [
  { name: 'a folder', prepare: async () => () => undefined },
  { name: 'SQLite', prepare: async () => sqliteStore.bind(null, join(scratchFolder(), 'tasks.db')) },
  ...(POSTGRES_URL
    ? [{ name: 'PostgreSQL', prepare: async () => postgresStore.bind(null, await scratchDatabase()) }]
    : []),
];

test.each(PLACES)('in $name, the counts outlast a restart and cover every copy of the agent', async ({ prepare }) => {
  const [openStore, usageFolder] = [await prepare(), scratchFolder()];
  const start = (options) => serve({ store: openStore(), usageFolder, ...options });
  // With a store, even a copy that has no status page counts.
  const hasStore = openStore() !== undefined;
  const copies = await Promise.all([
    start(),
    start(),
    start({ adminPort: hasStore ? null : 0 }),
    start({ name: 'Other' }),
  ]);
  for (const { url } of copies) await Promise.all([send03(url, { 'user-agent': 'old/1' }), send10(url)]);
  await Promise.all(copies.map((copy) => copy.close()));

  const text = await statusText(await start());
  expect(text).toContain('Not yet. 3 calls (50%) spoke 0.3');
  expect(text).toContain('127.0.0.1 old/1 3');
  expect(readdirSync(usageFolder)).toHaveLength(hasStore ? 0 : 2);
});

test('it says yes after a week of counting, and time with no server does not count', async () => {
  const [clock, usageFolder] = [fakeClock(), scratchFolder()];
  const first = await serve({ usageFolder });
  await send03(first.url);
  await first.close();
  clock.skip(30 * DAY_MS);
  const server = await serve({ usageFolder });
  clock.run(3_600_000);
  // The machine sleeps.
  clock.skip(30 * DAY_MS);
  expect(await statusText(server)).toMatch(/Too early to tell\..* only 60 minutes/);
  await server.close();

  addCountedDays(usageFolder, 6);
  const last = await serve({ usageFolder });
  expect(await statusText(last)).toMatch(/Too early to tell\..* only 6 days/);
  addCountedDays(usageFolder, 7);
  expect(await statusText(last)).toContain('Yes. No 0.3 call in 7 days');
  await send03(last.url);
  expect(await statusText(last)).toContain('Not yet.');
});

test('saves are periodic, rare while idle, and tried again after a failure that no call notices', async () => {
  const [clock, log] = [fakeClock(), recordingLog()];
  const usage = usageFiles(scratchFolder());
  const update = vi.spyOn(usage, 'update');
  const server = await serve({ store: Object.assign(memoryStore(), { usage }), log });
  clock.run(14 * 60_000);
  await send03(server.url);
  await statusText(server);
  expect(update).toHaveBeenCalledTimes(0);

  update.mockRejectedValueOnce(Object.assign(new Error('postgres://me:s3cret@db'), { code: 'ENOSPC' }));
  clock.run(10_000);
  expect((await send03(server.url)).json.result.status.state).toBe('completed');
  const text = await statusText(server);
  expect(text).toContain('Counts may be missing. The task store cannot be used (ENOSPC)');
  expect(text + JSON.stringify(log.lines)).not.toContain('s3cret');

  clock.run(10_000);
  expect(await statusText(server)).not.toContain('may be missing');
  expect(update).toHaveBeenCalledTimes(2);
  expect(JSON.parse(await usage.read(update.mock.calls[0][0])).calls).toEqual({ 0.3: 2 });
});

test('a store that hangs holds up neither the page nor a wrong answer', async () => {
  const usage = { read: () => new Promise(() => {}), update: async () => {} };
  const store = Object.assign(memoryStore(), { usage, canWrite: async () => false });
  const server = await serve({ store });
  const text = await statusText(server);
  expect(text).toContain('The agent is down. /readyz answers 503. Down Echo The task store cannot write.');
  expect(text).toContain('Cannot tell');
});

test.each([
  ['cut short', '{"format":1,"peri', 'Not yet. 1 call'],
  ['of another shape', '{"format":1,"periods":[7],"calls":null}', 'Not yet. 1 call'],
  ["a later release's", '{"format":2}', 'cannot be used (NEWER_FORMAT)'],
])('a file that is %s, with a dead lock on it, stops no server', async (_name, content, expected) => {
  const usageFolder = scratchFolder();
  await (await serve({ usageFolder })).close();
  const file = join(usageFolder, readdirSync(usageFolder)[0]);
  writeFileSync(file, content);
  writeFileSync(`${file}.lock`, '');
  utimesSync(`${file}.lock`, 1, 1);
  const server = await serve({ usageFolder });
  await send03(server.url);
  await server.close();
  expect(await statusText(await serve({ usageFolder }))).toContain(expected);
  expect(readFileSync(file, 'utf8') === content).toBe(content === '{"format":2}');
});

test("a 0.3 call to an agent's own method counts, and a scanner's guess does not", async () => {
  const agent = await mockAgent({ version: '0.3' }, (call) =>
    call.method === 'acme/report' ? call.result({}) : call.error({ code: -32601, message: 'Method not found' }),
  );
  const server = await watchedGateway(agent.url);
  await rpc(server.url, 'eth_blockNumber', {});
  await http(`${server.url}/wp-login.php`);
  expect(await statusText(server)).toContain('There have been no calls');
  await rpc(server.url, 'acme/report', {});
  expect(await statusText(server)).toContain('Not yet. 1 call (100%) spoke 0.3');
});

test('`check` and strangers are left out, and a caller is named by identity', async () => {
  const hosted = toA2a(
    { card: { name: 'Echo', description: 'Tests' }, run: () => 'hi' },
    { log: quiet, authenticate: ({ headers }) => headers['x-user'] },
  );
  const server = closing(await hosted.listen({ port: 0, grpcPort: 0, adminPort: 0, usageFolder: scratchFolder() }));
  const { clients } = await check(new URL(server.url), { send: true, headers: { 'x-user': 'ops' } });
  expect(clients.filter(({ version, ok }) => version === '0.3' && ok)).toHaveLength(3);
  await send03(server.url);
  expect(await statusText(server)).toContain('There have been no calls');
  await send03(server.url, { 'x-user': 'billing', 'user-agent': 'old/1' });
  expect(await statusText(server)).toContain('billing from 127.0.0.1 old/1 1');
});

test('a stream counts while it is open, and only once', async () => {
  const server = await serve({ run: ({ signal }) => aborted(signal) });
  const stream = await open(server.url, { body: rpcBody('message/stream', { message: message03() }) });
  expect(await statusText(server)).toMatch(/1 open.*Not yet\. 1 call/);
  stream.destroy();
  await expect.poll(() => statusText(server)).not.toContain('1 open');
  expect(await statusText(server)).toContain('Not yet. 1 call');
});

test('a flood of names and a year of calls take bounded room, and lose no count and no steady client', () => {
  const callFrom = (userAgent, hour, calls = 1) => ({
    ...emptyUsage(),
    calls: { 0.3: calls },
    hours: { [hour]: { 0.3: calls } },
    periods: [[hour * 10, hour * 10 + 1]],
    oldCallers: [{ userAgent, calls, lastSeen: hour }],
  });
  const flood = Array.from({ length: 8760 }, (_, hour) => callFrom(`once-${hour}`, hour));
  const usage = mergeUsage([callFrom('steady', 0, 2), ...flood]);
  expect(usage.calls).toEqual({ 0.3: 8762 });
  expect(usage.oldCallers).toContainEqual({ userAgent: 'steady', calls: 2, lastSeen: 0 });
  expect(JSON.stringify(usage).length).toBeLessThan(50_000);
});
