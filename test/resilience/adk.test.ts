import { setTimeout as delay } from 'node:timers/promises';
import {
  BaseAgent,
  createEvent,
  EXIT_LOOP,
  FileArtifactService,
  getUserChoiceTool,
  InMemoryRunner,
  InMemorySessionService,
  LongRunningFunctionTool,
  LoopAgent,
  NodeTool,
  node,
  ParallelAgent,
  RemoteA2AAgent,
  RequestInput,
  Runner,
  requestInputTool,
  SequentialAgent,
  Workflow,
} from '@google/adk';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { fromAdk, RemoteA2aAgent } from '../../src/index.ts';
import {
  calling,
  callsOf,
  compare,
  ours,
  partsOf,
  responding,
  responseTo,
  saying,
  scripted,
  send,
  streaming,
  summaryOf,
  textsOf,
  theirs,
  tool,
  using,
  workflow,
} from '../support/adk.ts';
import { scratchFolder } from '../support/cli.ts';
import { SHARED_STORES } from '../support/delegates.ts';
import { aborted, host } from '../support/hosting.ts';
import { stateOf } from '../support/scenarios.ts';

// Sessions, confirmations and credentials are in test/runtime/adk.test.ts.

describe('answers', () => {
  const forecasters = () => [
    scripted('paris', () => streaming('Paris ', 'is ', 'sunny.')),
    scripted('oslo', () => streaming('Oslo ', 'is ', 'cold.')),
  ];
  const FORECASTS = ['Paris is sunny.', 'Oslo is cold.'];

  test.each([
    ['parallel', () => new ParallelAgent({ name: 'all', subAgents: forecasters() })],
    ['sequential', () => new SequentialAgent({ name: 'all', subAgents: forecasters() })],
    ['workflow', () => workflow(...forecasters())],
  ])('%s agents each have an artifact', async (_, make) => {
    const { our, their } = await compare(make());
    expect([textsOf(our), textsOf(their)]).toEqual([FORECASTS, FORECASTS]);
    expect(our.task.artifacts).toMatchObject([
      { name: 'answer', parts: [{ text: FORECASTS[0] }], metadata: { adk_author: 'paris' } },
      { name: 'answer', parts: [{ text: FORECASTS[1] }], metadata: { adk_author: 'oslo' } },
    ]);
  });

  test('a stream has each word once, and closes each artifact', async () => {
    const remote = await ours(new ParallelAgent({ name: 'all', subAgents: forecasters() }));
    const chunks = {};
    for await (const { update } of remote.stream('Hi')) {
      const { artifact, lastChunk } = update?.artifactUpdate ?? {};
      if (!artifact) continue;
      chunks[artifact.artifactId] ??= '';
      chunks[artifact.artifactId] += artifact.parts[0].text + (lastChunk ? '|' : '');
    }
    expect(Object.values(chunks)).toEqual(FORECASTS.map((text) => `${text}|`));
  });

  test("ADK's client reads both answers", async () => {
    const { url } = await host(
      fromAdk(new InMemoryRunner({ agent: new ParallelAgent({ name: 'all', subAgents: forecasters() }) })),
    );
    const runner = new InMemoryRunner({ agent: new RemoteA2AAgent({ name: 'remote', agentCard: url }) });
    const said = [];
    for await (const event of runner.runEphemeral({ userId: 'u', newMessage: { parts: [{ text: 'Hi' }] } }))
      if (!event.partial && event.content) said.push(event.content.parts.map(({ text }) => text).join(''));
    expect(said).toEqual(FORECASTS);
  });

  const LONG = 'x'.repeat(100_000);
  test.each([
    ['goes on past its chunks', [saying('a', { partial: true }), saying('ab')], 'ab'],
    ['differs from its chunks', [saying('Call 555', { partial: true }), saying('Call us')], 'Call us'],
    ['never comes whole', [saying('a', { partial: true }), saying('b', { partial: true })], 'ab'],
    ['has a report of usage in it', [saying('a', { partial: true }), { usageMetadata: {} }, saying('ab')], 'ab'],
    ['is long', streaming(LONG, LONG), LONG + LONG],
  ])('a response that %s', async (_, responses, text) => {
    const outcome = await send(scripted('helper', () => responses));
    expect([stateOf(outcome), partsOf(outcome)]).toEqual(['COMPLETED', [{ text }]]);
  });

  test('the steps around a tool are apart, and thoughts and tools stay private', async () => {
    const first = responding([
      { text: 'secret', thought: true },
      { text: 'One moment.' },
      ...calling('look').content.parts,
    ]);
    const respond = (contents) => (contents.length === 1 ? first : saying('Found it.'));
    const { our, their } = await compare(scripted('helper', respond, { tools: [tool('look', () => 'secret')] }));
    expect(partsOf(our)).toEqual([{ text: 'One moment.' }, { text: 'Found it.' }]);
    expect(textsOf(their)).toEqual(['secretOne moment.', 'Found it.']);
  });

  test('a transfer gives the answer of the other agent', async () => {
    const subAgents = [scripted('billing', () => saying('Refunded.'))];
    const { our, their } = await compare(
      scripted('desk', () => calling('transfer_to_agent', { agentName: 'billing' }), { subAgents }),
    );
    expect([partsOf(our), textsOf(their)]).toEqual([[{ text: 'Refunded.' }], ['Refunded.']]);
  });

  test('each round of a loop is an artifact, and exit_loop adds none', async () => {
    const respond = (contents) => (contents.length < 3 ? saying(`Draft ${contents.length}`) : calling('exit_loop'));
    const { our, their } = await compare(
      new LoopAgent({ name: 'loop', subAgents: [scripted('writer', respond, { tools: [EXIT_LOOP] })] }),
    );
    expect(partsOf(our)).toEqual([{ text: 'Draft 1' }, { text: 'Draft 2' }]);
    expect(textsOf(their)).toEqual(textsOf(our));
  });

  test('code, its results and files go as ADK sends them, once', async () => {
    const parts = [
      { executableCode: { language: 'PYTHON', code: 'print(6*7)' } },
      { codeExecutionResult: { outcome: 'OUTCOME_OK', output: '42' } },
      { inlineData: { data: 'AAEC', mimeType: 'image/png' } },
      { fileData: { fileUri: 'gs://bucket/a.pdf', mimeType: 'application/pdf' } },
    ];
    const { our, their } = await compare(
      scripted('helper', () => [responding(parts, { partial: true }), responding(parts)]),
    );
    expect(partsOf(our)).toHaveLength(4);
    expect(partsOf(their)).toMatchObject(partsOf(our));
  });

  test("the result of one of ADK's own code executors is data too", async () => {
    const result = responding([{ text: '42', codeExecutionResult: { outcome: 'OUTCOME_OK' } }]);
    expect(partsOf(await send(scripted('helper', () => [result, saying('It is 42.')])))).toEqual([
      { data: { outcome: 'OUTCOME_OK', output: '42' }, metadata: { adk_type: 'code_execution_result' } },
      { text: 'It is 42.' },
    ]);
  });

  test('sources are kept with the answer, and other metadata is private', async () => {
    const groundingMetadata = { groundingChunks: [{ web: { uri: 'https://news.example/a' } }] };
    const whole = saying('Yes', { groundingMetadata, customMetadata: { key: 'secret' } });
    const { task } = await send(scripted('helper', () => [saying('Yes', { partial: true }), whole]));
    expect(task.artifacts[0].metadata).toEqual({ adk_author: 'helper', adk_grounding_metadata: groundingMetadata });
  });

  const direct = (execute) =>
    using(
      tool('look', (_, context) => {
        context.actions.skipSummarization = true;
        return execute();
      }),
    );

  test.each([
    [{ total: 3 }, { data: { total: 3 } }, { total: 3 }],
    ['Three', { text: 'Three' }, { result: 'Three' }],
    [0, { data: 0 }, { result: 0 }],
  ])('with skipSummarization, the result %j is the answer', async (result, part, response) => {
    const { our, their } = await compare(direct(() => result));
    expect([partsOf(our), partsOf(their).at(-1).data.response]).toEqual([[part], response]);
  });

  test.each([
    ['a tool that skips the summary', () => direct(() => 'Three').tools[0], [{ text: 'Three' }]],
    ['exit_loop', () => EXIT_LOOP, []],
  ])('the result of a tool that is called beside %s stays private', async (_, make, parts) => {
    const tools = [tool('score', () => ({ fraud: 97 })), make()];
    const calls = tools.map(({ name }) => ({ functionCall: { name, args: {} } }));
    expect(partsOf(await send(scripted('helper', () => responding(calls), { tools })))).toEqual(parts);
  });

  const throwing = () => {
    throw new Error('secret');
  };

  test.each([
    ['a model that throws', () => scripted('helper', throwing), 'FAILED'],
    ['an error code', () => scripted('helper', () => ({ errorCode: 'SAFETY', errorMessage: 'secret' })), 'FAILED'],
    ['a node that throws', () => workflow(node(throwing, { name: 'step' })), 'FAILED'],
    ["a node's model that throws", () => workflow(scripted('helper', throwing)), 'FAILED'],
    ['a tool that throws with skipSummarization', () => direct(throwing), 'COMPLETED'],
    [
      "a workflow's last tool that throws",
      () =>
        workflow(
          node(() => ({}), { name: 'a' }),
          tool('b', throwing),
        ),
      'COMPLETED',
    ],
  ])('%s fails the task, and its text stays private', async (_, make, theirState) => {
    const { our, their } = await compare(make());
    expect([...summaryOf(our), stateOf(their)]).toEqual(['FAILED', 'The agent failed', theirState]);
    expect(JSON.stringify(our.task)).not.toContain('secret');
  });

  test('an answer that is cut off fails the task, and no later agent runs', async () => {
    const next = vi.fn(() => saying('Published'));
    const subAgents = [scripted('writer', () => saying('Once', { finishReason: 'MAX_TOKENS' })), scripted('b', next)];
    const agent = new SequentialAgent({ name: 'all', subAgents });
    expect(summaryOf(await send(agent))).toEqual([
      'FAILED',
      'The model stopped before the end of its answer: MAX_TOKENS',
    ]);
    expect(next).not.toHaveBeenCalled();
    expect(stateOf(await (await theirs(agent)).send('Hi'))).toBe('COMPLETED');
  });

  test.each([
    [[], ['FAILED', 'The model gave no answer']],
    [[saying('Done')], ['COMPLETED', 'Done']],
  ])('an empty response after %j', async (before, summary) => {
    const empty = { errorCode: 'STOP', finishReason: 'STOP' };
    expect(summaryOf(await send(scripted('helper', () => [...before, empty])))).toEqual(summary);
  });

  test('a node that succeeds on a retry completes the task', async () => {
    let attempts = 0;
    const flaky = scripted('helper', () =>
      attempts++ % 2 ? streaming('Sun', 'ny') : [saying('Rai', { partial: true }), { errorCode: '503' }],
    );
    const { our, their } = await compare(workflow(node(flaky, { retryConfig: { maxAttempts: 2, initialDelay: 0 } })));
    expect([...summaryOf(our), stateOf(their)]).toEqual(['COMPLETED', 'Sunny', 'FAILED']);
  });

  test("a workflow's last tool gives its result, and the tools before it stay private", async () => {
    const start = node(() => createEvent({ output: {} }), { name: 'start' });
    const agent = workflow(
      start,
      tool('a', () => ({ key: 'secret' })),
      tool('b', () => ({ total: 3 })),
    );
    const { our, their } = await compare(agent);
    expect([partsOf(our), partsOf(their).at(-1).data.response]).toEqual([[{ data: { total: 3 } }], { total: 3 }]);
  });

  test('a node that is called as a tool is private, and does not pause the task', async () => {
    const look = new NodeTool(node(() => 'found', { name: 'look', inputSchema: z.object({}) }));
    const { our, their } = await compare(using(look));
    expect([...summaryOf(our), stateOf(their)]).toEqual(['COMPLETED', 'Heard {"result":"found"}', 'INPUT_REQUIRED']);
  });

  test('a cancel reaches ADK', async () => {
    let signal;
    class Waiting extends BaseAgent {
      async *runAsyncImpl({ abortSignal }) {
        signal = abortSignal;
        yield createEvent({ author: this.name, ...saying('Wait', { partial: true }) });
        await aborted(abortSignal);
      }
    }
    const remote = await ours(new Waiting({ name: 'waiting' }));
    for await (const { update } of remote.stream('Hi')) if (update?.artifactUpdate) await remote.cancel();
    expect(signal.aborted).toBe(true);
  });
});

describe('saved artifacts', () => {
  const saver = () =>
    using(
      tool('save', async (_, context) => {
        await context.saveArtifact('chart.png', { inlineData: { data: 'AAAA', mimeType: 'image/png' } });
        await context.saveArtifact('chart.png', { inlineData: { data: 'AAEC', mimeType: 'image/png' } });
        await context.saveArtifact('user:notes.txt', { text: 'é' });
        return 'saved';
      }),
    );
  const FILES = [
    { raw: 'AAEC', mediaType: 'image/png', filename: 'chart.png' },
    { raw: 'w6k=', mediaType: 'text/plain', filename: 'user:notes.txt' },
  ];
  const filesOf = (outcome) => partsOf(outcome).filter(({ raw }) => raw);

  test("reach the caller, which they do not on ADK's server", async () => {
    const { our, their } = await compare(saver());
    expect([filesOf(our), filesOf(their)]).toEqual([FILES, []]);
  });

  test('can be held back', async () => {
    expect(filesOf(await send(saver(), { sendsArtifact: (name) => name.endsWith('.png') }))).toEqual([FILES[0]]);
  });

  test('text that a code executor has saved unencoded arrives whole', async () => {
    const save = (_, context) => context.saveArtifact('a.csv', { inlineData: { data: 'a,b\n', mimeType: 'text/csv' } });
    expect(atob(filesOf(await send(using(tool('save', save))))[0].raw)).toBe('a,b\n');
  });

  test.each([undefined, () => ({ id: 'auth0|a/b', issuer: 'https://issuer.example' })])(
    'FileArtifactService takes the ids of caller %#',
    async (authenticate) => {
      const services = {
        sessionService: new InMemorySessionService(),
        artifactService: new FileArtifactService(scratchFolder()),
      };
      const { url } = await host(fromAdk(new Runner({ appName: 'app', agent: saver(), ...services })), {
        authenticate,
      });
      const outcome = await new RemoteA2aAgent(url, { contextId: 'a b/c' }).send('Hi');
      expect([outcome.text, filesOf(outcome)]).toEqual(['Heard {"result":"saved"}', FILES]);
    },
  );
});

describe('questions and long-running tools', () => {
  const longRunning = (result) =>
    new LongRunningFunctionTool({ name: 'build', description: 'Builds', execute: () => result });

  test.each([
    [undefined, 'INPUT_REQUIRED'],
    [{ ticket: 7 }, 'COMPLETED'],
  ])('after the first result %j, text gives %s, and later results are taken, as on ADK', async (first, afterText) => {
    const { our, their } = await compare(using(longRunning(first)), async (remote) => {
      const outcome = await remote.send('Hi');
      const afterwards = await remote.send('Is it done?');
      const last = await remote.send(responseTo(callsOf(outcome)[0], { done: true }));
      return [stateOf(outcome), stateOf(afterwards), stateOf(last), textsOf(last).at(-1)];
    });
    expect(our).toEqual(['INPUT_REQUIRED', afterText, 'COMPLETED', 'Heard {"done":true}']);
    expect(their).toEqual(our);
  });

  test('with pauseOnToolCalls, the caller runs the tool', async () => {
    const remote = await ours(using(tool('look', () => 'ours')), { runConfig: { pauseOnToolCalls: true } });
    const [call] = callsOf(await remote.send('Hi'));
    expect((await remote.send(responseTo(call, { result: 'theirs' }))).text).toBe('Heard {"result":"theirs"}');
  });

  test('text that names an option is the choice', async () => {
    const remote = await ours(using(getUserChoiceTool, { options: ['red', 'blue'] }));
    expect(summaryOf(await remote.send('Hi'))).toEqual(['INPUT_REQUIRED', 'Choose one of: red, blue']);
    expect(stateOf(await remote.send('green'))).toBe('INPUT_REQUIRED');
    expect(summaryOf(await remote.send('blue'))).toEqual(['COMPLETED', 'Heard {"result":"blue"}']);
  });

  const asking = (fields) => node(() => new RequestInput({ message: 'Which city?', ...fields }), { name: 'ask' });
  const forecast = () => node((_, city) => `Sunny in ${city.name ?? city}`, { name: 'forecast' });

  test("text answers a workflow's question, where ADK's server asks again", async () => {
    const { our, their } = await compare(workflow(asking(), forecast()), async (remote) => [
      summaryOf(await remote.send('Hi')),
      summaryOf(await remote.send('Oslo')),
    ]);
    expect(our).toEqual([
      ['INPUT_REQUIRED', 'Which city?'],
      ['COMPLETED', 'Sunny in Oslo'],
    ]);
    expect(their.map(([state]) => state)).toEqual(['INPUT_REQUIRED', 'INPUT_REQUIRED']);
  });

  test("text answers a model's question", async () => {
    let calls = 0;
    const respond = (contents) =>
      calls++ ? saying(contents.at(-1).parts[0].text) : calling('adk_request_input', { message: 'Which city?' });
    const remote = await ours(scripted('helper', respond, { tools: [requestInputTool] }));
    expect([(await remote.send('Hi')).text, (await remote.send('Oslo')).text]).toEqual(['Which city?', 'Oslo']);
  });

  test('a question from a node that is called as a tool is the only one asked', async () => {
    const flow = new Workflow({ name: 'flow', inputSchema: z.object({}), edges: [['START', asking(), forecast()]] });
    const remote = await ours(using(new NodeTool(flow)));
    const calls = callsOf(await remote.send('Hi'));
    expect(calls).toMatchObject([{ name: 'adk_request_input' }]);
    expect(summaryOf(await remote.send(responseTo(calls[0], { result: 'Oslo' })))).toEqual([
      'COMPLETED',
      'Heard {"result":"Sunny in Oslo"}',
    ]);
  });

  test('an answer that does not fit the schema can be given again', async () => {
    const remote = await ours(workflow(asking({ responseSchema: z.object({ name: z.string() }) }), forecast()));
    const [call] = callsOf(await remote.send('Hi'));
    expect(summaryOf(await remote.send(responseTo(call, { name: 5 })))).toEqual([
      'INPUT_REQUIRED',
      expect.stringContaining("at 'name'"),
    ]);
    expect(summaryOf(await remote.send(responseTo(call, { name: 'Oslo' })))).toEqual(['COMPLETED', 'Sunny in Oslo']);
  });
});

test('a tool runs once when two tasks of a conversation approve it at once, on two replicas', async () => {
  const execute = vi.fn(() => delay(50, 'Done'));
  const runner = new InMemoryRunner({ agent: using(tool('refund', execute, { requireConfirmation: true })) });
  const { sessionService } = runner;
  const getSession = sessionService.getSession.bind(sessionService);
  // As slow as a database.
  sessionService.getSession = async (key) => (await Promise.all([getSession(key), delay(20)]))[0];
  const open = await SHARED_STORES[0].share();
  const callers = [];
  for (const text of ['Refund', 'Hello?']) {
    const agent = fromAdk(runner, { runConfig: { allowRemoteToolConfirmation: true } });
    callers.push(new RemoteA2aAgent((await host(agent, { store: open() })).url, { contextId: 'shared' }));
    await callers.at(-1).send(text);
  }
  const approval = responseTo(callsOf(callers[0])[0], { confirmed: true });
  const outcomes = await Promise.all(callers.map((caller) => caller.send(approval)));
  expect([execute.mock.calls.length, outcomes.map(stateOf).sort()]).toEqual([1, ['COMPLETED', 'REJECTED']]);
});
