import { describe, expect, test } from 'vitest';
import { connect, RemoteA2aAgent } from '../../src/index.ts';
import { SentArtifacts } from '../../src/pipeline/repair/sent-artifacts.ts';
import { runCli } from '../support/cli.ts';
import { answerOf, ask } from '../support/hosting.ts';
import { collect, message03, message10 } from '../support/http.ts';
import { fronted, mockAgent, status03, task03 } from '../support/mock-agent.ts';
import {
  ADK,
  AGENT_FRAMEWORK,
  readAllJoined,
  readersOf,
  readLastChunks,
  readStrictly,
  streamAs,
} from '../support/readings.ts';

// What other agents are known to send, and correct agents that must not be taken for them.

const V0_3 = { version: '0.3' };
const partsOf = (text) => [{ kind: 'text', text }];
const said = (text) => message03(text, { role: 'agent', messageId: crypto.randomUUID() });
const saying = (state, text) => ({ ...status03(state, state !== 'working'), status: { state, message: said(text) } });
const artifactOf = (text, artifactId = 'a') => ({ artifactId, parts: partsOf(text) });
const update = (artifact, rest) => ({ kind: 'artifact-update', taskId: 't', contextId: 'c', artifact, ...rest });
const chunk = (text, rest) => update(artifactOf(text), rest);
const DONE = status03('completed', true);
const NO_SUCH_METHOD = { code: -32601, message: 'Method not found' };

/** Streams `events`, and answers all else with `task`. */
const answering = (events, task) => (call) =>
  call.method.includes('stream') ? call.stream(events) : call.result(task);

async function expectEveryoneToRead(answer, text) {
  const { url, agent } = await fronted(V0_3, answer);
  const { 'Agent Framework': _, ...readers } = await readersOf(agent.url, url);
  for (const [name, read] of Object.entries(readers)) expect(await read(), name).toBe(text);
  // It skips notes of progress.
  const isNote = ({ statusUpdate }) => statusUpdate?.status.state === 'TASK_STATE_WORKING';
  expect(readAllJoined((await streamAs(url, AGENT_FRAMEWORK)).filter((event) => !isNote(event)))).toBe(text);
}

describe('framing', () => {
  test.each([
    // https://github.com/VoltAgent/voltagent/blob/main/packages/server-hono/src/routes/a2a.routes.ts
    ["VoltAgent's record separator", '\x1e'],
    ['a second "data:"', 'data: '],
  ])('%s before the JSON of an event is skipped, and counted', async (_, prefix) => {
    const { url } = await mockAgent(V0_3, ({ response, body: { id } }) => {
      const tasks = [task03('working'), task03('working', saying('working', 'a ')), saying('completed', 'a b')];
      const lines = tasks.map((result) => `data: ${prefix}${JSON.stringify({ jsonrpc: '2.0', id, result })}\n\n`);
      response.writeHead(200, { 'content-type': 'text/event-stream' }).end(lines.join(''));
    });
    const repairs = [];
    const steps = await collect(new RemoteA2aAgent(url).stream('hi', { onRepair: (name) => repairs.push(name) }));
    expect(steps.at(-1).task.status.message.parts).toEqual([{ text: 'a b' }]);
    expect(repairs).toContain('framing');
  });
});

describe('the whole answer, once', () => {
  const finished = task03('completed', { artifacts: [artifactOf('a b c')] });
  const words = ['a ', 'b ', 'c'];
  const growing = ['a ', 'a b ', 'a b c'];

  test.each([
    ['Messages, and then the same as an artifact', [task03('working'), said('a '), said('b c'), chunk('a b c'), DONE]],
    [
      'chunks that name no artifact',
      [task03('working'), ...words.map((text) => update({ parts: partsOf(text) })), DONE],
    ],
  ])('from %s', (_, events) => expectEveryoneToRead(answering(events, finished), 'a b c'));

  test.each([
    ['tokens', words],
    ['tokens with no spaces', ['你', '好', '!'], '你好!'],
    ['all the text so far', growing],
  ])('from working statuses that hold %s, which the history keeps', async (_, texts, whole = 'a b c') => {
    const events = [task03('submitted'), ...texts.map((text) => saying('working', text)), DONE];
    const history = [message03('hi'), ...texts.map((text) => said(text))];
    await expectEveryoneToRead(answering(events, task03('completed', { history })), whole);
  });

  test.each(['sendMessage', 'getTask'])('by %s, from a history that the caller has had cut', async (operation) => {
    const history = [message03('hi'), ...words.map((text) => said(text))];
    const { url } = await mockAgent(V0_3, ({ params, result }) =>
      result(task03('completed', { history: history.slice(-(params.configuration ?? params).historyLength) })),
    );
    const request = operation === 'getTask' ? { id: 't', historyLength: 1 } : ask('hi', {}, { historyLength: 1 });
    const answer = await (await connect(url))[operation](request);
    expect(answerOf(answer.task ?? answer)).toBe('a b c');
  });

  test('for ADK, when the first Task holds the start of it', async () => {
    const events = [task03('working', { artifacts: [artifactOf('a ')] }), chunk('b', { append: true }), DONE];
    const got = await streamAs((await fronted(V0_3, answering(events))).url, ADK);
    expect([readLastChunks(got), readLastChunks(got.slice(1)), readStrictly(got)]).toEqual(['a b', 'a b', 'a b']);
  });

  test('for ADK, when a closed artifact comes again', async () => {
    const events = [task03('working'), chunk('a b', { lastChunk: true }), chunk('a b', { lastChunk: true }), DONE];
    const got = await streamAs((await fronted(V0_3, answering(events))).url, ADK);
    expect([readLastChunks(got), readStrictly(got)]).toEqual(['a b', 'a b']);
  });

  test('from `send`, though the last status repeats the artifact', async () => {
    const events = [task03('working'), chunk('a '), chunk('b', { append: true }), saying('completed', 'a b')];
    const { url } = await mockAgent(V0_3, answering(events));
    expect((await runCli(['send', url, 'hi'])).stdout).toBe('a b\n');
  });
});

describe('a correct agent', () => {
  const updatesIn = (events) => events.flatMap(({ artifactUpdate }) => artifactUpdate ?? []);

  test('may replace an artifact that it has closed with one that begins the same', async () => {
    const events = [task03('working'), chunk('1', { lastChunk: true }), chunk('10', { lastChunk: true }), DONE];
    const { url } = await mockAgent(V0_3, answering(events));
    const repairs = [];
    const steps = await collect(new RemoteA2aAgent(url).stream('hi', { onRepair: (name) => repairs.push(name) }));
    expect([steps.at(-1).task.artifacts[0].parts, repairs]).toEqual([[{ text: '10' }], []]);
  });

  test.each(['Saved', 'Saved again'])("may answer %j under the last turn's artifact id", async (text) => {
    const paused = task03('input-required', { artifacts: [artifactOf('Saved')] });
    const { url } = await fronted(V0_3, answering([paused, chunk(text, { lastChunk: true }), DONE]));
    const [, ...events] = await streamAs(url, { message: { ...ADK.message, taskId: 't' } });
    expect(readLastChunks(events)).toBe(text);
    const [{ artifact, append }] = updatesIn(await streamAs(url, { message: message10('hi', { taskId: 't' }) }));
    expect([artifact.parts, !!append]).toEqual([[{ text }], false]);
  });
});

describe('a message that may have run', () => {
  const hasText = ({ params }) => params.message?.parts.length > 0;

  test.each([
    ['sendStreamingMessage', NO_SUCH_METHOD],
    ['sendStreamingMessage', { code: -32004, message: 'This operation is not supported' }],
    ['sendMessage', { code: -32004, message: 'The upstream service cannot do that' }],
  ])("is not sent again when a %s passes on another service's %j", async (operation, error) => {
    const { url, calls } = await mockAgent(V0_3, (call) =>
      call.error(hasText(call) ? error : { code: -32001, message: 'No task' }),
    );
    const result = (await connect(url))[operation](ask('hi'));
    await expect(operation === 'sendMessage' ? result : collect(result)).rejects.toThrow();
    expect(calls.filter(hasText)).toHaveLength(1);
  });

  test('is not sent to where the agent has moved when its answer cannot be fetched', async () => {
    const second = await mockAgent(V0_3, answering([task03('working'), chunk('a b'), DONE]));
    const first = await mockAgent(V0_3, (call) => {
      address = second.url;
      call.response.setHeader('connection', 'close');
      call.event(task03('completed'));
      first.server.close();
      call.response.end();
    });
    let address = first.url;
    const { url } = await fronted({ ...V0_3, card: () => ({ url: `${address}/a2a` }) }, () => {}, {
      allowOrigins: [first.url, second.url],
    });
    await expect(collect((await connect(url)).sendStreamingMessage(ask('hi')))).rejects.toThrow(/\(task t\)/);
    expect(second.calls.filter(hasText)).toEqual([]);
  });

  test.each([NO_SUCH_METHOD, { code: -32004, message: 'This operation is not supported' }])(
    'is told from one that an agent with no stream refuses with %j',
    (error) =>
      expectEveryoneToRead(
        (call) =>
          call.method.includes('stream')
            ? call.error(error)
            : call.result(task03('completed', { artifacts: [artifactOf('a b')] })),
        'a b',
      ),
  );
});

describe('limits', () => {
  test('a send that is made from a stream holds no more than a body may', async () => {
    const chunks = Array.from({ length: 30 }, (_, index) => chunk('.'.repeat(1000), { append: index > 0 }));
    const { url } = await mockAgent(V0_3, (call) =>
      call.method === 'message/send'
        ? call.error(NO_SUCH_METHOD)
        : answering([task03('working'), ...chunks, DONE], task03())(call),
    );
    await expect(new RemoteA2aAgent(url, { maxBodyBytes: 10_000 }).send('hi')).rejects.toThrow(/limit.*\(task t\)/);
  });

  test('the text of large artifacts is not kept once it has gone by', () => {
    const sent = new SentArtifacts();
    const before = process.memoryUsage().external;
    // Node keeps a text of this size outside the heap, where the count is exact and prompts a collection.
    for (let count = 0; count < 150; count++) {
      const text = Buffer.alloc(2 ** 21, 'a').toString('latin1');
      sent.admit({ artifact: { artifactId: `${count}`, parts: [{ text }] } });
    }
    expect(process.memoryUsage().external - before).toBeLessThan(250 * 2 ** 20);
  });

  test('polling a task with many artifacts takes linear time', async () => {
    const artifacts = Array.from({ length: 5000 }, (_, index) => artifactOf('a', `${index}`));
    const { url } = await mockAgent({ ...V0_3, card: { capabilities: {} } }, (call) =>
      call.result(task03(call.method === 'tasks/get' ? 'completed' : 'working', { artifacts })),
    );
    const began = performance.now();
    expect(await collect((await connect(url)).sendStreamingMessage(ask('hi')))).toHaveLength(2);
    expect(performance.now() - began).toBeLessThan(3000);
  });

  test('joining many Messages of data takes linear time', async () => {
    const message = { ...said(''), parts: Array(50).fill({ kind: 'data', data: {} }) };
    const { url } = await mockAgent(V0_3, answering(Array(3000).fill(message)));
    const began = performance.now();
    const [step] = await collect(new RemoteA2aAgent(url, { maxBodyBytes: 2 ** 30 }).stream('hi'));
    expect(step.message.parts).toHaveLength(150_000);
    expect(performance.now() - began).toBeLessThan(3000);
  });
});
