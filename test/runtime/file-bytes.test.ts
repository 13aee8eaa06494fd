import { randomBytes } from 'node:crypto';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { artifact, connect, inputRequired, RemoteA2aAgent, reply, toA2a } from '../../src/index.ts';
import { bytesToBase64 } from '../../src/model/file-bytes.ts';
import { ask, host } from '../support/hosting.ts';
import { collect, quiet } from '../support/http.ts';
import { closing } from '../support/mock-agent.ts';

const whole = randomBytes(100_000);
/** A view into a larger buffer, as a small `Buffer` is. */
const bytes = new Uint8Array(whole.buffer, whole.byteOffset + 7, 70_001);
const base64 = Buffer.from(bytes).toString('base64');
const file = Object.freeze({ raw: bytes, mediaType: 'image/png' });
const encoded = { raw: base64, mediaType: 'image/png' };

test('bytes of any length, and of another realm, are encoded as Node encodes them', () => {
  for (const length of [0, 1, 2, 3, 12_287, 12_288, 12_289, 100_000])
    expect(bytesToBase64(whole.subarray(0, length))).toBe(whole.toString('base64', 0, length));
  const { parts } = reply({ raw: runInNewContext('Uint8Array.of(0, 255)') }).message;
  expect(parts).toEqual([{ raw: 'AP8=' }]);
});

test.each([
  ['artifact()', () => artifact(file)],
  ['reply()', () => reply([file])],
  ['inputRequired()', () => inputRequired(file)],
  ['an artifactUpdate', () => ({ artifactUpdate: { artifact: { parts: [file] } } })],
  ['a statusUpdate', () => ({ statusUpdate: { status: { state: 'TASK_STATE_FAILED', message: { parts: [file] } } } })],
  ['a message with a Buffer', () => ({ message: { parts: [{ ...file, raw: Buffer.from(bytes) }] } })],
])('an agent gives bytes in %s', async (_name, run) => {
  const { task, message } = await (await host(run)).remote.sendMessage(ask('hi'));
  expect((message ?? task.status.message ?? task.artifacts[0]).parts).toEqual([encoded]);
});

test.each([
  { version: '1.0', binding: 'JSONRPC' },
  { version: '0.3', binding: 'HTTP+JSON' },
  { version: '1.0', binding: 'GRPC' },
])('a caller gives bytes over $version $binding, and its interceptors see base64', async (wire) => {
  const got = [];
  const run = ({ message }) => void got.push(message.parts[0].raw);
  const hosted = closing(toA2a({ card: { name: 'A', description: 'B' }, run }, { log: quiet }));
  const { url } = await hosted.listen({ port: 0, grpcPort: 0 });
  const seen = [];
  const look = (call, next) => {
    seen.push(call.request.message.parts[0].raw);
    return next(call);
  };
  const options = { ...wire, interceptors: [look] };
  const [remote, connection] = [new RemoteA2aAgent(url, options), await connect(url, options)];
  await remote.send(file);
  await collect(remote.stream({ parts: [file] }));
  await connection.sendMessage(ask('', { parts: [file] }));
  await collect(connection.sendStreamingMessage(ask('', { parts: [{ raw: Buffer.from(bytes) }] })));
  expect([...got, ...seen].map((raw) => raw === base64)).toEqual(Array(8).fill(true));
});
