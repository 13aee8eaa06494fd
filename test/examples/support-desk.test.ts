import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stockClient } from '../peers/index.js';
import { ROOT, runCli, scratchFolder, startProcess, startServer } from '../support/cli.ts';
import { stateOf } from '../support/scenarios.ts';

const EXAMPLE = join(ROOT, 'examples/support-desk');
const JITI = join(ROOT, 'node_modules/.bin/jiti');
const PHOTO = { raw: btoa('not really a PNG'), mediaType: 'image/png', filename: 'dent.png' };

async function startTeam(name) {
  const env = { [`${name.toUpperCase()}_PORT`]: '0' };
  const team = startProcess(process.execPath, [JITI, join(EXAMPLE, `${name}.ts`)], { env });
  const [url] = await team.printed(/http\S+(?=\n)/);
  const lines = () => team.output.stdout.trim().split('\n').slice(1);
  return {
    ...team,
    url,
    requests: () => lines().map((line) => line.replace(/^\w+: | \(context .*/g, '')),
    contexts: () => lines().flatMap((line) => /\(context (.*)\)/.exec(line)?.[1] ?? []),
  };
}

async function startDesk(version, keys = 'alice:key-of-alice,bob:key-of-bob') {
  const [billing, shipping] = await Promise.all(['billing', 'shipping'].map(startTeam));
  const env = { BILLING_URL: billing.url, SHIPPING_URL: shipping.url, ...(keys && { A2A_INTEROP_API_KEYS: keys }) };
  const options = { cwd: scratchFolder(), env };
  const desk = { billing, shipping, server: await startServer(['serve', join(EXAMPLE, 'desk.ts')], options) };
  return Object.assign(desk, {
    clientOf: (name) =>
      stockClient(desk.server.url, { version, binding: 'JSONRPC' }, { 'x-api-key': `key-of-${name}` }),
    async killAndRestart() {
      desk.server.child.kill('SIGKILL');
      await desk.server.exited;
      desk.server = await startServer(
        ['serve', join(EXAMPLE, 'desk.ts'), '--port', new URL(desk.server.url).port],
        options,
      );
    },
  });
}

const partsOf = ({ artifacts = [] }) => artifacts.flatMap(({ parts }) => parts);
const textsOf = (task) => partsOf(task).flatMap(({ text }) => text || []);
const filesOf = (task) =>
  Object.fromEntries(partsOf(task).flatMap(({ raw, filename }) => (raw ? [[filename, atob(raw)]] : [])));
const questionOf = (task) => [stateOf({ task }), task.status.message.parts[0].text];
const say = async (client, text, fields, ...files) =>
  (await client.send({ parts: [{ text }, ...files], ...fields })).task;

test.each(['0.3', '1.0'])('a %s caller gets a refund, though the desk is killed in each pause', async (version) => {
  const desk = await startDesk(version);
  const { billing, shipping } = desk;
  const alice = await desk.clientOf('alice');

  const asked = await say(alice, 'Refund order 7');
  expect(questionOf(asked)).toEqual(['INPUT_REQUIRED', 'Please send a photo of it.']);
  const ids = { taskId: asked.id, contextId: asked.contextId };
  await desk.killAndRestart();
  const paused = await say(alice, 'Here it is', ids, PHOTO);
  expect(questionOf(paused)).toEqual(['INPUT_REQUIRED', expect.stringContaining('Approve billing')]);
  expect(billing.requests()).toEqual(['Look up order 7']);
  await desk.killAndRestart();
  const done = await say(alice, 'yes', ids);

  expect(stateOf({ task: done })).toBe('COMPLETED');
  expect(textsOf(done).sort()).toEqual([
    'Order 7 cost 40 euros.',
    'Order 7 is refunded.',
    'Order 7 was delivered.',
    'Please send a photo of it.',
  ]);
  expect(filesOf(done)).toEqual({ 'label.txt': 'RETURN 7\n', 'credit-note.csv': 'order,euros\n7,-40\n' });
  expect(billing.requests()).toEqual(['Look up order 7', 'Refund order 7']);
  expect(shipping.requests()).toEqual([
    'Look up order 7',
    'Return order 7',
    'Return order 7, with a photo of 16 bytes',
  ]);
  for (const team of [billing, shipping]) {
    expect(new Set(team.contexts()).size).toBe(1);
    expect(JSON.stringify(done)).not.toContain(team.contexts()[0]);
  }
});

test('two callers with one context id have a memory each, and lookups run side by side', async () => {
  const { billing, shipping, clientOf } = await startDesk('0.3');
  const [alice, bob] = await Promise.all(['alice', 'bob'].map(clientOf));
  const shared = { contextId: 'session-1' };

  // Billing is asked first, and cannot answer until shipping has been asked too.
  billing.child.kill('SIGSTOP');
  const lookup = say(alice, 'Where is order 7?', shared);
  await shipping.printed(/Look up order 7/);
  billing.child.kill('SIGCONT');
  expect(textsOf(await lookup).sort()).toEqual([
    'Order 7 cost 40 euros.',
    'Order 7 was delivered.',
    'That is all I know of order 7.',
  ]);

  expect(textsOf(await say(bob, 'Refund it', shared, PHOTO))).toEqual(['Which order is this about?']);
  await say(bob, 'Where is order 8?', shared);
  const paused = await say(alice, 'Refund it', shared, PHOTO);
  expect(questionOf(paused)[1]).toContain('Refund order 7');
  await expect(say(bob, 'yes', { taskId: paused.id })).rejects.toThrow(/not found/i);
  expect(textsOf(await say(alice, 'no', { taskId: paused.id }))).toEqual(['Nothing was refunded.']);

  expect(billing.requests()).toEqual(['Look up order 7', 'Look up order 8']);
  const [first, bobs, second] = shipping.contexts();
  expect([second === first, bobs === first]).toEqual([true, false]);
});

test('a cancel reaches shipping while it works, and while it waits after the desk was killed', async () => {
  const desk = await startDesk('1.0');
  const alice = await desk.clientOf('alice');
  const cancels = () => desk.shipping.requests().filter((request) => request === 'cancelled').length;

  const tracing = await say(alice, 'Trace order 7', { wait: false });
  await desk.shipping.printed(/Trace order 7/);
  expect(stateOf({ task: await alice.cancel(tracing.id) })).toBe('CANCELED');
  await expect.poll(cancels).toBe(1);

  const asked = await say(alice, 'Refund order 7');
  await desk.killAndRestart();
  expect(stateOf({ task: await alice.cancel(asked.id) })).toBe('CANCELED');
  await expect.poll(cancels).toBe(2);
});

test("the README's commands work, and an agent that is down does not end the desk's task", async () => {
  const { server, billing } = await startDesk('1.0', '');
  const out = scratchFolder();
  const send = (...args) => runCli(['send', server.url, '--context', 'me', ...args], { cwd: ROOT });
  expect((await send('Where is order 7?')).stdout).toContain('Order 7 was delivered.');
  const { task } = JSON.parse((await send('Refund it', '--file', 'docs/reference/status-page.png', '--json')).stdout);
  expect(await send('yes', '--task', task.id, '--save', out)).toMatchObject({ status: 0 });
  expect(readFileSync(join(out, 'credit-note.csv'), 'utf8')).toBe('order,euros\n7,-40\n');

  billing.child.kill('SIGKILL');
  await billing.exited;
  expect(await send('Where is order 9?')).toMatchObject({ status: 0, stdout: expect.stringContaining('delivered') });
});
