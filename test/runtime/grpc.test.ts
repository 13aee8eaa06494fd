import { isUtf8 } from 'node:buffer';
import { once } from 'node:events';
import { connect as connectHttp2 } from 'node:http2';
import { status } from '@grpc/grpc-js';
import { describe, expect, onTestFinished, test } from 'vitest';
import { A2aError, artifact, connect, memoryStore } from '../../src/index.ts';
import { methodOf } from '../../src/node/grpc/methods.ts';
import { requireVersion } from '../../src/wire/versions.ts';
import { outcomeOf, sendRequest, stockClient } from '../support/grpc.ts';
import { ask, host, streamedText } from '../support/hosting.ts';
import { collect, recordingLog } from '../support/http.ts';
import { chunk10, mockAgent, startGateway, status10, task10 } from '../support/mock-agent.ts';

const [HIGH, LOW] = '😀'.split('');

async function hostOnGrpc(run, options, listening) {
  const { hosted } = await host(run, options);
  return hosted.listen({ port: 0, grpcPort: 0, ...listening });
}

describe('half an emoji', () => {
  test.each([0, 50, 500])('after %i letters, in a text, a key or a value, is replaced and counted', (length) => {
    const { proto, response } = methodOf(requireVersion('1.0'), 'getTask');
    const taskWith = (text) => ({ artifacts: [{ parts: [{ text }] }], metadata: { [text]: [text] } });
    const letters = 'x'.repeat(length);
    const losses = [];
    const bytes = proto.encode(response, taskWith(`${letters}${HIGH}`), (loss) => losses.push(loss));
    expect(bytes).toEqual(proto.encode(response, taskWith(`${letters}\uFFFD`)));
    expect(losses).toEqual(Array(3).fill('lone-surrogate'));
    expect(isUtf8(proto.encode(response, { id: LOW }))).toBe(true);
  });

  test.each(['0.3', '1.0'])('joins its other half from the next chunk or part, over %s', async (version) => {
    const parts = [{ text: `a${HIGH}` }, { text: `${LOW}b${HIGH}` }];
    const task = task10('WORKING', { artifacts: [{ artifactId: 'a', parts }] });
    const chunks = [`${LOW}c${HIGH}`, LOW, HIGH, `${LOW}${'d'.repeat(2000)}${HIGH}`, LOW].map(chunk10);
    const agent = await mockAgent({}, (answer) =>
      answer.method === 'GetTask'
        ? answer.error({ code: -32001, message: 'No' })
        : answer.stream([{ task }, ...chunks, status10('COMPLETED')]),
    );
    const log = recordingLog();
    const { url } = await startGateway(agent.url, { grpcPort: 0, log });
    const events = await collect((await connect(url, { binding: 'GRPC', version })).sendStreamingMessage(ask('a')));
    expect(streamedText(events)).toBe(`a😀b😀c😀😀${'d'.repeat(2000)}😀`);
    expect(log.lines.map(({ loss }) => loss)).not.toContain('lone-surrogate');
  });
});

test.each([
  ['a long message in Chinese', '界'.repeat(5000), {}],
  ['that, with details', '界'.repeat(5000), { details: [{ '@type': 'example.com/Why', why: 'x'.repeat(1500) }] }],
  ['half an emoji', `No ${HIGH}`, { details: [{ '@type': 'example.com/Why', [HIGH]: LOW }] }],
  ['a long header', 'No', { headers: { 'www-authenticate': 'x'.repeat(9000), 'retry-after': '3' } }],
])('an error with %s fits 8 KiB of trailers, with its code and reason', async (_name, message, options) => {
  const refuse = () => Promise.reject(new A2aError('TASK_NOT_CANCELABLE', message, options));
  const { url, grpcPort } = await hostOnGrpc(() => 'a', { interceptors: [refuse] });
  const session = connectHttp2(`http://127.0.0.1:${grpcPort}`);
  onTestFinished(() => session.destroy());
  const request = { ':method': 'POST', ':path': '/lf.a2a.v1.A2AService/ListTasks', 'content-type': 'application/grpc' };
  const [trailers] = await once(session.request(request).end(Buffer.alloc(5)), 'response');
  const size = Object.entries(trailers).reduce((sum, [name, value]) => sum + name.length + `${value}`.length + 32, 0);
  expect(size).toBeLessThan(8192);
  expect(trailers['grpc-status']).toBe(String(status.FAILED_PRECONDITION));
  expect(trailers['retry-after']).toBe(options.headers?.['retry-after']);
  await expect((await connect(url, { binding: 'GRPC' })).getTask({ id: 't' })).rejects.toMatchObject({
    code: 'TASK_NOT_CANCELABLE',
    message: expect.stringContaining(message.slice(0, 100).toWellFormed()),
  });
});

describe('the limit on values', () => {
  const many = Array(500).fill({});

  test.each([[[{ data: many }]], [many.map(() => ({ text: '' }))]])('holds for a request %#', async (parts) => {
    const { grpcPort } = await hostOnGrpc(({ message }) => artifact(message.parts), { maxValues: 100 });
    expect(await outcomeOf(stockClient(grpcPort), 'sendMessage', sendRequest('', { parts }))).toMatchObject({
      code: status.RESOURCE_EXHAUSTED,
      details: expect.stringContaining('100 values'),
    });
  });

  test('holds for JSON that a gateway must build, in either direction', async () => {
    const task = task10('COMPLETED', { artifacts: [{ artifactId: 'a', parts: [{ data: many }] }] });
    const agent = await mockAgent({}, (answer) => answer.result({ task }));
    const before = await startGateway(agent.url, { grpcPort: 0, maxValues: 100 });
    expect(await outcomeOf(stockClient(before.grpcPort), 'sendMessage', sendRequest('a'))).toMatchObject({
      code: status.INTERNAL,
      details: expect.stringMatching(/400 values \(task t\)$/),
    });
    const front = await startGateway((await hostOnGrpc(() => 'a')).url, { binding: 'GRPC', maxValues: 100 });
    await expect((await connect(front.url)).sendMessage(ask('', { parts: [{ data: many }] }))).rejects.toMatchObject({
      code: 'TOO_LARGE',
      message: expect.stringContaining('100 values'),
    });
  });
});

describe('the health service', () => {
  const [SERVING, NOT_SERVING, SERVICE_UNKNOWN] = [1, 2, 3];
  const method = (name, responseStream) => ({
    path: `/grpc.health.v1.Health/${name}`,
    responseStream,
    requestSerialize: (service) => Buffer.from([10, service.length, ...Buffer.from(service)]),
    responseDeserialize: (bytes) => bytes[1],
  });
  const healthClient = (port) => stockClient(port, {}, { check: method('Check', false), watch: method('Watch', true) });
  function watch(client, service) {
    const heard = [];
    const stream = client.watch(service);
    stream.on('data', (state) => heard.push(state)).on('error', ({ code }) => heard.push(status[code]));
    return heard;
  }

  test('follows /readyz, with no credentials', async () => {
    const store = Object.assign(memoryStore(), { canWrite: async () => canWrite });
    let canWrite = true;
    const { url, grpcPort } = await hostOnGrpc(() => 'a', { store, authenticate: () => undefined });
    const client = healthClient(grpcPort);
    const heard = watch(client, '');
    expect(await outcomeOf(client, 'check', 'lf.a2a.v1.A2AService')).toBe(SERVING);
    expect((await outcomeOf(client, 'check', 'other')).code).toBe(status.NOT_FOUND);
    await expect.poll(() => heard).toEqual([SERVING]);
    canWrite = false;
    expect([(await fetch(`${url}/readyz`)).status, await outcomeOf(client, 'check', '')]).toEqual([503, NOT_SERVING]);
    await expect.poll(() => heard, { timeout: 4000 }).toEqual([SERVING, NOT_SERVING]);
  });

  test.each([0, 500])('tells of a shutdown with %i ms of notice, and does not hold it up', async (drainNoticeMs) => {
    const server = await hostOnGrpc(() => 'a', {}, { drainMs: 600_000, drainNoticeMs });
    const client = healthClient(server.grpcPort);
    const heard = [watch(client, ''), watch(client, 'other')];
    await expect.poll(() => heard).toEqual([[SERVING], [SERVICE_UNKNOWN]]);
    const closed = server.close();
    if (drainNoticeMs) expect(await outcomeOf(client, 'check', '')).toBe(NOT_SERVING);
    await closed;
    await expect
      .poll(() => heard)
      .toEqual([
        [SERVING, NOT_SERVING, 'UNAVAILABLE'],
        [SERVICE_UNKNOWN, 'UNAVAILABLE'],
      ]);
  });
});
