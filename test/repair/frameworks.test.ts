// What the real frameworks of ../frameworks showed, as mocks.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { connect, inputRequired, RemoteA2aAgent } from '../../src/index.ts';
import { answerOf, host } from '../support/hosting.ts';
import { collect, message03, message10 } from '../support/http.ts';
import { chunk10, fronted, mockAgent, status03, status10, task03, task10 } from '../support/mock-agent.ts';
import { ADK, AGENT_FRAMEWORK, readLastChunks, streamAs } from '../support/readings.ts';

describe('Agno', () => {
  const AGNO = { version: '0.3', card: (url) => ({ url: `${url}/a2a/v1/message:stream` }) };
  const said = (text, rest) => message03(text, { role: 'agent', messageId: 'm', taskId: 't', contextId: 'c', ...rest });

  /** `metadata` is that of the stream's closing message, and `lookUp` answers a request that names the context. */
  function agno({ metadata, lookUp }) {
    const closing = task03('completed', { history: [said('a ', { metadata })] });
    return mockAgent(AGNO, (call) => {
      if (call.url.endsWith(':stream'))
        return call.stream([status03('working', false), said('a '), status03('completed', true), closing]);
      if (call.url.endsWith(':send')) return call.result(task03('submitted'));
      return call.params.contextId === 'c' ? lookUp(call) : call.json({ detail: 'contextId is required' }, 400);
    });
  }
  const endOf = async ({ url }) => (await collect(new RemoteA2aAgent(url).stream('hi'))).at(-1).task.status.state;

  test('a task is fetched and cancelled with its context, after a send or a stream', async () => {
    const { url } = await agno({ metadata: { metrics: {} }, lookUp: (call) => call.result(task03('canceled')) });
    const request = { message: message10(), configuration: { returnImmediately: true } };
    for (const begin of [(one) => one.sendMessage(request), (one) => collect(one.sendStreamingMessage(request))]) {
      const agent = await connect(url);
      await begin(agent);
      for (const task of [await agent.getTask({ id: 't' }), await agent.cancelTask({ id: 't' })])
        expect(task.status.state).toBe('TASK_STATE_CANCELED');
    }
  });

  test('a run that fails midway is not a success', async () => {
    expect(await endOf(await agno({ lookUp: (call) => call.result(task03('failed')) }))).toBe('TASK_STATE_FAILED');
  });

  test('a run that has its metrics costs no request', async () => {
    const agent = await agno({ metadata: { metrics: {} } });
    expect([await endOf(agent), agent.calls.length]).toEqual(['TASK_STATE_COMPLETED', 1]);
  });

  test.each([
    ['has completed', (call) => call.result(task03('completed'))],
    ['is not stored', (call) => call.json({ detail: 'Task not found' }, 404)],
  ])('a run with no metrics that %s is a success', async (_, lookUp) => {
    expect(await endOf(await agno({ lookUp }))).toBe('TASK_STATE_COMPLETED');
  });

  test('a run in doubt is not a success while the agent cannot be asked', async () => {
    await expect(endOf(await agno({ lookUp: (call) => call.json({}, 503) }))).rejects.toThrow(/\(task t\)/);
  });
});

describe('LangGraph', () => {
  const file = [{ raw: 'AQID', mediaType: 'image/png' }];
  const langGraph = (message) =>
    mockAgent({ card: (url) => ({ url: `${url}/a2a` }) }, (call) => {
      const [part] = call.params.message.parts;
      if (part.raw) return call.error({ code: -32005, message });
      const artifacts = [{ artifactId: 'a', parts: [{ kind: 'text', text: part.file?.bytes ?? part.text }] }];
      call.result(part.kind ? task03('completed', { artifacts }) : { task: task10('COMPLETED', { artifacts }) });
    });

  test('a file that it cannot read as 1.0 goes as 0.3, and the next message as 1.0 again', async () => {
    const { url, calls } = await langGraph(
      "Unsupported part type. A2A agents support 'text', 'data', and 'file' parts only.",
    );
    const agent = new RemoteA2aAgent(url);
    expect([(await agent.send(file)).text, (await agent.send('hi')).text]).toEqual(['AQID', 'hi']);
    expect(calls.map(({ method }) => method)).toEqual(['SendMessage', 'message/send', 'SendMessage']);
  });

  /** It refuses to give a long history. */
  const storing = (task, answer) =>
    mockAgent({}, (call) => {
      if (call.method !== 'GetTask') return answer(call);
      if (call.params.historyLength > 10) return call.error({ code: -32602, message: 'The length is over 10' });
      call.result(task);
    });
  const emptySuccess = (call) => call.stream([{ task: task10('WORKING') }, chunk10(''), status10('COMPLETED')]);

  test('a task is fetched and polled, though the length of its history is capped', async () => {
    const done = task10('COMPLETED', { artifacts: [{ artifactId: 'b', parts: [{ text: 'a b' }] }] });
    const streaming = new RemoteA2aAgent((await storing(done, emptySuccess)).url);
    expect(answerOf((await collect(streaming.stream('hi'))).at(-1).task)).toBe('a b');
    const hasty = await storing(done, (call) => call.result({ task: task10('WORKING') }));
    expect((await new RemoteA2aAgent(hasty.url).send('hi')).text).toBe('a b');
  });

  test.each(['CANCELED', 'FAILED'])('an empty success whose task is %s is not a success', async (state) => {
    const agent = new RemoteA2aAgent((await storing(task10(state), emptySuccess)).url);
    expect((await collect(agent.stream('hi'))).at(-1).task.status.state).toBe(`TASK_STATE_${state}`);
  });

  test('a file that is refused for what it is goes only once', async () => {
    const { url, calls } = await langGraph('No pictures');
    await expect(new RemoteA2aAgent(url).send(file)).rejects.toThrow('No pictures');
    expect(calls).toHaveLength(1);
  });
});

test("Agent Framework gets Mastra's note of progress as an update, since it joins a Task's to the answer", async () => {
  const status = { state: 'TASK_STATE_WORKING', message: message10('Generating...', { role: 'ROLE_AGENT' }) };
  const { url } = await fronted({}, (call) =>
    call.stream([{ task: task10('', { status }) }, chunk10('a b'), status10('COMPLETED')]),
  );
  const [first, second] = await streamAs(url, AGENT_FRAMEWORK);
  expect([first.task.status, second.statusUpdate.status]).toEqual([{ state: status.state }, status]);
  expect((await streamAs(url, {}))[0].task.status).toEqual(status);
});

describe("ADK gets a closing whole text, though its message has no user's mark", () => {
  async function* run({ task, text }) {
    if (text === 'hi' && !task) return inputRequired('Which?');
    yield 'a ';
    await sleep(20);
    yield 'b';
  }

  test.each([
    ["other agents' words", { text: 'For context: below is a transcript of what another agent did' }],
    ["a tool's result", { data: { name: 'look' }, metadata: { adk_type: 'function_response' } }],
  ])('in %s', async (_, part) => {
    const { url } = await host(run);
    expect(readLastChunks(await streamAs(url, { message: message10('', { parts: [part] }) }))).toBe('a b');
  });

  test('in the answer to a question, where another client gets each word once', async () => {
    const { url } = await host(run);
    async function followUp(first) {
      const [{ task }] = await streamAs(url, first);
      const events = await streamAs(url, { message: message10('That', { taskId: task.id }) });
      return events.flatMap(({ artifactUpdate }) => artifactUpdate?.artifact.parts ?? []).map(({ text }) => text);
    }
    expect((await followUp(ADK)).at(-1)).toBe('a b');
    expect((await followUp({ message: message10('hi') })).join('')).toBe('a b');
  });
});
