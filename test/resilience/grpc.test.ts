import { once } from 'node:events';
import { connect as connectHttp2 } from 'node:http2';
import { status } from '@grpc/grpc-js';
import { StreamResponse } from 'a2a-sdk-1';
import { A2AService } from 'a2a-sdk-1/server/grpc';
import { describe, expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/index.ts';
import { connectGrpc, outcomeOf, sendRequest, stockAgent, stockClient, tcpRelay } from '../support/grpc.ts';
import { ask, NO_WAIT } from '../support/hosting.ts';
import { collect } from '../support/http.ts';
import { status10 } from '../support/mock-agent.ts';
import { MIB, startCapped, UNRULY } from './servers.ts';

const times = (count, make) => Promise.all(Array.from({ length: count }, make));
const AS_BYTES = {
  send: {
    ...A2AService.sendMessage,
    requestSerialize: (bytes) => bytes,
    responseDeserialize: () => ({ code: status.OK }),
  },
};
const bytesOf = (text) => A2AService.sendMessage.requestSerialize(sendRequest(text, {}, { historyLength: 0 }));

async function startOnGrpc(args, heap) {
  const server = await startCapped([...args, '--grpc-port', '0'], heap);
  const { wire } = await connect(server.url, { binding: 'GRPC' });
  return { ...server, port: Number(new URL(wire.url).port) };
}

const SERVERS = {
  serve: () => startOnGrpc(['serve', UNRULY, '--store', 'memory']),
  async gateway() {
    const agent = await startOnGrpc(
      ['serve', UNRULY, '--store', 'memory', '--max-in-flight-bytes', String(2 ** 32)],
      4096,
    );
    return startOnGrpc(['gateway', agent.url, '--agent-binding', 'GRPC']);
  },
};

/** Sends a call by hand, which may be only the start of one. Its answer is never read. */
async function callByHand(port, method, message, statedLength = message.length) {
  const session = connectHttp2(`http://127.0.0.1:${port}`, { maxSessionMemory: 1000 }).on('error', () => {});
  onTestFinished(() => session.destroy());
  const path = `/lf.a2a.v1.A2AService/${method}`;
  const stream = session.request({ ':method': 'POST', ':path': path, 'content-type': 'application/grpc' });
  const code = once(
    stream.on('error', () => {}),
    'response',
  ).then(([headers]) => Number(headers['grpc-status'] ?? status.OK));
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(statedLength, 1);
  stream.write(prefix);
  await Promise.race([
    code,
    new Promise((resolve) => stream[statedLength === message.length ? 'end' : 'write'](message, resolve)),
  ]);
  return { code };
}

describe('connections', () => {
  test("when 1,500 subscribers leave a stock agent, another caller's stream goes on", async () => {
    const agent = await stockAgent();
    const remote = await connectGrpc(agent.port);
    const staying = collect(remote.subscribeToTask({ id: 't' }));
    await expect.poll(() => agent.subscribers.size).toBe(1);
    const controllers = Array.from({ length: 1500 }, () => new AbortController());
    const left = Promise.allSettled(
      controllers.map(({ signal }) => collect(remote.subscribeToTask({ id: 't' }, { signal }))),
    );
    await expect.poll(() => agent.subscribers.size).toBe(1501);
    for (const controller of controllers) controller.abort();
    await left;
    await expect.poll(() => agent.subscribers.size).toBeLessThan(2);
    expect(agent.subscribers.size).toBe(1);
    for (const call of agent.subscribers) call.write(StreamResponse.fromJSON(status10('COMPLETED')), () => call.end());
    expect((await staying).at(-1)).toMatchObject(status10('COMPLETED'));
  });

  test("when 1,500 of a stock client's subscribers leave serve, its other stream goes on", async () => {
    const server = await SERVERS.serve();
    const client = stockClient(server.port);
    const { id } = (await server.send('wait', NO_WAIT)).json.result.task;
    const [staying, ...leaving] = await times(1501, async () => {
      const stream = client.subscribeToTask({ id, tenant: '' }).on('error', () => {});
      await once(stream, 'readable');
      return stream;
    });
    for (const stream of leaving) stream.cancel();
    const events = collect(staying);
    await expect.poll(async () => (await outcomeOf(client, 'getTask', { id, tenant: '' })).id).toBe(id);
    await server.call('CancelTask', { id });
    expect(StreamResponse.toJSON((await events).at(-1)).statusUpdate.status.state).toBe('TASK_STATE_CANCELED');
  });

  test('a read on a connection that has gone silent moves to another, and a send does not', async () => {
    const agent = await stockAgent();
    const relay = await tcpRelay(agent.port);
    const remote = await connectGrpc(relay.port, { timeoutMs: 9000 });
    await remote.getTask({ id: 't' });
    relay.freeze();
    expect(await Promise.allSettled([remote.getTask({ id: 't' }), remote.sendMessage(ask('a'))])).toMatchObject([
      { value: { id: 't' } },
      { reason: { code: 'TIMEOUT' } },
    ]);
    expect([relay.count(), agent.sends.length]).toEqual([2, 0]);
  });
});

describe.each(Object.keys(SERVERS))('the memory of %s', (name) => {
  test.each([
    ['plain', {}],
    ['compressed', { 'grpc.default_compression_algorithm': 2 }],
  ])('takes some of 16 %s texts of 31 MiB, and tells the rest to try again', async (_kind, options) => {
    const server = await SERVERS[name]();
    const bytes = bytesOf(`ж${'x'.repeat(31 * MIB)}`);
    const client = stockClient(server.port, { 'grpc.enable_retries': 0, ...options }, AS_BYTES);
    const flood = times(16, () => outcomeOf(client, 'send', bytes));
    await server.expectServing();
    const outcomes = await flood;
    expect(new Set(outcomes.map(({ code }) => code))).toEqual(new Set([status.OK, status.UNAVAILABLE]));
    expect(outcomes.find(({ code }) => code).metadata.get('grpc-retry-pushback-ms')).toEqual(['1000']);
    expect((await outcomeOf(client, 'send', bytes)).code).toBe(status.OK);
  });
});

test('stalled uploads and unread answers are refused past the budget, and then dropped for the sake of others', async () => {
  async function stalledUploads() {
    const { port } = await SERVERS.serve();
    const start = Buffer.alloc(30 * MIB);
    const uploads = [];
    while (uploads.length < 5) uploads.push(await callByHand(port, 'SendMessage', start, 31 * MIB));
    expect(await uploads.at(-1).code).toBe(status.UNAVAILABLE);
    expect(await uploads[0].code).toBe(status.DEADLINE_EXCEEDED);
    expect((await outcomeOf(stockClient(port, {}, AS_BYTES), 'send', bytesOf('x'.repeat(20 * MIB)))).code).toBe(
      status.OK,
    );
  }
  async function unreadAnswers(method) {
    const { port, send } = await SERVERS.serve();
    const { id } = (await send(`wait 0 ${'x'.repeat(20 * MIB)}`, { ...NO_WAIT, historyLength: 0 })).json.result.task;
    const get = async () =>
      (await callByHand(port, method, A2AService.getTask.requestSerialize({ id, tenant: '' }))).code;
    const codes = [];
    while (codes.length < 6) codes.push(await get());
    expect([codes[0], codes.at(-1)]).toEqual([status.OK, status.UNAVAILABLE]);
    await expect.poll(get, { interval: 2000 }).toBe(status.OK);
  }
  await Promise.all([stalledUploads(), unreadAnswers('GetTask'), unreadAnswers('SubscribeToTask')]);
});

/** Protobuf's field `number`, holding `bytes`. */
function field(number, bytes) {
  const length = [];
  for (let left = bytes.length; left > 0; left >>>= 7) length.push((left & 127) | (left > 127 ? 128 : 0));
  return Buffer.concat([Buffer.from([(number << 3) | 2, ...length]), bytes]);
}

test('serve refuses a message of seven million values, and builds few of a million at once', async () => {
  const server = await SERVERS.serve();
  const client = stockClient(server.port, {}, AS_BYTES);
  const withEmptyObjects = (count) => {
    const part = field(4, field(6, Buffer.alloc(4 * count, Buffer.from([10, 2, 42, 0]))));
    return field(2, Buffer.concat([field(1, Buffer.from(crypto.randomUUID())), Buffer.from([32, 1]), field(5, part)]));
  };
  expect(await outcomeOf(client, 'send', withEmptyObjects(7_000_000))).toMatchObject({
    code: status.RESOURCE_EXHAUSTED,
    details: expect.stringContaining('2000000 values'),
  });
  const outcomes = await times(5, () => outcomeOf(client, 'send', withEmptyObjects(1_000_000)));
  expect(new Set(outcomes.map(({ code }) => code))).toEqual(new Set([status.OK, status.UNAVAILABLE]));
  await server.expectServing();
});

test("a gateway holds few of an agent's large answers at once, and names the task of each that it gives up", async () => {
  const remote = await connect((await SERVERS.gateway()).url);
  const outcomes = await times(10, () =>
    remote.sendMessage(ask('make 30')).then(
      () => 'whole',
      (error) => error.message,
    ),
  );
  const refusals = outcomes.filter((outcome) => outcome !== 'whole');
  expect(refusals.length).toBeGreaterThan(0);
  expect(refusals.length).toBeLessThan(10);
  for (const refusal of refusals) expect(refusal).toMatch(/took the message.*\(task [\da-f-]{36}\)$/);
});
