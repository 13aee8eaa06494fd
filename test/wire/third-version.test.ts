// Builds a copy of the package with one more version, added as CONTRIBUTING.md says: a folder and two rows.
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { startStockAgent, stockClient } from '../peers/index.js';
import { ROOT, scratchFolder, startProcess } from '../support/cli.ts';
import { answerOf, ask, streamedText, webhook } from '../support/hosting.ts';
import { collect, http, message10, quiet, rpc } from '../support/http.ts';
import { run } from '../support/install.ts';
import { closing } from '../support/mock-agent.ts';
import { say, textOf } from '../support/scenarios.ts';

const folder = mkdtempSync(join(tmpdir(), 'a2a-interop-'));
const V2 = { 'a2a-version': '2.0' };
const echo = {
  card: { name: 'Echo', description: 'Says it back' },
  run: ({ text, version }) => `${text} in ${version}`,
};
let built;

beforeAll(async () => {
  for (const name of ['src', 'scripts', 'tsconfig.json', 'package.json'])
    cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  cpSync(join(ROOT, 'test/fixtures/v2_0'), join(folder, 'src/wire/v2_0'), { recursive: true });
  function addRow(file, name, before, after) {
    const table = join(folder, 'src/wire', file);
    writeFileSync(
      table,
      `import { ${name} } from './v2_0/index.js';\n${readFileSync(table, 'utf8').replace(before, after)}`,
    );
  }
  addRow('versions.ts', 'createV2_0', '= [MODEL_VERSION', '= [createV2_0(MODEL_VERSION), MODEL_VERSION');
  addRow('serving.ts', 'createServing20', "= { '1.0'", "= { '2.0': createServing20(serving10), '1.0'");
  await run(folder, 'npm', 'run', 'build');
  built = await import(join(folder, 'dist/index.js'));
});
afterAll(() => rmSync(folder, { recursive: true }));

async function host(where) {
  const hosted = closing(built.toA2a(echo, { log: quiet, allowWebhookHosts: ['127.0.0.1'] }));
  return hosted.listen({ port: 0, ...where });
}

test.each(['JSONRPC', 'HTTP+JSON', 'GRPC'])(
  'the client chooses it over %s, and the server speaks it',
  async (binding) => {
    const { url } = await host({ grpcPort: 0 });
    const remote = await built.connect(url, { binding });
    const { task } = await remote.sendMessage(ask('hi'));
    expect([remote.wire.version, answerOf(task)]).toEqual(['2.0', 'hi in 2.0']);
    expect(streamedText(await collect(remote.sendStreamingMessage(ask('again'))))).toBe('again in 2.0');
    expect((await remote.getTask({ id: task.id })).id).toBe(task.id);
  },
);

test('its webhooks get its dialect', async () => {
  const [{ url }, hook] = [await host(), await webhook()];
  await (await built.connect(url)).sendMessage(ask('hi', {}, { taskPushNotificationConfig: { url: hook.url } }));
  await vi.waitFor(() => expect(hook.posts.at(-1).body.outcome.statusUpdate.status.state).toBe('TASK_STATE_COMPLETED'));
});

test.each(['0.3', '1.0'])('the gateway and the client go between it and a stock %s agent', async (version) => {
  const agent = closing(await startStockAgent({ version }));
  const { url } = closing(await built.gateway(agent.url, { port: 0, log: quiet, drainMs: 0 }));
  const { json } = await rpc(url, 'agent.sendMessage', { prompt: message10('hello') }, V2);
  expect(answerOf(json.result.outcome.task)).toBe('hello');
  expect((await new built.RemoteA2aAgent(agent.url).send('hello')).text).toBe('hello');
});

test('each version is counted as itself', async () => {
  const { url, adminUrl } = await host({ adminPort: 0, usageFolder: scratchFolder() });
  for (const [version, calls] of Object.entries({ 0.3: 1, '1.0': 2 })) {
    const client = await stockClient(url, { version, binding: 'JSONRPC' });
    for (let call = 0; call < calls; call++)
      expect(textOf((await client.send(say('hi'))).task.artifacts[0])).toBe(`hi in ${version}`);
  }
  for (let call = 0; call < 5; call++) await rpc(url, 'agent.sendMessage', { prompt: message10() }, V2);

  const page = (await http(adminUrl)).text;
  for (const share of ['2.0: 5 calls (62.5%)', '1.0: 2 calls (25%)', '0.3: 1 call (12.5%)', '1 call (12.5%) spoke 0.3'])
    expect(page).toContain(share);
  expect((await http(`${adminUrl}/metrics`)).text).toContain(
    'a2a_calls_total{agent="/",version="2.0",binding="JSONRPC",operation="sendMessage"} 5',
  );
});

test('the commands take it', async () => {
  const { url } = await host();
  const cli = (...args) => startProcess(process.execPath, [join(folder, 'dist/cli/main.js'), ...args]).exited;
  expect(await cli('send', url, 'hi', '--version', '2.0')).toMatchObject({ status: 0, stdout: 'hi in 2.0\n' });
  expect((await cli('check', url)).status).toBe(0);
});
