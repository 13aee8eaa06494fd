import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { credentials, Metadata, makeGenericClientConstructor, status } from '@grpc/grpc-js';
import { A2AService as service03 } from 'a2a-sdk-0.3/server/grpc';
import { SendMessageRequest } from 'a2a-sdk-1';
import { A2AService as service10 } from 'a2a-sdk-1/server/grpc';
import { describe, expect, test, vi } from 'vitest';
import { artifact, connect } from '../../src/index.ts';
import { listen, listenGrpc } from '../peers/listen.js';
import { ROOT, startServer } from '../support/cli.ts';
import { ask, host } from '../support/hosting.ts';
import { collect, http, message03, message10, recordingLog, rpc } from '../support/http.ts';
import { cardFor, chunk10, closing, mockAgent, startGateway, status10, task10 } from '../support/mock-agent.ts';
import { certificate } from '../support/tls.ts';

async function frontedOnGrpc(answer, agentOptions, gatewayOptions) {
  const agent = await mockAgent({ ...agentOptions }, answer);
  const server = await startGateway(agent.url, { grpcPort: 0, ...gatewayOptions });
  const stub = (service, options) =>
    closing(
      new (makeGenericClientConstructor(service, 'A2A'))(
        `127.0.0.1:${server.grpcPort}`,
        credentials.createInsecure(),
        options,
      ),
    );
  return { ...server, calls: agent.calls, stub, over: (version) => connect(server.url, { binding: 'GRPC', version }) };
}
const call = (stub, method, request, metadata = {}, options = {}) =>
  new Promise((resolve) =>
    stub[method](request, Metadata.fromHttp2Headers(metadata), options, (error, value) => resolve(error ?? value)),
  );
const hello = () => SendMessageRequest.fromJSON({ message: message10() });

test('the service fixes the dialect, and metadata naming an unknown version is refused', async () => {
  const { stub, calls } = await frontedOnGrpc((answer) => answer.result(task10()));
  const get = (version) => call(stub(service10), 'getTask', { id: 't', tenant: '' }, { 'a2a-version': version });
  expect((await get('0.3')).id).toBe('t');
  expect(await get('2.0')).toMatchObject({
    code: status.FAILED_PRECONDITION,
    details: expect.stringContaining('1.0, 0.3'),
  });
  expect(calls).toHaveLength(1);
});

test('metadata goes up, and activated extensions come back', async () => {
  const { over, calls } = await frontedOnGrpc((answer) => answer.result(task10()), {
    headers: { 'a2a-extensions': 'urn:a' },
  });
  const onReply = vi.fn();
  await (await over('1.0')).getTask(
    { id: 't' },
    { headers: { Authorization: 'Bearer t', traceparent: '00', other: 'x' }, extensions: ['urn:a', 'urn:b'], onReply },
  );
  expect(calls[0].headers).toMatchObject({
    authorization: 'Bearer t',
    traceparent: '00',
    'a2a-extensions': 'urn:a, urn:b',
  });
  expect(calls[0].headers).not.toHaveProperty('other');
  expect(onReply).toHaveBeenCalledWith(expect.objectContaining({ extensions: ['urn:a'], version: '1.0' }));
});

describe.each(['0.3', '1.0'])('over %s', (version) => {
  test("an error keeps its code, the agent's own too, and all its details", async () => {
    const details = [
      { '@type': 'example.com/Quota', left: 0 },
      { '@type': 'type.googleapis.com/google.rpc.BadRequest', fieldViolations: [{ field: 'f', description: 'd' }] },
    ];
    const { over } = await frontedOnGrpc((answer) =>
      answer.error({ code: Number(answer.params.id) || -32001, message: 'No 世界', data: details }),
    );
    const remote = await over(version);
    for (const rpcCode of [-32005, -32050])
      await expect(remote.getTask({ id: String(rpcCode) })).rejects.toMatchObject({
        rpcCode,
        message: 'No 世界',
        details: expect.arrayContaining(details),
      });
  });

  test('401 keeps its challenge', async () => {
    const { over } = await frontedOnGrpc((answer) => answer.json({}, 401, { 'www-authenticate': 'Bearer realm="x"' }));
    await expect((await over(version)).sendMessage(ask('a'))).rejects.toMatchObject({
      code: 'UNAUTHENTICATED',
      headers: { 'www-authenticate': 'Bearer realm="x"' },
    });
  });

  test('a stream that is cut is an error, also to a reader that is slow', async () => {
    const { over } = await frontedOnGrpc((answer) =>
      answer.method === 'GetTask'
        ? answer.error({ code: -32001, message: 'No' })
        : answer.stream([{ task: task10('WORKING') }, ...Array(300).fill(chunk10('a'))]),
    );
    let count = 0;
    await expect(
      (await over(version)).sendStreamingMessage(ask('a')).pipe(() => (++count % 50 ? undefined : delay(20))),
    ).rejects.toMatchObject({ code: 'STREAM_CUT' });
    expect(count).toBeGreaterThan(1);
  });
});

test("a deadline or a cancel frees the agent's connection", async () => {
  const { stub, calls } = await frontedOnGrpc(
    (answer) => answer.method === 'SendStreamingMessage' && answer.event({ task: task10('WORKING') }),
  );
  expect((await call(stub(service10), 'sendMessage', hello(), {}, { deadline: Date.now() + 500 })).code).toBe(
    status.DEADLINE_EXCEEDED,
  );
  const stream = stub(service10)
    .sendStreamingMessage(hello())
    .on('error', () => {});
  await once(stream, 'data');
  stream.cancel();
  await vi.waitFor(() => expect(calls.map(({ response }) => response.closed)).toEqual([true, true]));
});

test('a call that is given up leaves the others on its connection alone, and those after it', async () => {
  const held = [];
  const { stub } = await frontedOnGrpc((answer) => void held.push(answer));
  const client = stub(service10);
  const begin = async (options) => {
    const { length } = held;
    const ended = call(client, 'sendMessage', hello(), {}, options);
    await vi.waitFor(() => expect(held).toHaveLength(length + 1));
    const answer = held[length];
    const finish = async () => {
      answer.result({ task: task10() });
      expect((await ended).payload.value.id).toBe('t');
    };
    return { ended, answer, finish };
  };
  await (await begin({ deadline: Date.now() + 900 })).finish();
  const beside = await begin();
  const late = await begin({ deadline: Date.now() + 1000 });
  expect((await late.ended).code).toBe(status.DEADLINE_EXCEEDED);
  await vi.waitFor(() => expect(late.answer.response.closed).toBe(true));
  await (await begin()).finish();
  await beside.finish();
});

test('a caller that does not read holds the agent back', async () => {
  let sent = 0;
  const { stub } = await frontedOnGrpc(async (answer) => {
    answer.event({ task: task10('WORKING') });
    for (; sent < 2000; sent++) if (!answer.event(chunk10('x '.repeat(25_000)))) await once(answer.response, 'drain');
    answer.stream([status10('COMPLETED')]);
  });
  const stream = stub(service10).sendStreamingMessage(hello());
  await once(stream, 'readable');
  for (let before = -1; before !== sent; await delay(300)) before = sent;
  expect(sent).toBeLessThan(1000);
  expect(await collect(stream)).toHaveLength(2002);
});

test('a compressed request is read, and an unknown method is unimplemented', async () => {
  const { stub } = await frontedOnGrpc((answer) => answer.result({ task: task10() }));
  expect(
    (await call(stub(service10, { 'grpc.default_compression_algorithm': 2 }), 'sendMessage', hello())).payload.value.id,
  ).toBe('t');
  expect(
    (await call(stub({ other: { ...service10.sendMessage, path: '/other.Service/Method' } }), 'other', hello())).code,
  ).toBe(status.UNIMPLEMENTED);
});

test('bad input is refused with the cause', async () => {
  const { stub } = await frontedOnGrpc(() => {}, {}, { maxBodyBytes: 10_000 });
  const raw = stub({ send: { ...service10.sendMessage, requestSerialize: (bytes) => bytes } });
  const send = (message) =>
    call(stub(service10), 'sendMessage', SendMessageRequest.fromJSON({ message: message10('a', message) }));
  expect(await call(raw, 'send', Buffer.from([0x12, 0xff]))).toMatchObject({
    code: status.INVALID_ARGUMENT,
    details: expect.stringContaining('not valid protobuf'),
  });
  expect(await send({ parts: [{}] })).toMatchObject({
    code: status.INVALID_ARGUMENT,
    details: expect.stringContaining('message.parts[0]'),
  });
  expect((await send({ metadata: JSON.parse(`${'{"a":'.repeat(200)}1${'}'.repeat(200)}`) })).details).toContain(
    'Nesting',
  );
  expect((await send({ parts: [{ text: 'x'.repeat(20_000) }] })).code).toBe(status.RESOURCE_EXHAUSTED);
});

test('an integer that a double cannot hold is counted as lost', async () => {
  const log = recordingLog();
  const { over } = await frontedOnGrpc(
    (answer) => answer.json('{"result":{"id":"t","status":{},"metadata":{"n":9007199254740993}}}'),
    {},
    { log },
  );
  expect((await (await over('1.0')).getTask({ id: 't' })).metadata).toEqual({ n: 9007199254740992 });
  expect(log.lines.map(({ loss }) => loss)).toContain('big-integer');
});

test.each([
  ['TaskNotFoundError: Task not found', 'QUJD'],
  ['failed to get task: task not found', 'QUJD'],
  ['Task not found: 7', 'ABC'],
])('a 0.3 agent that says "%s" is sent the file ABC as %s', async (details, expected) => {
  const card = closing(
    await listen((_request, response) => response.end(JSON.stringify(cardFor('0.3', grpc.address, 'GRPC')))),
  );
  const grpc = await listenGrpc(card);
  let received;
  grpc.server.addService(service03, {
    getTask: (_call, respond) => respond({ code: status.NOT_FOUND, details }),
    sendMessage({ request: { request } }, respond) {
      received = String(request.content[0].part.value.file.value);
      respond(null, { payload: { $case: 'msg', value: request } });
    },
  });
  const { message } = await (await connect(card.url)).sendMessage(ask('', { parts: [{ raw: 'QUJD' }] }));
  expect([received, message.parts]).toEqual([expected, [{ raw: 'QUJD' }]]);
});

test("a gRPC address is held to the host given, and is rebased if it is the agent's own", async () => {
  const at = async (url) =>
    connect((await mockAgent({ version: '1.0', card: cardFor('1.0', url, 'GRPC') }, () => {})).url);
  expect((await at('0.0.0.0:50051')).wire.url).toBe('http://127.0.0.1:50051');
  await expect(at('elsewhere.example:50051')).rejects.toThrow('--allow-origin');
});

test('TLS works on both sides, for HTTPS and gRPC, and an unknown certificate is refused', async () => {
  const { cert, key } = certificate();
  const agent = await startServer([
    'serve',
    join(ROOT, 'test/fixtures/scripted.js'),
    '--store',
    'memory',
    '--grpc-port',
    '0',
    '--tls-cert',
    cert,
    '--tls-key',
    key,
  ]);
  const url = agent.url.replace('127.0.0.1', 'localhost');
  await expect(connect(url)).rejects.toMatchObject({
    code: 'UNAVAILABLE',
    message: expect.stringContaining('SELF_SIGNED'),
  });
  for (const binding of ['GRPC', 'JSONRPC']) {
    const front = await startServer(['gateway', url, '--agent-binding', binding], {
      env: { NODE_EXTRA_CA_CERTS: cert },
    });
    expect((await rpc(front.url, 'message/send', { message: message03() })).json.result.status.state).toBe('completed');
    expect((await http(`${front.url}/readyz`)).status).toBe(200);
  }
});

test('thousands of streams that end well do not make the server drop the connection', async () => {
  const { hosted } = await host(() => 'a');
  const remote = await connect((await hosted.listen({ port: 0, grpcPort: 0 })).url, { binding: 'GRPC' });
  const caller = async () => {
    for (let call = 0; call < 400; call++)
      expect(await collect(remote.sendStreamingMessage(ask('hi')))).not.toEqual([]);
  };
  await Promise.all(Array.from({ length: 8 }, caller));
});

test('a gRPC stream that never begins times out, and a Date goes as JSON has it', async () => {
  const { hosted } = await host(({ message }) => artifact(message.parts), {
    authenticate: ({ headers }) => (headers.hang ? new Promise(() => {}) : 'anyone'),
  });
  const { url } = await hosted.listen({ port: 0, grpcPort: 0, drainMs: 0 });
  const hanging = await connect(url, { binding: 'GRPC', timeoutMs: 300 });
  await expect(collect(hanging.sendStreamingMessage(ask('hi'), { headers: { hang: '1' } }))).rejects.toMatchObject({
    code: 'TIMEOUT',
  });
  const { task } = await (await connect(url, { binding: 'GRPC' })).sendMessage(
    ask('', { parts: [{ data: { at: new Date(0) } }] }),
  );
  expect(task.artifacts[0].parts[0].data).toEqual({ at: '1970-01-01T00:00:00.000Z' });
});
