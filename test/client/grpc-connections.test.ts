import { once } from 'node:events';
import { constants, createServer } from 'node:http2';
import { gzipSync } from 'node:zlib';
import { SendMessageResponse, Task } from 'a2a-sdk-1';
import { A2AService } from 'a2a-sdk-1/server/grpc';
import { expect, onTestFinished, test } from 'vitest';
import { connectGrpc, stockAgent, tcpRelay } from '../support/grpc.ts';
import { ask } from '../support/hosting.ts';
import { task10 } from '../support/mock-agent.ts';

const answerOf = (task) => A2AService.sendMessage.responseSerialize(SendMessageResponse.fromJSON({ task }));

/** An HTTP/2 server for what no gRPC library would do. */
async function bareAgent(onStream) {
  let count = 0;
  const server = createServer()
    .on('session', (session) => onTestFinished(() => session.destroy()))
    .on('stream', (stream) =>
      onStream(
        stream.on('error', () => {}),
        ++count,
      ),
    );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { port: server.address().port, count: () => count };
}

function respond(stream, message, flag = 0, statedLength = message.length) {
  const prefix = Buffer.from([flag, 0, 0, 0, 0]);
  prefix.writeUInt32BE(statedLength, 1);
  stream.respond({ 'content-type': 'application/grpc', 'grpc-encoding': 'gzip' }, { waitForTrailers: true });
  stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': '0' })).end(Buffer.concat([prefix, message]));
}

test.each([3, 100])(
  'with more blocking sends and streams than the %i that an agent allows, all calls go on',
  async (limit) => {
    const agent = await stockAgent({ 'grpc.max_concurrent_streams': limit });
    const remote = await connectGrpc(agent.port, { timeoutMs: 5000 });
    const leaving = new AbortController();
    const { signal } = leaving;
    const held = Array.from({ length: limit + 5 }, () => [
      remote.sendMessage(ask('a'), { signal: AbortSignal.any([signal]) }),
      remote.subscribeToTask({ id: 't' }, { signal: AbortSignal.any([signal]) }).pipe(() => {}),
    ]);
    const ended = Promise.allSettled(held.flat());
    await expect
      .poll(() => [agent.sends.length, agent.subscribers.size], { timeout: 4000 })
      .toEqual([limit + 5, limit + 5]);
    expect((await remote.getTask({ id: 't' })).id).toBe('t');
    expect((await remote.cancelTask({ id: 't' })).status.state).toBe('TASK_STATE_CANCELED');
    leaving.abort();
    await ended;
    await expect.poll(() => agent.subscribers.size).toBe(0);
  },
);

test('when a connection is cut, a read is repeated and a send is not', async () => {
  let reads = 0;
  const agent = await stockAgent(
    {},
    { getTask: (_call, answer) => ++reads > 1 && answer(null, Task.fromJSON(task10())) },
  );
  const relay = await tcpRelay(agent.port);
  const remote = await connectGrpc(relay.port);
  const calls = Promise.allSettled([remote.getTask({ id: 't' }), remote.sendMessage(ask('a'))]);
  await expect.poll(() => [reads, agent.sends.length]).toEqual([1, 1]);
  relay.cut();
  expect(await calls).toMatchObject([
    { value: { id: 't' } },
    { reason: { code: 'UNAVAILABLE', message: expect.stringContaining('may have run') } },
  ]);
  expect([reads, agent.sends.length]).toEqual([2, 1]);
});

test('a send is repeated if the agent says that it did not run, but not for ever', async () => {
  const agent = await bareAgent((stream, count) =>
    count === 2 ? respond(stream, answerOf(task10())) : stream.close(constants.NGHTTP2_REFUSED_STREAM),
  );
  const remote = await connectGrpc(agent.port);
  expect((await remote.sendMessage(ask('a'))).task.id).toBe('t');
  await expect(remote.sendMessage(ask('a'))).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  expect(agent.count()).toBe(5);
});

const withData = (data) =>
  answerOf(task10('COMPLETED', { id: 'mine', artifacts: [{ artifactId: 'a', parts: [{ data }] }] }));
test.each([
  ['too large', [withData('x'.repeat(50_000))], '10'],
  ['too large once unzipped', [gzipSync(withData('x'.repeat(50_000))), 1], '10'],
  ['of too many values', [withData(Array(500).fill(1))], '400 values'],
  ['short of its stated length', [withData('x'), 0, 5000], 'middle of a message'],
])('an answer that is %s gives an error that names the task', async (_name, answer, cause) => {
  const agent = await bareAgent((stream) => respond(stream, ...answer));
  const remote = await connectGrpc(agent.port, { maxAnswerBytes: 10_000, maxValues: 100 });
  await expect(remote.sendMessage(ask('a'))).rejects.toMatchObject({
    code: 'INVALID_AGENT_RESPONSE',
    taskId: 'mine',
    message: expect.stringContaining(cause),
  });
});

test('an answer may repeat its request beyond the limit, and may be compressed', async () => {
  const text = 'x'.repeat(50_000);
  const agent = await bareAgent((stream) => respond(stream.resume(), gzipSync(withData(text)), 1));
  const { task } = await (await connectGrpc(agent.port, { maxAnswerBytes: 10_000 })).sendMessage(ask(text));
  expect(task.artifacts[0].parts[0].data).toBe(text);
});

test.each([
  [401, 'UNAUTHENTICATED'],
  [502, 'UNAVAILABLE'],
])("a proxy's own page with status %i is %s", async (status, code) => {
  const agent = await bareAgent((stream) => {
    stream.respond({ ':status': status, 'content-type': 'text/html' });
    stream.end('<html>No</html>');
  });
  await expect((await connectGrpc(agent.port)).getTask({ id: 't' })).rejects.toMatchObject({ code });
});
