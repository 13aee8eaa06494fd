import { Socket } from 'node:net';
import { afterEach, expect, test, vi } from 'vitest';
import { testAgent } from '../../src/entries/testing.ts';
import { apiKeyAuth, inputRequired, RemoteA2aAgent, textOf, working } from '../../src/index.ts';
import { aborted } from '../support/hosting.ts';
import { recordingLog } from '../support/http.ts';
import { closing } from '../support/mock-agent.ts';

const card = { name: 'Test', description: 'Tests' };
const start = (run, options, more) => closing(testAgent({ card, run, ...more }, options));
const who = ({ caller }) => caller?.id ?? 'nobody';
afterEach(() => vi.restoreAllMocks());

test.each([
  ['1.0', 'JSONRPC'],
  ['1.0', 'HTTP+JSON'],
  ['0.3', 'JSONRPC'],
])('a conversation over %s %s opens no socket', async (version, binding) => {
  const connect = vi.spyOn(Socket.prototype, 'connect');
  const remote = start((turn) => (turn.task ? `${turn.text} in ${turn.version}` : inputRequired('Which city?')), {
    version,
    binding,
  });
  expect(remote).toBeInstanceOf(RemoteA2aAgent);
  expect([(await remote.send('hi')).text, (await remote.send('Faro')).text]).toEqual([
    'Which city?',
    `Faro in ${version}`,
  ]);
  expect(connect).not.toHaveBeenCalled();
});

test("a stream is live, a cancel reaches the agent, and the server's rules apply", async () => {
  const remote = start(
    async function* ({ signal }) {
      yield working('Thinking');
      await aborted(signal);
    },
    {},
    { card: { ...card, defaultInputModes: ['text/plain'] } },
  );
  let state;
  for await (const { task } of remote.stream('hi')) {
    ({ state } = task.status);
    if (task.status.message && state === 'TASK_STATE_WORKING') await remote.cancel();
  }
  expect(state).toBe('TASK_STATE_CANCELED');
  await expect(remote.send({ raw: 'AA==', mediaType: 'image/png' })).rejects.toMatchObject({
    code: 'CONTENT_TYPE_NOT_SUPPORTED',
  });
});

test('named callers share the agent, and are kept apart in the same context', async () => {
  const remote = start(async (turn) => `${who(turn)} ${(await turn.history()).map((said) => textOf(said))[0]}`, {
    contextId: 'same',
  });
  const { task } = await remote.as('alice').send('first');
  const answers = [remote.as('alice'), remote.as('bob'), remote.as({ id: 'alice', issuer: 'other' }), remote];
  expect(await Promise.all(answers.map(async (caller) => (await caller.send('next')).text))).toEqual([
    'alice first',
    'bob undefined',
    'alice undefined',
    'nobody undefined',
  ]);
  await expect(remote.as('bob').cancel(task.id)).rejects.toMatchObject({ code: 'TASK_NOT_FOUND' });
  for (const caller of ['', {}, 7, null]) expect(() => remote.as(caller)).toThrow('A caller must be an id');
});

test("a named caller skips the agent's hook, and anyone else meets it", async () => {
  const hooked = (options) => start(who, options, { authenticate: apiKeyAuth({ dana: 'key' }) }).send('hi');
  expect([(await hooked({ caller: 'alice' })).text, (await hooked({ token: 'key' })).text]).toEqual(['alice', 'dana']);
  await expect(hooked()).rejects.toMatchObject({ code: 'UNAUTHENTICATED' });
});

test("an agent that relies on its server's keys takes named callers only", async () => {
  const remote = start(who, {}, { card: { ...card, securitySchemes: { b: { type: 'http', scheme: 'bearer' } } } });
  expect((await remote.as('alice').send('hi')).text).toBe('alice');
  await expect(remote.send('hi')).rejects.toThrow(".as('alice')");
});

test('each exception is printed whole, however often it repeats, and so is an invalid event', async () => {
  const printed = vi.spyOn(console, 'error').mockImplementation(() => {});
  const error = new Error('No such city', { cause: new Error('No map') });
  const remote = start(({ text }) => (text === 'throw' ? Promise.reject(error) : { nonsense: true }));
  for (let count = 0; count < 12; count++) expect((await remote.send('throw')).text).toBe('The agent failed');
  expect(printed.mock.calls).toEqual(Array(12).fill([error]));
  await remote.send('yield');
  expect(printed).toHaveBeenLastCalledWith(expect.stringContaining('The agent yielded an invalid event'));
});

test("onException takes an interceptor's exception too, beside a log of the test's own", async () => {
  const [error, thrown, log] = [new Error('Oops'), [], recordingLog()];
  const server = { log, interceptors: [() => Promise.reject(error)] };
  const remote = start(who, { server, onException: (one) => thrown.push(one) });
  await expect(remote.send('hi')).rejects.toMatchObject({ code: 'INTERNAL_ERROR' });
  expect([thrown, log.lines.map(({ msg }) => msg)]).toEqual([[error], ['a call failed unexpectedly']]);
});

test('it can be the delegate of another', async () => {
  const inner = start(({ text }) => `Sunny in ${text}`);
  expect((await start((turn) => inner.run(turn)).send('Faro')).text).toBe('Sunny in Faro');
});
