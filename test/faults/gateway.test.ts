import { once } from 'node:events';
import { connect as connectSocket } from 'node:net';
import { join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { connect } from '../../src/index.ts';
import { WIRES } from '../peers/index.js';
import { ROOT, startServer, startWithAdmin } from '../support/cli.ts';
import { ask } from '../support/hosting.ts';
import { collect, message03, open, rpc, rpcBody } from '../support/http.ts';
import { chunk10, mockAgent, status10, task10 } from '../support/mock-agent.ts';

const MB = 2 ** 20;
const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 100 });

async function flood(call, write, isOver) {
  const closed = once(call.response, 'close');
  while (!call.response.destroyed && !isOver())
    if (!write()) await Promise.race([once(call.response, 'drain'), closed]);
}

/** A gateway process before an agent that does what each message's text names, and answers `fine` properly. */
async function faulty(faults, ...flags) {
  const agent = await mockAgent({}, (call) => {
    if (call.method === 'GetTask') return call.error({ code: -32001, message: 'Task not found' });
    const { text } = call.params.message.parts[0];
    return text === 'fine' ? call.result({ task: task10() }) : faults[text](call);
  });
  const gateway = await startWithAdmin(['gateway', agent.url, '--grpc-port', '0', ...flags]);
  const send = async (text) => (await rpc(gateway.url, 'message/send', { message: message03(text) })).json;
  const stream = (text) => open(gateway.url, { body: rpcBody('message/stream', { message: message03(text) }) });
  const expectOthersServed = async () => expect((await send('fine')).result.id).toBe('t');
  async function expectAllFreed() {
    await eventually(() =>
      expect(agent.calls.filter(({ response }) => !response.writableEnded && !response.destroyed)).toHaveLength(0),
    );
    await eventually(async () => expect(await gateway.metrics()).not.toMatch(/^a2a_open_streams\S+ [^0]/m));
    await expectOthersServed();
    expect(gateway.output.stderr).not.toMatch(/unexpectedly|Warning/);
  }
  return { ...gateway, agent, send, stream, expectOthersServed, expectAllFreed };
}

test('an agent that hangs, or answers HTML, garbage or an endless event, fails that call alone on every wire', async () => {
  const faults = {
    hang: () => {},
    html: ({ response }) => response.writeHead(200, { 'content-type': 'text/html' }).end('<h1>private</h1>'),
    garbage: ({ response }) =>
      response.writeHead(200, { 'content-type': 'application/json' }).end(Buffer.of(255, 0, 7)),
    'garbage event': (call) => [call.begin(), call.response.write('data: {private\n\n')],
    'not HTTP': ({ request, response }) => [request.socket.write('private\r\n\r\n'), response.destroy()],
    endless(call) {
      call.begin();
      call.response.write('data: "');
      return flood(
        call,
        () => call.response.write('x'.repeat(65_536)),
        () => false,
      );
    },
  };
  const expected = { hang: /in time|within/, endless: /limit/, 'not HTTP': /agent/ };
  const { url, expectAllFreed } = await faulty(faults, '--timeout', '2', '--max-body-bytes', String(MB));
  const attempts = WIRES.flatMap((wire) =>
    Object.keys(faults).map(async (fault) => {
      const remote = await connect(url, wire);
      const { message } = await collect(remote.sendStreamingMessage(ask(fault))).catch((error) => error);
      expect(message, `${fault} on ${wire.version} ${wire.binding}`).toMatch(expected[fault] ?? /JSON|not A2A|valid/);
      expect(message).not.toContain('private');
    }),
  );
  await Promise.all(attempts);
  await expectAllFreed();
});

test('an agent that is killed in mid-stream leaves each caller its events so far, then an error', async () => {
  const agent = await startServer(['serve', join(ROOT, 'test/fixtures/counter.js'), '--store', 'memory']);
  const { url } = await startServer(['gateway', agent.url, '--grpc-port', '0']);
  const counts = WIRES.map(() => 0);
  const ends = WIRES.map(async (wire, index) => {
    for await (const { artifactUpdate } of (await connect(url, wire)).sendStreamingMessage(ask('count 9999 20')))
      if (artifactUpdate) expect(artifactUpdate.artifact.parts[0].text).toBe(`${counts[index]++} `);
  });
  const outcomes = Promise.allSettled(ends);
  await eventually(() => expect(Math.min(...counts)).toBeGreaterThan(2));
  agent.child.kill('SIGKILL');
  for (const { reason } of await outcomes) expect(reason.message).toMatch(/stream|connection/i);
});

test('a reader that stalls holds back a 160 MB stream, and then gets all of it', async () => {
  const event = chunk10('é'.repeat(MB / 32));
  let sent = 0;
  const gateway = await faulty({
    async big(call) {
      call.event({ task: task10('WORKING') });
      await flood(
        call,
        () => ++sent && call.event(event),
        () => sent === 2560,
      );
      call.stream([status10('COMPLETED')]);
    },
  });
  const stream = await gateway.stream('big');
  for (let before; before !== sent; await delay(500)) before = sent;
  expect(sent / 16).toBeLessThan(30);
  await gateway.expectOthersServed();

  let [bytes, tail] = [0, ''];
  for await (const chunk of stream) [bytes, tail] = [bytes + chunk.length, tail.slice(-200) + chunk.subarray(-200)];
  expect(bytes).toBeGreaterThan(160 * MB);
  expect(tail).toContain('"final":true');
  await gateway.expectAllFreed();
}, 60_000);

test('slow uploads get through, and abandoned ones never reach the agent', async () => {
  const gateway = await faulty({});
  const body = JSON.stringify(rpcBody('message/send', { message: message03('fine') }));
  const { host, port } = new URL(gateway.url);
  const sockets = Array.from({ length: 200 }, () => connectSocket(port, '127.0.0.1').on('error', () => {}));
  for (const socket of sockets)
    socket.write(
      `POST / HTTP/1.1\r\nhost: ${host}\r\nconnection: close\r\ncontent-type: application/json\r\ncontent-length: ${body.length}\r\n\r\n{`,
    );
  await gateway.expectOthersServed();
  const [slow, ...abandoned] = sockets;
  for (const socket of abandoned) socket.destroy();
  for (const char of body.slice(1)) await delay(2, slow.write(char));
  expect(await readText(slow)).toContain('"completed"');
  expect(gateway.agent.calls).toHaveLength(2);
  await gateway.expectAllFreed();
});

test('2,000 callers that vanish leave nothing open', async () => {
  const gateway = await faulty({ idle: (call) => call.event({ task: task10('WORKING') }) });
  // In batches, to stay under a common limit of 1,024 open files.
  for (let batch = 0; batch < 8; batch++) {
    const streams = await Promise.all(Array.from({ length: 250 }, () => gateway.stream('idle')));
    for (const [index, stream] of streams.entries())
      stream.on('error', () => {}).socket[index % 2 ? 'destroy' : 'resetAndDestroy']();
    await gateway.expectOthersServed();
  }
  await gateway.expectAllFreed();
}, 60_000);
