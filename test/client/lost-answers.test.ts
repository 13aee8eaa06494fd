import { describe, expect, test } from 'vitest';
import { connect } from '../../src/index.ts';
import { ask } from '../support/hosting.ts';
import { collect } from '../support/http.ts';
import { mockAgent, task03, task10 } from '../support/mock-agent.ts';

const FILLER = 'x\\"'.repeat(5000);
// As Python's 0.3 SDK writes a task, with its id last. A payload names another.
const { id, ...rest } = task10('COMPLETED', { artifacts: [{ artifactId: 'a', parts: [{ text: FILLER }] }] });
const TASK = { metadata: { id: 'other', task: { id: 'other' } }, ...rest, id };

describe.each([
  ['undici', {}],
  ['fetch', { fetch }],
])('on %s', (_, options) => {
  const remoteTo = async (agent, answer, limits = { maxAnswerBytes: 15_000 }) =>
    connect((await mockAgent(agent, answer)).url, { ...options, ...limits });

  test.each([
    [{ binding: 'JSONRPC' }, { task: TASK }],
    [{ binding: 'HTTP+JSON' }, { task: TASK }],
    [{ version: '0.3' }, { metadata: { text: FILLER, id: 'other' }, ...task03() }],
  ])('an answer past the limit names its task (%j)', async (agent, result) => {
    const remote = await remoteTo(agent, (call) => call.result(result));
    await expect(remote.sendMessage(ask('hi'))).rejects.toMatchObject({
      message: expect.stringContaining('past the limit'),
      taskId: 't',
    });
  });

  test("so does a stream's first event", async () => {
    const remote = await remoteTo({}, (call) => call.stream([{ task: { id, ...TASK } }]));
    await expect(collect(remote.sendStreamingMessage(ask('hi')))).rejects.toMatchObject({ taskId: 't' });
  });

  test.each(['end', 'destroy'])('so does an answer that stops halfway, by %s', async (stop) => {
    const remote = await remoteTo({}, ({ response }) =>
      response
        .writeHead(200)
        .write('{"jsonrpc":"2.0","result":{"task":{"id":"t","artif', () => setTimeout(() => response[stop](), 50)),
    );
    await expect(remote.sendMessage(ask('hi'))).rejects.toMatchObject({ taskId: 't' });
  });

  test('what repeats the request does not count against the limit', async () => {
    const answer = (call) => {
      const { message } = call.params;
      call.result({
        task: task10('COMPLETED', { history: [message], artifacts: [{ artifactId: 'a', parts: message.parts }] }),
      });
    };
    const remote = await remoteTo({}, answer, { maxBodyBytes: 25_000 });
    expect((await remote.sendMessage(ask(FILLER))).task.artifacts[0].parts[0].text).toBe(FILLER);
  });

  test('an answer of too many values is not built', async () => {
    const task = task10('COMPLETED', { metadata: { rows: Array(5000).fill({}) } });
    const remote = await remoteTo({}, (call) => call.result({ task }), { maxValues: 1000 });
    await expect(remote.sendMessage(ask('hi'))).rejects.toThrow(/4000 values.*\(task t\)/);
  });
});
