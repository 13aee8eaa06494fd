import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { A2aError, apiKeyAuth, connect, inputRequired, RemoteA2aAgent, toA2a } from '../../src/index.ts';
import { secretMessageId } from '../../src/model/message-id.ts';
import { writeError } from '../../src/wire/index.ts';
import counter from '../fixtures/counter.js';
import scripted from '../fixtures/scripted.js';
import { HTTP_WIRES, startStockAgent, WIRES } from '../peers/index.js';
import { aborted, answerOf, ask, host, NO_WAIT, numbers } from '../support/hosting.ts';
import { collect, quiet } from '../support/http.ts';
import { chunk10, closing, mockAgent, startGateway, status10, task03, task10 } from '../support/mock-agent.ts';
import { KEEPERS } from '../support/reactivity.ts';
import { stateOf, textOf } from '../support/scenarios.ts';

const summary = ({ task }) => `${stateOf({ task })} ${answerOf(task) ?? ''}`.trim();

describe.each(WIRES)('with a stock agent of $version $binding', (wire) => {
  const remoteAgent = async (options) =>
    new RemoteA2aAgent(closing(await startStockAgent({ ...wire, ...options })).url);

  test('each step has the whole task as it then stood', async () => {
    const steps = await collect((await remoteAgent()).stream('chunks 3'));
    expect(steps.map(summary)).toEqual([
      'SUBMITTED',
      'WORKING',
      'WORKING 0',
      'WORKING 0 1',
      'WORKING 0 1 2',
      'COMPLETED 0 1 2',
    ]);
    expect(steps.map(({ update }) => Object.keys(update ?? {}).join())).toEqual([
      '',
      'statusUpdate',
      'artifactUpdate',
      'artifactUpdate',
      'artifactUpdate',
      'statusUpdate',
    ]);
  });

  test('a question is answered by the next message, and the context is kept after it', async () => {
    const agent = await remoteAgent();
    const asked = await agent.send('ask');
    expect(asked.text).toBe('Which city?');
    const { task } = (await collect(agent.stream('Oslo'))).at(-1);
    expect([task.id, task.history.map(textOf), answerOf(task)]).toEqual([
      asked.task.id,
      ['ask', 'Which city?', 'Oslo'],
      'Oslo',
    ]);
    const next = await agent.send('more');
    expect([next.task.contextId, next.task.id === task.id]).toEqual([task.contextId, false]);
    expect(await collect(agent.stream('reply'))).toEqual([
      { message: expect.objectContaining({ parts: [{ text: 'A direct reply' }] }) },
    ]);
  });

  test('an agent that cannot stream is polled', async () => {
    const steps = await collect((await remoteAgent({ card: { capabilities: {} } })).stream('slow 300'));
    expect(steps.length).toBeGreaterThan(1);
    expect(summary(steps.at(-1))).toBe('COMPLETED slow 300');
  });
});

test('a long answer has the right parts at every step, looked at later', async () => {
  const steps = await collect(new RemoteA2aAgent((await host(counter)).url).stream('count 200'));
  expect(steps.slice(2, -1).map(({ task }) => task.artifacts[0].parts.length)).toEqual(
    Array.from({ length: 200 }, (_, index) => index + 1),
  );
  expect(answerOf(structuredClone(steps.at(-1).task))).toBe(numbers(200));
});

test.each(KEEPERS)('each step keeps its own parts when it is $how', async ({ keep }) => {
  const steps = [];
  for await (const step of new RemoteA2aAgent((await host(counter)).url).stream('count 100')) steps.push(keep(step));
  expect(steps.slice(2, -1).map(({ task }) => answerOf(task))).toEqual(
    Array.from({ length: 100 }, (_, index) => numbers(index + 1)),
  );
});

test.each(KEEPERS)('a step that is $how as it comes does not disturb the later ones', async ({ keep }) => {
  const answers = [];
  // Unlike a loop, a listener has each step before the next event is read.
  await new RemoteA2aAgent((await host(counter)).url)
    .stream('count 100')
    .pipe((step) => void answers.push(answerOf(keep(step).task)));
  expect(answers.slice(2, -1)).toEqual(Array.from({ length: 100 }, (_, index) => numbers(index + 1)));
});

describe('a cut stream', () => {
  const sofar = (state, text) => task10(state, { artifacts: [{ artifactId: 'a', parts: [{ text }] }] });
  const cutThen = (subscribe) =>
    mockAgent({}, (call) => {
      if (call.method === 'SendStreamingMessage') return call.stream([{ task: task10('WORKING') }, chunk10('a')]);
      return call.method === 'SubscribeToTask' ? subscribe(call) : call.result(sofar('COMPLETED', 'abc'));
    });

  test('is subscribed to again, through failures, with nothing doubled and no message repeated', async () => {
    let attempts = 0;
    const agent = await cutThen((call) =>
      attempts++ === 0
        ? call.response.destroy()
        : call.stream([{ task: sofar('WORKING', 'ab') }, chunk10('c'), status10('COMPLETED')]),
    );
    expect((await collect(new RemoteA2aAgent(agent.url).stream('go'))).map(summary)).toEqual([
      'WORKING',
      'WORKING a',
      'WORKING ab',
      'WORKING abc',
      'COMPLETED abc',
    ]);
    expect(agent.calls.map(({ method }) => method)).toEqual([
      'SendStreamingMessage',
      'SubscribeToTask',
      'SubscribeToTask',
    ]);
  });

  test('whose task has finished meanwhile ends with that task', async () => {
    const agent = await cutThen((call) => call.error({ code: -32004, message: 'Finished' }));
    expect(summary((await collect(new RemoteA2aAgent(agent.url).stream('go'))).at(-1))).toBe('COMPLETED abc');
  });

  test('whose task is gone is an error', async () => {
    const agent = await mockAgent({}, (call) =>
      call.method === 'SendStreamingMessage'
        ? call.stream([{ task: task10('WORKING') }])
        : call.error({ code: -32001, message: 'Gone' }),
    );
    await expect(collect(new RemoteA2aAgent(agent.url).stream('go'))).rejects.toMatchObject({ code: 'TASK_NOT_FOUND' });
  });
});

test('nothing is fetched until the first call, and a failure to connect is not remembered', async () => {
  const { port, close } = await startStockAgent({ version: '0.3' });
  await close();
  const agent = new RemoteA2aAgent(`http://127.0.0.1:${port}`);
  await expect(agent.send('hi')).rejects.toMatchObject({ name: 'A2aError', code: 'UNAVAILABLE' });
  closing(await startStockAgent({ version: '0.3', port }));
  expect((await agent.send('hi')).text).toBe('hi');
});

test('a time-out and a signal end the wait, and cancel ends the task', async () => {
  const agent = new RemoteA2aAgent((await host(scripted)).url);
  await expect(agent.send('wait', { signal: AbortSignal.timeout(50) })).rejects.toMatchObject({ name: 'TimeoutError' });
  await expect(collect(agent.stream('wait', { timeoutMs: 1000 }))).rejects.toMatchObject({ code: 'TIMEOUT' });
  expect((await agent.cancel()).status.state).toBe('TASK_STATE_CANCELED');
});

test('a refused token is refreshed once, and interceptors see each call and event', async () => {
  const { url } = await host(({ metadata, caller }) => `${caller.id} ${metadata.added}`, {
    authenticate: apiKeyAuth({ alice: 'new' }),
  });
  const seen = [];
  const intercept = async (call, next) => {
    const onEvent = call.onEvent && ((event) => seen.push('event') && call.onEvent(event));
    const result = await next({ ...call, request: { ...call.request, metadata: { added: 'yes' } }, onEvent });
    seen.push(call.operation);
    return result;
  };
  const agent = new RemoteA2aAgent(url, {
    token: ({ refresh }) => (refresh ? 'new' : 'old'),
    interceptors: [intercept],
  });
  expect((await agent.send('hi')).text).toBe('alice yes');
  await collect(agent.stream('hi'));
  expect(seen).toEqual(['sendMessage', 'event', 'event', 'event', 'event', 'sendStreamingMessage']);
  await expect(new RemoteA2aAgent(url, { token: 'old' }).send('hi')).rejects.toMatchObject({ code: 'UNAUTHENTICATED' });
});

describe('a token that can be refreshed', () => {
  const token = ({ refresh }) => (refresh ? 'new' : 'old');
  const TURNS = { send: (agent) => agent.send('hi'), stream: (agent) => collect(agent.stream('hi')) };
  const expired = new A2aError('UNAUTHENTICATED', 'The token has expired');

  /** Answers 200 with these events, and then the error. */
  const expiring = (wire, events) =>
    mockAgent({ ...wire }, (call) => {
      const error = writeError(expired, wire.version, wire.binding);
      const body = wire.binding === 'JSONRPC' ? { jsonrpc: '2.0', id: call.body.id, error } : error;
      if (!events) return call.json(body);
      call.begin();
      for (const event of events) call.event(event);
      call.response.end(`event: error\ndata: ${JSON.stringify(body)}\n\n`);
    });
  async function expectSentOnce(agent, turn) {
    await expect(turn).rejects.toMatchObject({ code: 'UNAUTHENTICATED' });
    const sends = agent.calls.filter(({ method, url }) => /^Send|message:/.test(method ?? url));
    expect(sends.map(({ headers }) => headers.authorization)).toEqual(['Bearer old']);
  }

  // 0.3's errors have no name for it, so only a status can say that a token was refused.
  describe.each(HTTP_WIRES.filter(({ version }) => version === '1.0'))('on $version $binding', (wire) => {
    test.each([
      ['in mid-stream', [{ task: task10('WORKING') }, chunk10('a')]],
      ['as the first event', []],
    ])('does not repeat a message after a refusal %s', async (_when, events) => {
      const agent = await expiring(wire, events);
      await expectSentOnce(agent, TURNS.stream(new RemoteA2aAgent(agent.url, { token })));
    });
  });

  test.each(Object.keys(TURNS))('does not repeat a %s after a refusal in a 200 JSON-RPC answer', async (how) => {
    const agent = await expiring({ version: '1.0', binding: 'JSONRPC' });
    await expectSentOnce(agent, TURNS[how](new RemoteA2aAgent(agent.url, { token })));
  });

  test.each(['0.3', '1.0'])('does not repeat a message after a refusal in mid-stream on %s GRPC', async (version) => {
    const agent = await expiring({ version: '1.0', binding: 'JSONRPC' }, [{ task: task10('WORKING') }]);
    const { url } = await startGateway(agent.url, { grpcPort: 0 });
    await expectSentOnce(agent, TURNS.stream(new RemoteA2aAgent(url, { token, version, binding: 'GRPC' })));
  });

  describe.each(WIRES)('on $version $binding', (wire) => {
    test.each(Object.keys(TURNS))('repeats a %s that was refused before it ran', async (how) => {
      const run = vi.fn(() => 'Hi');
      const authenticate = vi.fn(({ headers }) => headers.authorization === 'Bearer new' && 'alice');
      const hosted = closing(toA2a({ card: { name: 'A', description: 'B' }, run }, { authenticate, log: quiet }));
      const agent = new RemoteA2aAgent((await hosted.listen({ port: 0, grpcPort: 0 })).url, { ...wire, token });
      await TURNS[how](agent);
      expect([summary(agent), run.mock.calls.length]).toEqual(['COMPLETED Hi', 1]);
      expect(authenticate).toHaveReturnedWith(false);
    });
  });
});

describe('hosted as an agent', () => {
  test("it takes the remote's card, and keeps each caller's conversation apart", async () => {
    const inner = closing(await startStockAgent({ version: '0.3' }));
    const { url, remote } = await host(new RemoteA2aAgent(inner.url));
    expect(remote.card.name).toBe('Scripted');
    const [one, other] = [new RemoteA2aAgent(url), new RemoteA2aAgent(url)];
    expect((await one.send('ask')).text).toBe('Which city?');
    expect((await other.send('ask')).text).toBe('Which city?');
    expect([(await other.send('Rome')).text, (await one.send('Oslo')).text]).toEqual(['Rome', 'Oslo']);
    expect([
      (await one.send('chunks 3')).text,
      (await one.send('reply')).message.role,
      stateOf(await one.send('fail')),
    ]).toEqual(['0 1 2 ', 'ROLE_AGENT', 'FAILED']);
  });

  test('a cancel reaches the remote task', async () => {
    let innerSignal;
    const inner = await host(async function* ({ signal }) {
      innerSignal = signal;
      yield 'a';
      await aborted(signal);
    });
    const { remote } = await host(new RemoteA2aAgent(inner.url));
    const { id } = (await remote.sendMessage(ask('go', {}, NO_WAIT))).task;
    await vi.waitFor(async () => expect(answerOf(await remote.getTask({ id }))).toBe('a'));
    await remote.cancelTask({ id });
    await vi.waitFor(() => expect(innerSignal.aborted).toBe(true));
  });
});

describe('cancel() during a send', () => {
  const gatewayTo03 = async (options) => [
    (await startGateway(closing(await startStockAgent({ version: '0.3' })).url, options)).url,
  ];

  test("does not lift the connection's limit on a send to a 0.3 agent", async () => {
    const agent = new RemoteA2aAgent(closing(await startStockAgent({ version: '0.3' })).url, { timeoutMs: 300 });
    const error = await Promise.race([agent.send('wait').catch((error) => error), delay(2000)]);
    expect(error).toMatchObject({ code: 'TIMEOUT', taskId: (await agent.cancel()).id });
  });

  test.each([
    ['a 1.0 agent behind a gateway', { version: '1.0' }, true],
    ['a 0.3 agent that cannot stream, behind a gateway', { version: '0.3', card: { capabilities: {} } }, true],
    [
      'Agno, whose stream may hide a failure',
      { version: '0.3', card: (url) => ({ url: `${url}/a2a/v1/message:stream` }) },
    ],
  ])('costs no stream to %s', async (_, options, isFronted) => {
    const { url, calls } = await mockAgent(options, (call) =>
      call.result(options.version === '1.0' ? { task: task10('FAILED') } : task03('failed')),
    );
    await new RemoteA2aAgent(isFronted ? (await startGateway(url)).url : url).send('hi');
    expect(calls.map(({ method }) => method)).toEqual([expect.stringMatching(/^(SendMessage|message\/send)$/)]);
    expect(JSON.stringify(calls[0].params)).not.toMatch(/"blocking":false|"returnImmediately":true/);
  });

  test.each([
    ['a stock 0.3 agent', async () => [closing(await startStockAgent({ version: '0.3' })).url]],
    ['a stock 1.0 agent', async () => [closing(await startStockAgent({ version: '1.0' })).url]],
    ['a gateway before a stock 0.3 agent', () => gatewayTo03()],
    ['the same with an index of tasks', () => gatewayTo03({ authenticate: () => 'alice' })],
    ['a hosted agent', async () => [(await host(scripted)).url]],
    ['a hosted agent on 0.3', async () => [(await host(scripted)).url, { version: '0.3' }]],
  ])('to %s cancels the task of that send, and not the one before', async (_, start) => {
    const agent = new RemoteA2aAgent(...(await start()));
    for (const before of [undefined, 'hi']) {
      if (before) await agent.send(before);
      const [{ task }, cancelled] = await Promise.all([agent.send('wait'), agent.cancel()]);
      expect([stateOf({ task }), cancelled.id]).toEqual(['CANCELED', task.id]);
    }
    await expect(agent.send('wait', { timeoutMs: 100 })).rejects.toMatchObject({ code: 'TIMEOUT' });
    const { id, status } = await agent.cancel();
    expect([status.state, id === agent.task.id]).toEqual(['TASK_STATE_CANCELED', false]);
  });

  test("a message's id cancels nothing for another caller, or if it is no secret", async () => {
    const { remote } = await host(scripted, { authenticate: ({ headers }) => headers.name });
    const as = (name) => ({ headers: { name } });
    const [secret, plain] = [secretMessageId(), '00000000-0000-4000-8000-000000000000'];
    for (const messageId of [secret, plain]) await remote.sendMessage(ask('wait', { messageId }, NO_WAIT), as('alice'));
    for (const [id, name] of [
      [secret, 'bob'],
      [plain, 'alice'],
    ])
      await expect(remote.cancelTask({ id }, as(name))).rejects.toMatchObject({ code: 'TASK_NOT_FOUND' });
    await expect(remote.getTask({ id: secret }, as('alice'))).rejects.toMatchObject({ code: 'TASK_NOT_FOUND' });
    expect(stateOf({ task: await remote.cancelTask({ id: secret }, as('alice')) })).toBe('CANCELED');
  });

  test('cancels a task that is being continued, or whose stream has yet to begin', async () => {
    const { url } = await host(({ text, signal }) => (text === 'ask' ? inputRequired('?') : aborted(signal)));
    const agent = new RemoteA2aAgent(url);
    await agent.send('ask');
    const sending = agent.send('wait');
    await expect.poll(async () => stateOf({ task: await (await connect(url)).getTask(agent.task) })).toBe('WORKING');
    await agent.cancel();
    expect(stateOf(await sending)).toBe('CANCELED');
    const [steps] = await Promise.all([collect(agent.stream('wait')), delay(0).then(() => agent.cancel())]);
    expect(stateOf(steps.at(-1))).toBe('CANCELED');
  });

  test('waits for the answer of an agent that neither lists nor streams, and cancels it if it is a question', async () => {
    const card = { capabilities: {} };
    const agent = new RemoteA2aAgent(closing(await startStockAgent({ version: '0.3', card })).url);
    const [{ task }, cancelled] = await Promise.all([agent.send('ask'), agent.cancel()]);
    expect([cancelled.id, stateOf({ task: cancelled })]).toEqual([task.id, 'CANCELED']);
  });

  test('finds no task if the answer is a direct reply', async () => {
    const agent = new RemoteA2aAgent(closing(await startStockAgent({ version: '1.0' })).url);
    await agent.send('ask');
    agent.contextId = undefined;
    const [{ text }, error] = await Promise.all([agent.send('reply'), agent.cancel().catch((thrown) => thrown)]);
    expect([text, error.code]).toEqual(['A direct reply', 'TASK_NOT_FOUND']);
  });
});
