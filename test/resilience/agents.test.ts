import { expect, test } from 'vitest';
import { NO_WAIT } from '../support/hosting.ts';
import { startCapped, UNRULY } from './servers.ts';

async function withBystander(misbehave) {
  const server = await startCapped(['serve', UNRULY]);
  const bystander = server.send('wait 1000');
  await misbehave(server);
  expect((await bystander).json.result.task.status.state).toBe('TASK_STATE_COMPLETED');
  expect(server.output.stderr).toMatch(/"taskId":.*nothing could catch/);
  expect(server.output.stderr).not.toContain('private detail');
}

test.each(['timer', 'spawn'])('an uncaught exception from a %s fails its own task alone', (command) =>
  withBystander(async ({ send }) => {
    const { status } = (await send(command)).json.result.task;
    expect(status).toMatchObject({ state: 'TASK_STATE_FAILED', message: { parts: [{ text: 'The agent failed' }] } });
  }),
);

test('one that comes after its task has ended changes nothing', () =>
  withBystander(async ({ send, stateOf, printed }) => {
    const { id } = (await send('late')).json.result.task;
    await printed(/nothing could catch/, 'stderr');
    expect(await stateOf(id)).toBe('TASK_STATE_COMPLETED');
  }));

test("one in a listener of the task's signal leaves the task cancelled", () =>
  withBystander(async ({ send, call, stateOf }) => {
    const { id } = (await send('listener', NO_WAIT)).json.result.task;
    await call('CancelTask', { id });
    expect(await stateOf(id)).toBe('TASK_STATE_CANCELED');
  }));

test('a server goes on when nobody reads its log any more', async () => {
  const server = await startCapped(['serve', UNRULY]);
  server.child.stderr.destroy();
  for (let count = 0; count < 3; count++) await server.send('timer');
  await server.expectServing();
});
