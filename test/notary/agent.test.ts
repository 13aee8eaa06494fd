import { createHash, createPublicKey } from 'node:crypto';
import { readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { problemsOfBundle, problemsOfConsistency } from '../../examples/notary/verify.ts';
import { stockClient, WIRES } from '../peers/index.js';
import { CLI, ROOT, scratchFolder, startProcess, startServer } from '../support/cli.ts';
import { http, message10, rpcBody, V1 } from '../support/http.ts';
import { say } from '../support/scenarios.ts';

const start = async (cwd = scratchFolder(), env = {}) => ({
  cwd,
  ...(await startServer(['serve', join(ROOT, 'examples/notary/agent.ts'), '--grpc-port', '0'], { cwd, env })),
});

/** Gives the answer, or the text of a rejection. `data` may be JSON text, for numbers that JavaScript cannot write. */
async function ask(url, data, { key, files = [] } = {}) {
  const body = JSON.stringify(
    rpcBody('SendMessage', { message: message10('', { parts: [{ data: 'DATA' }, ...files] }) }),
  );
  const { json } = await http(url, {
    body: body.replace('"DATA"', () => (typeof data === 'string' ? data : JSON.stringify(data))),
    headers: { ...V1, ...(key && { 'x-api-key': key }) },
  });
  if (json.error) return json.error.message;
  const { status, artifacts } = json.result.task;
  return status.state === 'TASK_STATE_REJECTED' ? status.message.parts[0].text : artifacts[0].parts[0].data;
}
const keyOf = async (url) => createPublicKey((await ask(url, { action: 'key' })).publicKey);

test('stock clients of both versions, on every binding, work on one record and get one hash', async () => {
  const { url } = await start();
  const record = { z: [1, 2.5, 1e21, true], a: { '€': 'é', kind: 'text' } };
  const canonical = '{"a":{"kind":"text","€":"é"},"z":[1,2.5,1e+21,true]}';
  const key = await keyOf(url);
  let recordId;
  for (const [count, wire] of WIRES.entries()) {
    const client = await stockClient(url, wire);
    const send = async (data) => (await client.send(say('', { parts: [{ data }] }))).task.artifacts[0].parts[0].data;
    const answer = await send({ action: 'notarize', record });
    expect(answer.contentHash).toBe(createHash('sha256').update(canonical).digest('hex'));
    recordId ??= answer.recordId;
    await send({ action: 'evidence', recordId, evidence: wire });
    const bundle = await send({ action: 'read', recordId });
    expect(bundle).toMatchObject({ record, evidence: WIRES.slice(0, count + 1).map((data) => ({ data })) });
    expect(problemsOfBundle(bundle, key)).toEqual([]);
  }
});

test('refuses what it could not keep, and says what it accepts', async () => {
  const { url } = await start();
  const notarize = (text) => ask(url, `{"action":"notarize","record":${text}}`);
  for (const number of [
    '9007199254740993',
    '0.12345678901234567890',
    '[{"a":1.00000000000000001}]',
    '1e-400',
    '1.2345678901234567e30',
  ])
    expect(await notarize(number), number).toContain('more digits than can be kept');
  for (const same of [
    ['1e21', '1000000000000000000000'],
    ['0.30000000000000004', '3.00000000000000040e-1'],
    ['5', '5.0'],
  ]) {
    const [one, other] = await Promise.all(same.map(notarize));
    expect(other).toMatchObject({ contentHash: one.contentHash.toString() });
  }
  expect(await notarize('"\\ud800"')).toContain('surrogate');
  expect(await notarize(`${'['.repeat(30)}${']'.repeat(30)}`)).toContain('nested');
  for (const data of [
    { action: 'erase' },
    { action: 'notarize' },
    { action: 'key', more: 1 },
    [1],
    { action: 'evidence', recordId: 'x' },
  ])
    expect(await ask(url, data)).toMatch(/accepts one data part.*notarize.*evidence.*read.*key.*consistency/s);
  expect(
    await ask(url, { action: 'evidence', recordId: 'x' }, { files: [{ url: 'https://example.com/a' }] }),
  ).toContain('URL');
  expect(await ask(url, { action: 'notarize', record: 1, parties: ['bob'] })).toContain('no authentication');
  expect(await ask(url, { action: 'consistency', from: 99 })).toContain('size of 6');
});

test("with authentication on, only a record's parties read it or add to it, even after it is turned off", async () => {
  const { url, cwd } = await start(undefined, { A2A_INTEROP_API_KEYS: 'alice:key-a,bob:key-b,eve:key-e' });
  const { recordId } = await ask(url, { action: 'notarize', record: 'deal', parties: ['bob'] }, { key: 'key-a' });
  const absent = await ask(url, { action: 'read', recordId: 'absent' }, { key: 'key-e' });
  const open = await start(cwd);
  for (const request of [
    { action: 'read', recordId },
    { action: 'evidence', recordId, evidence: 'done' },
  ]) {
    expect(await ask(url, request, { key: 'key-e' })).toBe(absent);
    expect(await ask(open.url, request)).toBe(absent);
    expect(await ask(url, request, { key: 'key-b' })).toMatchObject({ recordId });
  }
  const { proofs } = await ask(url, { action: 'read', recordId }, { key: 'key-a' });
  expect(proofs.map(({ entry }) => entry.author)).toEqual(['alice', 'bob']);
  for (const file of ['key.pem', 'ledger.db']) expect(statSync(join(cwd, '.notary', file)).mode & 0o077).toBe(0);
});

test('two processes that write at once and are killed leave every receipt in a ledger that verifies', async () => {
  const cwd = scratchFolder();
  const servers = await Promise.all([start(cwd), start(cwd)]);
  const [key, sameKey] = await Promise.all(servers.map(({ url }) => keyOf(url)));
  expect(key.equals(sameKey)).toBe(true);
  const { recordId } = await ask(servers[0].url, { action: 'notarize', record: 'shared' });
  const receipts = [];
  const writers = [...servers, ...servers, ...servers].map(async ({ url }) => {
    for (;;) receipts.push((await ask(url, { action: 'evidence', recordId, evidence: crypto.randomUUID() })).receipt);
  });
  const stopped = Promise.allSettled(writers);
  await vi.waitFor(() => expect(receipts.length).toBeGreaterThan(100), 20_000);
  for (const { child } of servers) child.kill('SIGKILL');
  for (const { reason } of await stopped) expect(reason.code).toMatch(/^ECONN|EPIPE/);

  const { url } = await start(cwd);
  const bundle = await ask(url, { action: 'read', recordId });
  expect(problemsOfBundle(bundle, key)).toEqual([]);
  for (const { entry, checkpoint } of receipts) {
    expect(bundle.proofs[entry.sequence].entry).toEqual(entry);
    expect(
      problemsOfConsistency(await ask(url, { action: 'consistency', from: checkpoint.size }), checkpoint, key),
    ).toEqual([]);
  }
}, 60_000);

test("the README's commands work, and the verifier names a change", async () => {
  const { url, cwd } = await start();
  symlinkSync(join(ROOT, 'package.json'), join(cwd, 'package.json'));
  const shell = (script) =>
    startProcess('bash', ['-ec', script.replace('npm run', `npm --prefix ${ROOT} run -s`)], { cwd }).exited;
  const [, commands] = /```sh\n(ask.*?)```/s.exec(readFileSync(join(ROOT, 'examples/notary/README.md'), 'utf8'));
  const walk = await shell(commands.replace('npx a2a-interop', `node ${CLI}`).replace('http://localhost:8080', url));
  expect(walk).toMatchObject({ status: 0, stdout: expect.stringMatching(/Verified: record .* evidence \(1\)/) });

  const saved = readFileSync(join(cwd, 'bundle.json'), 'utf8');
  expect(JSON.parse(saved).evidence[0].files[0].base64).toBe(readFileSync(join(ROOT, 'package.json'), 'base64'));
  writeFileSync(join(cwd, 'later.json'), JSON.stringify(await ask(url, { action: 'consistency', from: 2 })));
  const verify = (text) => {
    writeFileSync(join(cwd, 'bundle.json'), text);
    return shell('npm run notary:verify -- bundle.json key.json later.json');
  };
  expect((await verify(`\ufeff${saved.replaceAll('\n', '\r\n')}`)).status).toBe(0);
  for (const [order, problem] of [
    ['18', 'the record was changed'],
    ['17.000000000000000001', 'more digits'],
    ['1, "order": 17', 'added twice'],
  ])
    expect(await verify(saved.replace(/"order": ?17/, `"order": ${order}`))).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(problem),
    });
}, 60_000);
