import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { connect, RemoteA2aAgent } from '../../src/index.ts';
import { startWithAdmin } from '../support/cli.ts';
import { answerOf, ask } from '../support/hosting.ts';
import { collect, message03, rpc } from '../support/http.ts';
import { mockAgent, status03, task03, task10 } from '../support/mock-agent.ts';
import { quirkyAgent } from '../support/quirky-agent.ts';
import { readStrictly } from '../support/readings.ts';

const V0_3 = { version: '0.3' };
const artifacts = [{ artifactId: 'a', parts: [{ kind: 'text', text: 'a b' }] }];
const said = (text, rest) => message03(text, { role: 'agent', messageId: 'm', ...rest });

async function sendTo(options, answer, connectOptions) {
  // With no streaming in its card, a 0.3 agent too gets a plain send.
  const card = (url) => ({ capabilities: {}, ...options.card?.(url) });
  return new RemoteA2aAgent((await mockAgent({ ...options, card }, answer)).url, connectOptions).send('hi');
}

async function streamFrom(events, connectOptions) {
  const { url } = await mockAgent(V0_3, (call) => call.stream(events));
  return collect(new RemoteA2aAgent(url, connectOptions).stream('hi'));
}

describe('spelling', () => {
  test.each([
    ['cancelled', 'CANCELED'],
    ['input_required', 'INPUT_REQUIRED'],
    ['Input Required', 'INPUT_REQUIRED'],
    ['COMPLETED', 'COMPLETED'],
    ['authRequired', 'AUTH_REQUIRED'],
  ])('the state %s is %s', async (state, meant) => {
    for (const status of [{ state }, state]) {
      const { task } = await sendTo(V0_3, (call) => call.result(task03('', { status, artifacts })));
      expect(task.status.state).toBe(`TASK_STATE_${meant}`);
    }
  });

  test.each([
    ['numbers for ids', { id: 7, contextId: 8, artifacts: [{ artifactId: 1, parts: [{ text: 'a b' }] }] }],
    ['one artifact for a list', { artifacts: artifacts[0] }],
    ['text for parts', { artifacts: [{ artifactId: 'a', parts: 'a b' }] }],
    ["0.1's part types", { artifacts: [{ artifactId: 'a', parts: [{ type: 'text', text: 'a b' }] }] }],
    ['an empty list for metadata', { artifacts, metadata: [] }],
    ['text for a message', { status: { state: 'completed', message: 'a b' } }],
    ['another word for the agent', { status: { state: 'completed', message: said('a b', { role: 'assistant' }) } }],
  ])('%s', async (_, fields) => {
    expect((await sendTo(V0_3, (call) => call.result(task03('completed', fields)))).text).toBe('a b');
  });

  test.each([
    ['a state with several meanings', { status: { state: 'done' } }, /status\.state.*\(task t\)/],
    ['no state', { status: {} }, /does not say what state.*\(task t\)/],
  ])("%s is the agent's fault, and names the task", async (_, fields, message) => {
    await expect(sendTo(V0_3, (call) => call.result(task03('', fields)))).rejects.toMatchObject({
      code: 'INVALID_AGENT_RESPONSE',
      message: expect.stringMatching(message),
    });
  });
});

describe('framing', () => {
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, result: task03('completed', { artifacts }) });

  test.each([
    ['gzip', { 'content-encoding': 'gzip' }, gzipSync(body)],
    ['gzip with no label', {}, gzipSync(body)],
    ['deflate', { 'content-encoding': 'deflate' }, deflateSync(body)],
    ['Brotli', { 'content-encoding': 'br' }, brotliCompressSync(body)],
    ['JSON labelled as events', { 'content-type': 'text/event-stream' }, body],
    ['an event labelled as text', { 'content-type': 'text/plain' }, `data: ${body}\n\n`],
    ['a result with no envelope', {}, JSON.stringify(JSON.parse(body).result)],
  ])('%s is read, in a send and in a stream', async (_, headers, bytes) => {
    const { url } = await mockAgent(V0_3, ({ response }) => response.writeHead(200, headers).end(bytes));
    expect((await new RemoteA2aAgent(url).send('hi')).text).toBe('a b');
    expect(answerOf((await collect(new RemoteA2aAgent(url).stream('hi'))).at(-1).task)).toBe('a b');
  });

  test('what gzip unpacks to is held to the limit', async () => {
    const packed = gzipSync(body.replace('a b', 'a'.repeat(5_000_000)));
    const answer = ({ response }) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(packed);
    await expect(sendTo(V0_3, answer, { maxBodyBytes: 100_000 })).rejects.toThrow(/past the limit/);
  });

  const error = JSON.stringify({ jsonrpc: '2.0', id: 1, error: { code: -32005, message: 'Only images' } });
  test.each([
    [200, 'text/event-stream', error],
    [200, 'application/json', `data: ${error}\n\n`],
    [400, 'text/event-stream', `event: error\ndata: ${error}\n\n`],
    [500, 'text/plain', error],
  ])('an error keeps its code under %i and %s', async (status, type, text) => {
    const agent = await mockAgent(V0_3, ({ response }) =>
      response.writeHead(status, { 'content-type': type }).end(text),
    );
    const expected = { code: 'CONTENT_TYPE_NOT_SUPPORTED', message: 'Only images' };
    await expect(new RemoteA2aAgent(agent.url).send('hi')).rejects.toMatchObject(expected);
    await expect(collect(new RemoteA2aAgent(agent.url).stream('hi'))).rejects.toMatchObject(expected);
  });
});

describe('streams', () => {
  test("the files in a Task after the final status join Messages' text", async () => {
    const file = { artifactId: 'f', parts: [{ kind: 'file', file: { uri: 'https://files.example/1.png' } }] };
    const last = task03('completed', { history: [said('a b')], artifacts: [file] });
    const steps = await streamFrom([
      status03('working', false),
      said('a '),
      said('b'),
      status03('completed', true),
      last,
    ]);
    const { task } = steps.at(-1);
    expect(task.status.state).toBe('TASK_STATE_COMPLETED');
    expect(task.artifacts.map(({ parts }) => parts)).toEqual([
      [{ text: 'a ' }, { text: 'b' }],
      [{ url: 'https://files.example/1.png' }],
    ]);
  });

  test.each([
    ['follows it', [said('a b')]],
    ['has to be fetched', []],
  ])('a completed Task is not shown empty when its answer %s', async (_, more) => {
    const { url } = await mockAgent(V0_3, (call) =>
      call.method === 'tasks/get' ? call.result(task03('completed', { artifacts })) : call.stream([task03(), ...more]),
    );
    expect(readStrictly(await collect((await connect(url)).sendStreamingMessage(ask('hi'))))).toBe('a b');
  });

  test('a chunk after a finished Task is not lost', async () => {
    const artifact = { artifactId: 'a', parts: [{ kind: 'text', text: ' c' }] };
    const late = { kind: 'artifact-update', taskId: 't', contextId: 'c', artifact, append: true };
    expect(answerOf((await streamFrom([task03('completed', { artifacts }), late])).at(-1).task)).toBe('a b c');
  });

  test('a failure after "completed" is a failure', async () => {
    const steps = await streamFrom([
      task03('working', { artifacts }),
      status03('completed', true),
      status03('failed', true),
    ]);
    expect(steps.map(({ task }) => task.status.state)).toEqual(['TASK_STATE_WORKING', 'TASK_STATE_FAILED']);
  });

  test('an agent that never closes its stream still ends it', async () => {
    const { url } = await mockAgent(V0_3, (call) =>
      [task03('working', { artifacts }), status03('completed', true)].map(call.event),
    );
    expect((await collect(new RemoteA2aAgent(url).stream('hi'))).at(-1).task.status.state).toBe('TASK_STATE_COMPLETED');
  });

  test('Messages with no task are held only up to the limit', async () => {
    const chunks = Array.from({ length: 30 }, (_, index) => said(`${index}`.padEnd(1000, '.')));
    await expect(streamFrom(chunks, { maxBodyBytes: 10_000 })).rejects.toThrow(/past the limit/);
  });

  test('an answer that cannot be fetched is not passed off as empty', async () => {
    const { url } = await mockAgent(V0_3, (call) =>
      call.method === 'tasks/get'
        ? call.json({}, 503)
        : call.stream([task03('submitted'), status03('completed', true)]),
    );
    await expect(collect((await connect(url)).sendStreamingMessage(ask('hi')))).rejects.toThrow(/\(task t\)/);
  });
});

test("a question that is only in the history becomes the status's message", async () => {
  const history = [message03('hi'), said('Which city?')];
  expect((await sendTo(V0_3, (call) => call.result(task03('input-required', { history })))).text).toBe('Which city?');
});

test('an answer in the history is found though the caller asked for none of it', async () => {
  const history = [{ messageId: 'm', role: 'ROLE_AGENT', parts: [{ text: 'a b' }] }];
  const { url } = await mockAgent({}, (call) =>
    call.result(call.method === 'GetTask' ? task10('COMPLETED', { history }) : { task: task10() }),
  );
  const { task } = await (await connect(url)).sendMessage(ask('hi', {}, { historyLength: 0 }));
  expect([answerOf(task), task.history]).toEqual(['a b', undefined]);
});

test("sends go beside Agno's streaming route", async () => {
  const card = (url) => ({ url: `${url}/a2a/agents/x/v1/message:stream` });
  const answer = (call) =>
    call.url.endsWith('/x/v1/message:send')
      ? call.result(task03('completed', { history: [said('a b')] }))
      : call.error({ code: -32602, message: 'Invalid params' });
  expect((await sendTo({ ...V0_3, card }, answer)).text).toBe('a b');
});

test('the gateway counts each repair', async () => {
  const agent = await quirkyAgent({ words: ['a ', 'b'], quirks: { send: 'returns at once' } });
  const { url, metrics } = await startWithAdmin(['gateway', agent.url]);
  await rpc(url, 'message/send', { message: message03() });
  expect(await metrics()).toMatch(/^a2a_repairs_total\{agent="\/",repair="waited"\} 1$/m);
});
