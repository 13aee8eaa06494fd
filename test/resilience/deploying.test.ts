import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, fetch } from 'undici';
import { expect, test } from 'vitest';
import { connect } from '../../src/index.ts';
import { deferred } from '../../src/model/async.ts';
import { ROOT, scratchFolder, startServer } from '../support/cli.ts';
import { ask, host, POSTGRES_URL, scratchDatabase } from '../support/hosting.ts';
import { http, rpc, V1 } from '../support/http.ts';
import { freePort, startNginx } from '../support/nginx.ts';
import { SECRET, tokenServer } from '../support/outbound.ts';
import { certificate } from '../support/tls.ts';

const PAGE = readFileSync(join(ROOT, 'docs/guides/deploying.md'), 'utf8');

/** The page's example in a language, with each of its addresses and paths replaced by the test's. */
function example(language, replacements = {}) {
  const [, text] = new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'ms').exec(PAGE);
  for (const given of Object.keys(replacements)) expect(text).toContain(given);
  return text.replace(new RegExp(Object.keys(replacements).join('|') || '(?!)', 'g'), (given) => replacements[given]);
}

async function deploy(run) {
  const [cwd, tls, tokens] = [scratchFolder(), certificate(), await tokenServer()];
  const agent = await host(run, {
    authenticate: ({ headers }) => /^Bearer token-/.test(headers.authorization) && 'gateway',
  });
  const ports = { 8081: await freePort(), 8082: await freePort() };
  const nginx = await startNginx((port) =>
    example('nginx', {
      ...ports,
      443: `127.0.0.1:${port}`,
      '/etc/ssl/agents.pem': tls.cert,
      '/etc/ssl/agents.key': tls.key,
    }),
  );
  const url = nginx.url.replace('http:', 'https:');
  const addresses = {
    'https://agents.example.com': url,
    'https://billing.internal': agent.url,
    'https://login.example.com/oauth/token': tokens.oauth.tokenUrl,
  };
  writeFileSync(join(cwd, 'agents.yaml'), example('yaml', addresses));
  writeFileSync(join(cwd, 'api-keys.txt'), example('text'));
  writeFileSync(join(cwd, 'billing-secret.txt'), `${SECRET}\n`);
  const env = { DATABASE_URL: await scratchDatabase(), A2A_INTEROP_SECRET: 'shared by both copies' };
  const commands = example('sh', { ...ports, 9091: 0, 9092: 0 })
    .trim()
    .split('\n');
  const start = (index) => startServer(commands[index].split(' ').slice(1), { cwd, env });
  const copies = await Promise.all([0, 1].map(start));
  const ca = readFileSync(tls.cert, 'utf8');
  const as = (key) => connect(`${url}/a2a/billing`, { tls: { ca }, headers: { 'x-api-key': key } });
  const dispatcher = new Agent({ connect: { ca } });
  return { cwd, copies, start, as, get: (path, headers) => fetch(url + path, { dispatcher, headers }) };
}

const ALICE = '8c1f0e5b7a2d4c69';

test.runIf(POSTGRES_URL)("the page's two copies behind nginx serve, reload, restart and limit as one", async () => {
  const release = deferred();
  const { cwd, copies, start, as, get } = await deploy(async function* ({ text }) {
    yield 'first';
    if (text === 'slow') await release.promise;
  });
  const alice = await as(ALICE);

  // A stream's events pass at once, a large body passes, and either copy knows the task.
  for await (const { artifactUpdate } of alice.sendStreamingMessage(ask('slow'))) if (artifactUpdate) release.resolve();
  const { task } = await alice.sendMessage(ask('x'.repeat(2_000_000), {}, { historyLength: 0 }));
  for (const { url } of copies)
    expect(
      (await rpc(`${url}/a2a/billing`, 'GetTask', { id: task.id }, { ...V1, 'x-api-key': ALICE })).json.result.id,
    ).toBe(task.id);

  // The log has nginx's request id, and an address that the caller cannot make up.
  const refused = await get('/a2a/billing/tasks', { ...V1, 'x-forwarded-for': '203.0.113.9' });
  const requestId = refused.headers.get('x-request-id');
  expect([refused.status, requestId]).toEqual([401, expect.stringMatching(/^[\da-f]{32}$/)]);
  const linesOf = (text) =>
    copies.flatMap(({ output }) => output.stderr.split('\n')).filter((line) => line.includes(text));
  await expect.poll(() => linesOf(requestId).map((line) => JSON.parse(line).address)).toEqual(['127.0.0.1']);

  const failures = [];
  let isWanted = true;
  const calling = (async () => {
    for (; isWanted; await sleep(50)) await alice.sendMessage(ask('hi')).catch((error) => failures.push(error.message));
  })();
  appendFileSync(join(cwd, 'api-keys.txt'), 'bob:key-of-bob\n');
  for (const { child, printed } of copies) {
    child.kill('SIGHUP');
    await printed(/reloaded/, 'stderr');
  }
  const bob = await as('key-of-bob');
  await expect(bob.getTask({ id: task.id })).rejects.toMatchObject({ code: 'TASK_NOT_FOUND' });
  for (const index of [0, 1]) {
    copies[index].child.kill('SIGTERM');
    await copies[index].exited;
    copies[index] = await start(index);
    await expect.poll(async () => (await http(`${copies[index].url}/readyz`)).status).toBe(200);
  }
  isWanted = false;
  await calling;
  expect(failures).toEqual([]);

  // Each copy by itself would allow 600.
  const codes = [];
  while (codes.length < 700)
    codes.push(
      ...(await Promise.all(Array.from({ length: 10 }, () => bob.getTask({ id: 'none' }).catch(({ code }) => code)))),
    );
  expect(codes.at(-1)).toBe('RATE_LIMITED');
  expect((await alice.getTask({ id: task.id })).id).toBe(task.id);
});
