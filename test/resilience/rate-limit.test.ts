import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createConnection, createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { check } from '../../src/check/check.ts';
import { connect, toA2a } from '../../src/index.ts';
import { stockClient, WIRES } from '../peers/index.js';
import { scratchFolder, startServer } from '../support/cli.ts';
import { ask, host, POSTGRES_URL, scratchDatabase, sql } from '../support/hosting.ts';
import { collect, http, quiet, rpc } from '../support/http.ts';
import { closing } from '../support/mock-agent.ts';

const echo = ({ text }) => text;
const AGENT = "export default { card: { name: 'Echo', description: 'Echoes' }, run: ({ text }) => text };";
/** It is counted, and needs no task store. */
const probe = async (url, headers) => (await http(`${url}/nowhere:verb`, { body: {}, headers })).status;
const from = (address) => ({ 'x-forwarded-for': address });

/** Stands before the database, and can stop passing bytes on. */
async function freezable(databaseUrl) {
  const url = new URL(databaseUrl);
  const { hostname, port } = url;
  const sockets = [];
  let isFrozen = false;
  const server = createServer((near) => {
    const far = createConnection(port, hostname);
    for (const [one, other] of [
      [near, far],
      [far, near],
    ]) {
      one.on('data', (bytes) => other.write(bytes)).on('error', () => {});
      one.on('close', () => other.destroy());
      if (isFrozen) one.pause();
      sockets.push(one);
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  url.port = server.address().port;
  const freeze = (wanted) => {
    isFrozen = wanted;
    for (const socket of sockets) socket[wanted ? 'pause' : 'resume']();
  };
  return { url: url.href, freeze };
}

test.skipIf(!POSTGRES_URL).each(['serve', 'gateway'])(
  'copies of %s share the limit through PostgreSQL, and each keeps its own while that hangs',
  async (command) => {
    const cwd = scratchFolder();
    writeFileSync(join(cwd, 'agent.mjs'), AGENT);
    const direct = await scratchDatabase();
    const database = await freezable(direct);
    const target = command === 'serve' ? 'agent.mjs' : (await host(echo)).url;
    const args = [command, target, '--store', database.url, '--rate-limit', '10/h', '--trust-proxy'];
    const copies = await Promise.all([startServer(args, { cwd }), startServer(args, { cwd })]);
    async function admitted(address) {
      const calls = Array.from({ length: 30 }, (_, index) => probe(copies[index % 2].url, from(address)));
      return (await Promise.all(calls)).filter((status) => status !== 429).length;
    }
    let network = 0;
    // A busy machine may make the database seem slow for a moment.
    const expectShared = () => expect.poll(() => admitted(`198.51.100.${network++}`), { timeout: 20_000 }).toBe(10);
    await expectShared();

    database.freeze(true);
    expect(await admitted('192.0.2.1')).toBe(20);
    for (const { printed } of copies) await printed(/applies the rate limit by itself/, 'stderr');
    database.freeze(false);
    await expectShared();

    await sql(direct, 'DROP TABLE a2a_rate_limits');
    await expectShared();
  },
);

test("in a folder, one module's hook cannot use up the allowance of another's caller", async () => {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, 'strict.mjs'), AGENT);
  writeFileSync(join(cwd, 'lax.mjs'), `${AGENT} export const authenticate = () => 'alice';`);
  const env = { A2A_INTEROP_API_KEYS: 'alice:secret', A2A_INTEROP_RATE_LIMIT: '1/h' };
  const { url } = await startServer(['serve', '.', '--store', 'memory'], { cwd, env });
  const alice = () => probe(`${url}/a2a/strict`, { 'x-api-key': 'secret' });
  const stranger = () => probe(`${url}/a2a/lax`);
  expect([await stranger(), await stranger(), await alice(), await alice()]).toEqual([404, 429, 404, 429]);
});

test('stock clients and our own read the refusal as a rate limit on every wire', async () => {
  const hosted = closing(
    toA2a({ card: { name: 'Echo', description: 'Echoes' }, run: echo }, { rateLimit: '1/h', log: quiet }),
  );
  const { url } = await hosted.listen({ port: 0, grpcPort: 0 });
  expect(await probe(url)).toBe(404);
  for (const wire of WIRES) {
    const own = await connect(url, wire);
    const refusal = { code: 'RATE_LIMITED', headers: { 'retry-after': expect.stringMatching(/^(35\d\d|3600)$/) } };
    await expect(own.sendMessage(ask('hi'))).rejects.toMatchObject(refusal);
    await expect(collect(own.sendStreamingMessage(ask('hi')))).rejects.toMatchObject(refusal);
    const stock = await stockClient(url, wire);
    const message = { parts: [{ text: 'hi' }] };
    await expect(stock.send(message)).rejects.toThrow(/each caller may make 1 call an hour/);
    await expect(collect(stock.stream(message))).rejects.toThrow(/each caller may make 1 call an hour/);
  }
  expect(await rpc(url, 'tasks/get', { id: 'x' })).toMatchObject({
    status: 429,
    json: { id: 1, error: { code: -32000 } },
  });
  expect(await http(`${url}/v1/tasks/x`)).toMatchObject({ status: 429, json: { code: -32000 } });
  expect(await http(`${url}/tasks/x`)).toMatchObject({
    status: 429,
    json: { error: { status: 'RESOURCE_EXHAUSTED' } },
  });
});

test('check names the rate limit, and does not blame the agent', async () => {
  const { url } = await host(echo, { rateLimit: '2/h' });
  expect((await check(new URL(url))).findings).toMatchObject([{ code: 'rate-limited', severity: 'error' }]);
});
