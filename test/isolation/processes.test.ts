import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connect } from '../../src/index.ts';
import { runCli, scratchFolder, startServer } from '../support/cli.ts';
import { answerOf, ask, POSTGRES_URL, scratchDatabase } from '../support/hosting.ts';
import { rpc } from '../support/http.ts';
import { carelessAgent } from './careless-agent.ts';
import { as, CALLERS, keyOf } from './servers.ts';

const env = { A2A_INTEROP_API_KEYS: CALLERS.map((name) => `${name}:key of ${name}`).join() };

test.for(['the default store', 'PostgreSQL'])(
  'two copies on %s agree, and kill -9 loses no task that was heard of',
  async (name, { skip }) => {
    skip(name === 'PostgreSQL' && !POSTGRES_URL, 'TEST_POSTGRES_URL is not set');
    const agent = await carelessAgent();
    const cwd = scratchFolder();
    const flags = name === 'PostgreSQL' ? ['--store', await scratchDatabase()] : [];
    async function start() {
      const server = await startServer(['gateway', agent.url, ...flags], { cwd, env });
      return { ...(await connect(server.url)), child: server.child };
    }
    const [one, other] = await Promise.all([start(), start()]);
    expect(existsSync(join(cwd, '.a2a-interop/gateway.db'))).toBe(flags.length === 0);

    const { task } = await one.sendMessage(ask('ask', { contextId: 'c' }), as('alice'));
    await expect(other.cancelTask({ id: task.id }, as('bob'))).rejects.toMatchObject({ code: 'TASK_NOT_FOUND' });
    expect(answerOf((await other.sendMessage(ask('more', { contextId: 'c' }), as('alice'))).task)).toBe('ask | more');

    const heard = [];
    async function sendUntilKilled(caller) {
      for (;;) {
        const { task } = await one.sendMessage(ask('hi'), as(caller));
        if (heard.push({ caller, id: task.id }) === 40) one.child.kill('SIGKILL');
      }
    }
    await Promise.allSettled([...CALLERS, ...CALLERS].map(sendUntilKilled));
    expect(heard.length).toBeGreaterThanOrEqual(40);
    for (const copy of [other, await start()]) {
      for (const caller of CALLERS) {
        const listed = (await copy.listTasks({ pageSize: 100 }, as(caller))).tasks.map(({ id }) => id);
        expect(heard.filter(({ id }) => listed.includes(id))).toEqual(heard.filter((task) => task.caller === caller));
      }
    }
  },
);

test('a configuration file says who may reach each agent, and how it is told', async () => {
  const agent = await carelessAgent();
  const folder = scratchFolder();
  const file = join(folder, 'agents.yaml');
  writeFileSync(
    file,
    `store: sqlite:index.db\ncallerHeader: X-Caller\nagents:\n  open: ${agent.url}\n  billing:\n    url: ${agent.url}\n    allow: [alice, carol]\n    allowMethod: acme/search\n`,
  );
  const { url } = await startServer(['gateway', '--config', file], { env, cwd: scratchFolder() });
  const call = (path, method, caller) => rpc(url + path, method, ask('hi'), { 'a2a-version': '1.0', ...keyOf(caller) });
  expect((await call('/a2a/billing', 'SendMessage', 'bob')).status).toBe(403);
  expect((await call('/a2a/open', 'acme/search', 'bob')).json.error.code).toBe(-32601);
  await call('/a2a/open', 'SendMessage', 'bob');
  await call('/a2a/billing', 'acme/search', 'carol');
  const calls = agent.calls.filter(({ method }) => method !== 'GetTask');
  expect(calls.map(({ method, headers }) => [method, headers['x-caller']])).toEqual([
    ['SendMessage', 'bob'],
    ['acme/search', 'carol'],
  ]);
  expect(existsSync(join(folder, 'index.db'))).toBe(true);
});

test.each([
  ['headers:\n      Authorization:', 'line 5: agents.a.headers.Authorization has no value'],
  ['headers: { Authorization }', 'line 4: agents.a.headers.Authorization has no value'],
  ['headers:\n      Authorization: ""', 'line 5: agents.a.headers.Authorization must not be empty'],
  ['allow:', 'line 4: agents.a.allow has no value'],
  ['allow: alice', 'An allow list needs a gateway that authenticates callers'],
])('%j is a mistake that is named', async (setting, message) => {
  const file = join(scratchFolder(), 'agents.yaml');
  writeFileSync(file, `agents:\n  a:\n    url: ${(await carelessAgent()).url}\n    ${setting}\n`);
  expect(await runCli(['gateway', '--config', file, '--port', '0'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message),
  });
});
