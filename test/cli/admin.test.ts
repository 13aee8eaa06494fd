import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { startStockAgent } from '../peers/index.js';
import { ROOT, startServer, startWithAdmin } from '../support/cli.ts';
import { webhook } from '../support/hosting.ts';
import { http, message03, message10, open, rpc, rpcBody, V1 } from '../support/http.ts';
import { closing } from '../support/mock-agent.ts';

const SERVE = ['serve', join(ROOT, 'test/fixtures/scripted.js'), '--store', 'memory'];

test('counts calls, errors, latency, open streams and webhook posts', async () => {
  const { url, admin, metrics } = await startWithAdmin([...SERVE, '--allow-webhook-host', '127.0.0.1']);
  expect(new URL(admin).hostname).toBe('127.0.0.1');
  const hook = await webhook();
  await rpc(url, 'message/send', {
    message: message03(),
    configuration: { pushNotificationConfig: { url: hook.url } },
  });
  await http(`${url}/tasks/absent`, { headers: V1 });
  const stream = await open(url, {
    headers: V1,
    body: rpcBody('SendStreamingMessage', { message: message10('wait') }),
  });

  const streams = 'a2a_open_streams{agent="/",version="1.0",binding="JSONRPC",operation="sendStreamingMessage"}';
  const lines = (await metrics()).split('\n');
  expect(lines).toContain('a2a_calls_total{agent="/",version="0.3",binding="JSONRPC",operation="sendMessage"} 1');
  expect(lines).toContain(
    'a2a_errors_total{agent="/",version="1.0",binding="HTTP+JSON",operation="getTask",code="TASK_NOT_FOUND"} 1',
  );
  expect(lines).toContain(
    'a2a_call_duration_seconds_bucket{agent="/",version="0.3",binding="JSONRPC",operation="sendMessage",le="60"} 1',
  );
  expect(lines).toContain(`${streams} 1`);
  expect(lines.filter((line) => /^a2a_(tasks|repairs)/.test(line))).toEqual([
    'a2a_tasks_total{agent="/",outcome="completed"} 1',
  ]);
  stream.destroy();
  await vi.waitFor(async () => expect(await metrics()).toContain(`${streams} 0`));
  await vi.waitFor(async () =>
    expect(await metrics()).toMatch(/a2a_webhook_deliveries_total\{agent="\/",outcome="delivered"\} [1-9]/),
  );
});

test("a gateway counts losses and knows its agent's health", async () => {
  const agent = closing(await startStockAgent({ version: '0.3', binding: 'JSONRPC' }));
  const { url, metrics } = await startWithAdmin(['gateway', agent.url]);
  await rpc(url, 'SendMessage', { message: message10('hi', { invented: true }) }, V1);
  expect(await metrics()).toContain('a2a_tasks_total{agent="/",outcome="completed"} 1');
  expect(await metrics()).toMatch(/^a2a_translation_losses_total\{loss=".+"\} 1$/m);
  expect(await metrics()).toContain('a2a_agent_up{agent="/"} 1');
  await agent.close();
  await vi.waitFor(async () => expect(await metrics()).toContain('a2a_agent_up{agent="/"} 0'), 10_000);
}, 20_000);

test('callers cannot add labels', async () => {
  const { url, metrics } = await startWithAdmin(SERVE);
  const invent = async (n) => {
    await rpc(url, `method-${n}`, {}, { 'user-agent': `client-${n}` });
    await rpc(url, 'GetTask', { id: 'x' }, { 'a2a-version': `${n + 7}.0` });
    await rpc(url, 'GetTask', { id: `task-${n}`, tenant: `tenant-${n}` }, V1);
    await http(`${url}/path-${n}`);
  };
  await invent(0);
  const { length } = (await metrics()).split('\n');
  for (let n = 1; n < 20; n++) await invent(n);
  expect((await metrics()).split('\n')).toHaveLength(length);
});

test('--versions 1.0 takes 0.3 off the card, and tells its callers what is supported', async () => {
  const { url } = await startServer([...SERVE, '--versions', '1.0']);
  const { json: card } = await http(`${url}/.well-known/agent-card.json`);
  expect(card.url).toBeUndefined();
  expect(new Set(card.supportedInterfaces.map(({ protocolVersion }) => protocolVersion))).toEqual(new Set(['1.0']));
  const { error } = (await rpc(url, 'message/send', { message: message03() })).json;
  expect(error).toMatchObject({ code: -32009, message: expect.stringMatching(/0\.3.*1\.0/) });
  expect(await http(`${url}/v1/tasks/x`)).toMatchObject({ status: 400, text: expect.stringContaining('1.0') });
  expect((await rpc(url, 'SendMessage', { message: message10() }, V1)).json.result.task).toBeDefined();
});
