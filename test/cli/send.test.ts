import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { artifact, inputRequired } from '../../src/index.ts';
import { startStockAgent, WIRES } from '../peers/index.js';
import { runCli, scratchFolder, startCli } from '../support/cli.ts';
import { aborted, host } from '../support/hosting.ts';
import { closing, mockAgent } from '../support/mock-agent.ts';
import { certificate } from '../support/tls.ts';

const stock = async (wire = { version: '0.3', binding: 'JSONRPC' }) => closing(await startStockAgent(wire)).url;

test.each(WIRES)('prints the answer of a stock agent on $version $binding, and only that, on stdout', async (wire) => {
  const { status, stdout, stderr } = await runCli(['send', await stock(wire), 'reply']);
  expect({ status, stdout }, stderr).toEqual({ status: 0, stdout: 'A direct reply\n' });
});

test('streams the answer as it comes, and cancels the task on Ctrl-C', async () => {
  const { url, remote } = await host(async function* ({ signal }) {
    yield 'So far';
    await aborted(signal);
  });
  const sending = startCli(['send', url, 'go']);
  await sending.printed(/So far/);
  sending.child.kill('SIGINT');
  const { status, stderr } = await sending.exited;
  expect(status).toBe(130);
  const [, id] = /task (\S+) is cancelled/.exec(stderr);
  expect((await remote.getTask({ id })).status.state).toBe('TASK_STATE_CANCELED');
});

test('asks when the task needs input, and says how to go on when there is none', async () => {
  const url = await stock();
  expect(await runCli(['send', url, 'ask'], { input: 'Lisbon\n' })).toMatchObject({
    status: 0,
    stdout: 'Which city?\nLisbon\n',
  });
  const { status, stderr } = await runCli(['send', url, 'ask']);
  expect(status).toBe(1);
  expect((await runCli(['send', url, 'Porto', '--task', /--task (\S+)/.exec(stderr)[1]])).stdout).toContain('Porto');
});

test('prints data on a line of its own, and a question that was streamed only once', async () => {
  const { url } = await host(async function* ({ text }) {
    if (text === 'data') return inputRequired(['Sure?', { data: 7 }]);
    if (text === 'go') yield 'Where to?';
    return inputRequired('Where to?');
  });
  const { stdout } = await runCli(['send', url, 'go'], { input: 'again\ndata\n' });
  expect(stdout).toBe('Where to?\nWhere to?\nSure?\n7\n');
});

test('says how to trust a certificate that it does not know', async () => {
  const files = certificate();
  const server = createServer({ cert: readFileSync(files.cert), key: readFileSync(files.key) });
  onTestFinished(() => void server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { stderr } = await runCli(['send', `https://127.0.0.1:${server.address().port}`, 'hi']);
  expect(stderr).toMatch(/SELF_SIGNED.*NODE_EXTRA_CA_CERTS/);
});

test('reads stdin, prints JSON in the shape of 1.0, and shows the traffic', async () => {
  const { stdout, stderr } = await runCli(['send', await stock(), '--json', '--wire'], { input: 'two\nlines\n' });
  expect(JSON.parse(stdout).task).toMatchObject({
    status: { state: 'TASK_STATE_COMPLETED' },
    artifacts: [{ parts: [{ text: 'two\nlines' }] }],
  });
  expect(stderr).toContain('"method":"message/stream"');
});

test('keeps to a pinned version and binding, and keeps credentials out of the traffic shown', async () => {
  const { url } = await host(async function* () {
    yield 'Hi';
  });
  const flags = ['--version', '0.3', '--binding', 'HTTP+JSON', '--wire', '--header', 'Authorization: Bearer hush'];
  const { stdout, stderr } = await runCli(['send', url, 'hi', ...flags]);
  expect(stdout).toBe('Hi\n');
  expect(stderr).toContain('/v1/message:stream');
  expect(stderr).not.toContain('hush');
});

test('a failed task gives status 1 and its reason', async () => {
  expect(await runCli(['send', await stock(), 'fail'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('failed: It went wrong'),
  });
});

test('attaches a file, and saves files inside the folder alone, over nothing', async () => {
  const [here, out] = [scratchFolder(), scratchFolder()];
  const bytes = Buffer.from([0, 255, 10, 13]);
  writeFileSync(join(here, 'scan.png'), bytes);
  symlinkSync(join(here, 'outside'), join(out, 'link'));
  const { url } = await host(async function* ({ message }) {
    const [file] = message.parts;
    for (const filename of [file.filename, '../up', join(here, 'outside'), 'link', '..', 'scan.png'])
      yield artifact([{ ...file, filename }]);
  });
  await runCli(['send', url, '--file', join(here, 'scan.png'), '--save', out]);
  expect(readdirSync(out).sort()).toEqual(['file.png', 'link', 'link-2', 'outside', 'scan-2.png', 'scan.png', 'up']);
  expect(readFileSync(join(out, 'scan.png'))).toEqual(bytes);
  expect(existsSync(join(here, 'outside'))).toBe(false);
});

test("an agent's text cannot control the terminal", async () => {
  const hostile = 'a\x1b]0;title\x07\x1b[2J\x9b1m\rb\u202ec';
  const { url } = await host(async function* () {
    yield hostile;
    yield artifact([{ data: { [hostile]: hostile } }, { raw: 'AA==', filename: hostile }, { url: hostile }]);
    yield { statusUpdate: { status: { state: 'TASK_STATE_FAILED', message: { parts: [{ text: hostile }] } } } };
  });
  const failing = await mockAgent({}, (call) => call.error({ code: -32603, message: hostile }));
  for (const args of [[url], [url, '--json', '--wire'], [failing.url]]) {
    const { stdout, stderr } = await runCli(['send', ...args, 'hi']);
    expect(stdout + stderr).toContain('title');
    for (const control of '\x1b\x07\x9b\r\u202e') expect(stdout + stderr).not.toContain(control);
  }
});

test('errors say what to do next', async () => {
  const locked = await mockAgent({}, (call) => call.json({}, 401));
  expect((await runCli(['send', locked.url, 'hi'])).stderr).toContain('--header "Authorization');
  expect(await runCli(['send', locked.url])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('nothing to send'),
  });
  expect((await runCli(['send', locked.url, '--file', 'absent.txt'])).stderr).toContain(
    'absent.txt cannot be attached',
  );
});
