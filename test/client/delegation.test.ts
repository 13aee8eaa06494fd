import { expect, test, vi } from 'vitest';
import { RemoteA2aAgent } from '../../src/index.ts';
import { answerOf, ask, host, NO_WAIT } from '../support/hosting.ts';
import { mockAgent, task10 } from '../support/mock-agent.ts';

test("one agent's answer does not replace another's", async () => {
  const [a, b] = await Promise.all(['A', 'B'].map(async (name) => new RemoteA2aAgent((await host(() => name)).url)));
  const { remote } = await host(async function* (turn) {
    yield 'Intro ';
    yield* a.run(turn);
    yield* b.run(turn);
  });
  expect(answerOf((await remote.sendMessage(ask('hi'))).task)).toBe('Intro AB');
});

test("a cancel that comes before the remote's Task is passed on once that has come", async () => {
  const { url, calls } = await mockAgent({}, (call) => call.method === 'CancelTask' && call.result(task10('CANCELED')));
  const { remote } = await host((turn) => new RemoteA2aAgent(url).run(turn));
  const { id } = (await remote.sendMessage(ask('hi', {}, NO_WAIT))).task;
  await vi.waitFor(() => expect(calls).toHaveLength(1));
  await remote.cancelTask({ id });
  calls[0].event({ task: task10('WORKING') });
  await vi.waitFor(() => expect(calls[1]).toMatchObject({ method: 'CancelTask', params: { id: 't' } }));
});
