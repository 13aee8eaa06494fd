import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, scratchFolder, startServer, startWithAdmin } from '../support/cli.ts';
import { http } from '../support/http.ts';
import { mockAgent } from '../support/mock-agent.ts';
import { send03, send10, statusText, watchedGateway, works } from '../support/status.ts';

test('an agent that hangs holds up neither the page nor /readyz, gets one probe at a time, and recovers', async () => {
  let answer = () => {};
  const agent = await mockAgent({}, (call) => answer(call));
  const server = await watchedGateway(agent.url);
  const readiness = async () => (await http(`${server.url}/readyz`)).status;
  expect(await statusText(server)).toContain('No answer has come yet');
  expect([await readiness(), await readiness(), agent.calls.length]).toEqual([503, 503, 1]);
  await expect.poll(() => statusText(server), { timeout: 10_000 }).toContain('did not answer within 5 s');
  answer = works;
  await expect.poll(readiness, { timeout: 10_000 }).toBe(200);
});

test('a copy with no admin port that is killed has told the others of its 0.3 caller', async () => {
  const serve = ['serve', join(ROOT, 'test/fixtures/scripted.js'), '--store', `sqlite:${join(scratchFolder(), 'db')}`];
  const [watched, other] = await Promise.all([startWithAdmin(serve), startServer(serve)]);
  const text = () => statusText({ adminUrl: watched.admin });
  await send10(watched.url);
  await send03(other.url, { 'user-agent': 'nightly-job' });
  await expect.poll(text, { timeout: 20_000, interval: 500 }).toContain('nightly-job');
  other.child.kill('SIGKILL');
  await other.exited;
  expect(await text()).toContain('Not yet. 1 call (50%) spoke 0.3');
});
