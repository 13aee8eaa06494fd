import { expect, test } from 'vitest';
import { connect } from '../../src/index.ts';
import { answerOf, ask, NO_WAIT } from '../support/hosting.ts';
import { collect } from '../support/http.ts';
import { fronted, mockAgent, task03, task10 } from '../support/mock-agent.ts';
import { readStrictly } from '../support/readings.ts';

const NO_STREAM = { card: { capabilities: {} } };
const withText = (state, text) => task10(state, { artifacts: [{ artifactId: 'a', parts: [{ text }] }] });
const methodsOf = (calls) => calls.map(({ method }) => method);

/** Answers a send with a submitted task, and each GetTask with the next of `tasks`. */
const progressing = (tasks) => (call) => {
  if (call.method === 'SendMessage') return call.result({ task: task10('SUBMITTED') });
  const task = tasks.length > 1 ? tasks.shift() : tasks[0];
  return typeof task === 'number' ? call.json({}, task) : call.result(task);
};

test('a send waits through a failed poll, and is not sent again', async () => {
  const { url, calls } = await fronted({}, progressing([task10('WORKING'), 503, withText('COMPLETED', 'a b')]));
  expect(answerOf((await (await connect(url)).sendMessage(ask('hi'))).task)).toBe('a b');
  expect(methodsOf(calls)).toEqual(['SendMessage', 'GetTask', 'GetTask', 'GetTask']);
});

test('a caller that does not want to wait is not made to', async () => {
  const { url, calls } = await fronted({}, progressing([]));
  const { task } = await (await connect(url)).sendMessage(ask('hi', {}, NO_WAIT));
  expect([task.status.state, calls.length]).toEqual(['TASK_STATE_SUBMITTED', 1]);
});

test('a wait ends at the time-out, names the task, and polls less and less often', async () => {
  const { url, calls } = await mockAgent({}, progressing([task10('WORKING')]));
  await expect((await connect(url, { timeoutMs: 1500 })).sendMessage(ask('hi'))).rejects.toMatchObject({
    code: 'TIMEOUT',
    message: expect.stringContaining('(task t)'),
  });
  expect(calls.length).toBeLessThan(9);
});

test('polling stops when the caller leaves', async () => {
  const controller = new AbortController();
  const { url, calls } = await mockAgent({}, (call) => {
    if (call.method === 'GetTask') controller.abort();
    return progressing([task10('WORKING')])(call);
  });
  await expect((await connect(url)).sendMessage(ask('hi'), controller)).rejects.toThrow(/abort/);
  expect(calls).toHaveLength(2);
});

test.each(['sendStreamingMessage', 'subscribeToTask'])('%s is made by polling, each word once', async (operation) => {
  const tasks = [withText('WORKING', 'a '), withText('WORKING', 'a b '), withText('COMPLETED', 'a b c')];
  const { url } = await fronted(NO_STREAM, progressing(tasks));
  const events = await collect((await connect(url))[operation]({ ...ask('hi'), id: 't' }));
  expect(readStrictly(events)).toBe('a b c');
  expect(events.flatMap(({ artifactUpdate }) => artifactUpdate?.artifact.parts ?? []).slice(-2)).toEqual([
    { text: 'b ' },
    { text: 'c' },
  ]);
});

test('a subscription to a paused 0.3 task stays open for its next turn', async () => {
  const states = ['input-required', 'input-required', 'working', 'completed'];
  const artifacts = () => (states.length === 0 ? [{ artifactId: 'a', parts: [{ kind: 'text', text: 'a b' }] }] : []);
  const { url } = await fronted({ version: '0.3' }, (call) =>
    call.result(task03(states.shift(), { artifacts: artifacts() })),
  );
  const events = await collect((await connect(url)).subscribeToTask({ id: 't' }));
  expect(events[0].task.status.state).toBe('TASK_STATE_INPUT_REQUIRED');
  expect(readStrictly(events)).toBe('a b');
});

test("a send that passes on another service's -32601 is not made again as a stream", async () => {
  const hasText = ({ params }) => params.message?.parts.length > 0;
  const { url, calls } = await fronted({}, (call) =>
    call.error(hasText(call) ? { code: -32601, message: 'Method not found' } : { code: -32001, message: 'No task' }),
  );
  await expect((await connect(url)).sendMessage(ask('hi'))).rejects.toThrow();
  expect(methodsOf(calls.filter(hasText))).toEqual(['SendMessage']);
});

test.each([
  ['sendMessage', (call) => call.error({ code: -32603, message: 'The stream broke' })],
  ['sendMessage', (call) => call.response.destroy()],
  ['sendStreamingMessage', (call) => call.json({}, 500)],
  ['sendStreamingMessage', (call) => call.error({ code: -32004, message: 'The task is in a terminal state' })],
])('a %s that may have run is not made another way', async (operation, answer) => {
  const { url, calls } = await fronted({}, answer);
  const result = (await connect(url))[operation](ask('hi'));
  await expect(operation === 'sendMessage' ? result : collect(result)).rejects.toThrow();
  expect(methodsOf(calls).filter((method) => /send/i.test(method))).toHaveLength(1);
});
