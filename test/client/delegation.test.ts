import { describe, expect, test, vi } from 'vitest';
import {
  all,
  artifact,
  authRequired,
  completed,
  failed,
  inputRequired,
  RemoteA2aAgent,
  rejected,
  reply,
  textOf,
  working,
} from '../../src/index.ts';
import { deferred } from '../../src/model/async.ts';
import { startStockAgent } from '../peers/index.js';
import { bothStock, stockDelegate, watched } from '../support/delegates.ts';
import { aborted, answerOf, ask, host, NO_WAIT } from '../support/hosting.ts';
import { collect, quiet } from '../support/http.ts';
import { mockAgent, task10 } from '../support/mock-agent.ts';
import { stateOf } from '../support/scenarios.ts';

const hosted = async (run, options) => watched((await host(run, options)).url);
const callerOf = async (run, options) => new RemoteA2aAgent((await host(run, options)).url);
const said = (outcome) => `${stateOf(outcome)}: ${outcome.text}`;

describe('remote.run', () => {
  test("one agent's answer does not replace another's", async () => {
    const [a, b] = await Promise.all(['A', 'B'].map((name) => hosted(() => name)));
    const { remote } = await host(async function* (turn) {
      yield 'Intro ';
      yield* a.remote.run(turn);
      yield* b.remote.run(turn);
    });
    expect(answerOf((await remote.sendMessage(ask('hi'))).task)).toBe('Intro AB');
  });

  test("a cancel that comes before the remote's Task is passed on once that has come", async () => {
    const { url, calls } = await mockAgent(
      {},
      (call) => call.method === 'CancelTask' && call.result(task10('CANCELED')),
    );
    const { remote } = await host((turn) => new RemoteA2aAgent(url).run(turn));
    const { id } = (await remote.sendMessage(ask('hi', {}, NO_WAIT))).task;
    await vi.waitFor(() => expect(calls).toHaveLength(1));
    await remote.cancelTask({ id });
    calls[0].event({ task: task10('WORKING') });
    await vi.waitFor(() => expect(calls[1]).toMatchObject({ method: 'CancelTask', params: { id: 't' } }));
  });

  const ENDINGS = { reply: [reply('Sunny')], status: [completed('Sunny')], both: ['Sunny', completed('Done')] };

  test('lets the agent go on, however the delegate gives its answer', async () => {
    const weather = await hosted(({ text }) => ENDINGS[text]);
    const caller = await callerOf(async function* (turn) {
      yield* weather.remote.run(turn);
      yield artifact('Pack light.');
    });
    for (const how of Object.keys(ENDINGS)) expect(said(await caller.send(how))).toBe('COMPLETED: Sunny\nPack light.');
  });

  test("as all that an agent does, it ends the task as the delegate's ended", async () => {
    const outputs = { ...ENDINGS, fail: [failed('No data')], reject: [rejected('Not mine')] };
    const inner = await hosted(({ text }) => outputs[text]);
    const { remote } = await host(inner.remote);
    const results = await Promise.all(Object.keys(outputs).map((how) => remote.sendMessage(ask(how))));
    expect(
      results.map(({ task, message }) =>
        task ? [stateOf({ task }), textOf(task.status.message), answerOf(task)] : textOf(message),
      ),
    ).toEqual([
      'Sunny',
      ['COMPLETED', 'Sunny', undefined],
      ['COMPLETED', 'Done', 'Sunny'],
      ['FAILED', 'No data', undefined],
      ['REJECTED', 'Not mine', undefined],
    ]);
  });

  test('a failure can be caught', async () => {
    const weather = await stockDelegate('0.3');
    const caller = await callerOf(async function* (turn) {
      try {
        yield* weather.remote.run(turn);
      } catch (error) {
        yield `${error.code}: ${error.message}`;
      }
    });
    expect(said(await caller.send('fail'))).toBe('COMPLETED: AGENT_ERROR: It went wrong');
  });

  test('only the delegate that asked gets the answer, and those after it get the request', async () => {
    const [billing, mail] = await bothStock();
    const shipping = await hosted(({ task, text }) => (task ? `Shipped ${text}` : inputRequired('Which order?')));
    const caller = await callerOf(async function* (turn) {
      for (const { remote } of [billing, shipping, mail]) yield* remote.run(turn);
    });
    expect(said(await caller.send('refund'))).toBe('INPUT_REQUIRED: Which order?');
    expect(said(await caller.send('7'))).toBe('COMPLETED: refund\nShipped 7\nrefund');
    expect([billing, shipping, mail].map(({ heard }) => heard())).toEqual([['refund'], ['refund', '7'], ['refund']]);
  });

  test('what the agent took out of the request stays out after a pause', async () => {
    const [first, second] = await bothStock();
    const caller = await callerOf(async function* (turn) {
      turn.message.parts = [{ text: turn.text.replace('secret', '***') }];
      yield* first.remote.run(turn);
      yield* second.remote.run({ ...turn });
    });
    await caller.send('ask secret');
    await caller.send('Oslo');
    expect(second.heard()).toEqual(['ask ***']);
  });
});

describe.each(['0.3', '1.0'])('delegating to a stock %s agent', (version) => {
  test('streams its progress, and returns each kind of outcome', async () => {
    const { remote } = await stockDelegate(version);
    const outcomes = [];
    const caller = await callerOf(async function* (turn) {
      for (const input of ['chunks 3', 'reply', 'fail']) outcomes.push(yield* remote.delegate(turn, { input }));
    });
    const steps = await collect(caller.stream('go'));
    expect(steps.flatMap(({ update }) => update?.artifactUpdate?.artifact.parts[0].text ?? [])).toEqual([
      '0 ',
      '1 ',
      '2 ',
      'A direct reply',
    ]);
    expect(stateOf(steps.at(-1))).toBe('COMPLETED');
    expect(outcomes.map(({ state, text, parts }) => [state, text, parts])).toEqual([
      ['TASK_STATE_COMPLETED', '0 1 2 ', [{ text: '0 1 2 ' }]],
      ['TASK_STATE_COMPLETED', 'A direct reply', [{ text: 'A direct reply' }]],
      ['TASK_STATE_FAILED', 'It went wrong', [{ text: 'It went wrong' }]],
    ]);
  });

  test('files pass both ways, and a replayed outcome still has them', async () => {
    const { remote } = await stockDelegate(version);
    const parts = [
      { text: 'see' },
      { raw: Buffer.alloc(100_000, 'é').toString('base64'), filename: 'a.bin', mediaType: 'application/pdf' },
      { url: 'https://files.example/b.png', mediaType: 'image/png' },
      { data: { big: 1.5 } },
    ];
    const outcomes = [];
    const caller = await callerOf(async function* (turn) {
      outcomes.push(yield* remote.delegate(turn));
      if (!turn.task) yield inputRequired('Sure?');
    });
    await caller.send(parts);
    expect((await caller.send('yes')).task.artifacts.map((one) => one.parts)).toEqual([parts]);
    expect(outcomes[0].parts).toEqual(parts);
    expect(outcomes[1]).toEqual(outcomes[0]);
  });

  test('a cancel reaches it while it runs, and while it waits', async () => {
    const delegate = await stockDelegate(version);
    const { remote } = await host(async function* (turn) {
      yield* delegate.remote.delegate(turn);
    });
    const running = (await remote.sendMessage(ask('wait', {}, NO_WAIT))).task;
    await delegate.expectStates('WORKING');
    const paused = (await remote.sendMessage(ask('ask'))).task;
    for (const { id } of [running, paused]) await remote.cancelTask({ id });
    await delegate.expectStates('CANCELED', 'CANCELED');
  });
});

test('a delegate that cannot be reached is a failed outcome, whose text has no address', async () => {
  const { url, close } = await startStockAgent({ version: '1.0' });
  await close();
  let outcome;
  const caller = await callerOf(async function* (turn) {
    outcome = yield* new RemoteA2aAgent(url).delegate(turn);
    yield outcome.text;
  });
  expect(said(await caller.send('hi'))).toBe('COMPLETED: The call to another agent failed: UNAVAILABLE');
  expect(outcome).toMatchObject({ state: 'TASK_STATE_FAILED', error: { code: 'UNAVAILABLE' } });
});

test("a delegate's ids reach no caller", async () => {
  const delegate = await hosted(function* ({ taskId, contextId, task }) {
    const [text, metadata] = [`${taskId} in ${contextId}`, { session: contextId, [taskId]: [taskId] }];
    const message = { parts: [{ text }, { data: metadata }], metadata, referenceTaskIds: [taskId] };
    yield { statusUpdate: { status: { state: 'TASK_STATE_WORKING', message }, metadata } };
    yield { artifactUpdate: { artifact: { artifactId: taskId, name: text, ...message }, metadata } };
    yield task ? failed(text) : inputRequired(text);
  });
  const caller = await callerOf(async function* (turn) {
    yield artifact({ data: yield* delegate.remote.delegate(turn) });
  });
  const steps = [...(await collect(caller.stream('go'))), ...(await collect(caller.stream('on')))];
  const { id, contextId, artifacts } = steps.at(-1).task;
  expect(artifacts.at(-1).parts[0].data.text).toBe(`${id} in ${contextId}`);
  expect(delegate.ids()).toHaveLength(2);
  for (const theirs of delegate.ids()) expect(JSON.stringify(steps)).not.toContain(theirs.slice(-8));
});

test("a link that has a delegate's id in it still works", async () => {
  const linkTo = (id) => `https://login.example/?state=${id}`;
  const delegate = await hosted(({ taskId }) =>
    authRequired([`Sign in at ${linkTo(taskId)} for ${taskId}`, { data: { link: linkTo(taskId) } }]),
  );
  const { task } = await (await callerOf(delegate.remote)).send('go');
  const link = linkTo(delegate.ids()[0]);
  expect(task.status.message.parts).toEqual([{ text: `Sign in at ${link} for ${task.id}` }, { data: { link } }]);
});

test("an agent's own text stays on either side of its delegate's", async () => {
  const { remote } = await hosted(() => 'Sunny');
  const caller = await callerOf(async function* (turn) {
    yield 'Forecast:';
    yield* remote.delegate(turn);
    yield* ['Pack ', 'light.'];
  });
  expect(said(await caller.send('go'))).toBe('COMPLETED: Forecast:\nSunny\nPack light.');
});

test.each([
  ['yields another answer', () => ['It is 120'], 'COMPLETED', 'It is 120'],
  ['yields nothing', () => [], 'COMPLETED', ''],
  ['fails too', () => [failed('No')], 'FAILED', 'It is 1'],
])('half an answer from a delegate that failed, when the agent %s', async (_, outputs, state, answer) => {
  const file = { raw: 'AQID', mediaType: 'image/png' };
  const { remote } = await hosted(() => ['It is 1', artifact(file), failed('Oops')]);
  let outcome;
  const caller = await callerOf(async function* (turn) {
    outcome = yield* remote.delegate(turn);
    yield* outputs();
  });
  const { task } = await caller.send('go');
  expect([stateOf({ task }), answerOf(task), task.artifacts[1].parts]).toEqual([state, answer, [file]]);
  expect(answerOf(outcome)).toBe('It is 1');
});

test('an agent that takes another path on the answer fails, and does not send the request elsewhere', async () => {
  const [asking, other] = await bothStock();
  const caller = await callerOf((turn) => (turn.text === 'ask' ? asking : other).remote.run(turn));
  await caller.send('ask');
  expect([said(await caller.send('Lisbon')), other.heard()]).toEqual(['FAILED: The agent failed', []]);
  await asking.expectStates('CANCELED');
});

test('a delegate that has moved during a pause does not do the work again', async () => {
  const [before, after] = await bothStock();
  const other = await hosted(() => 'Shipped');
  const caller = await callerOf(async function* (turn) {
    if (turn.task) yield* other.remote.delegate(turn);
    yield* (turn.task ? after : before).remote.delegate(turn, { input: 'refund' });
    yield inputRequired('Anything else?');
  });
  await caller.send('go');
  expect([stateOf(await caller.send('no')), other.heard(), after.heard()]).toEqual(['FAILED', ['no'], []]);
});

test('a delegate that asks twice shows each of its outputs once, and its outcome has them all', async () => {
  const { remote } = await hosted(function* ({ text }) {
    yield* ['Got ', `${text}.`, working(`Noted ${text}`)];
    if (text !== 'c') yield inputRequired('Next?');
  });
  const caller = await callerOf(async function* (turn) {
    yield completed((yield* remote.delegate(turn)).text);
  });
  const updates = [];
  for (const text of ['a', 'b', 'c']) for await (const { update } of caller.stream(text)) updates.push(update);
  const shown = updates.flatMap(
    (update) => update?.artifactUpdate?.artifact ?? update?.statusUpdate?.status.message ?? [],
  );
  expect(shown.map((one) => textOf(one)).join('')).toBe(
    'Got a.Noted aNext?Got b.Noted bNext?Got c.Noted cGot a.\nGot b.\nGot c.',
  );
});

describe('a request for credentials', () => {
  const thenAdvise = ({ remote }) =>
    callerOf(async function* (turn) {
      yield* all(remote.delegate(turn));
      yield 'Advice';
    });

  test('pauses the agent, and the next message goes to the delegate', async () => {
    const caller = await thenAdvise(
      await hosted(({ task, text }) => (task ? `With ${text}` : authRequired('Sign in'))),
    );
    const steps = await collect(caller.stream('go'));
    expect([stateOf(steps.at(-1)), steps.at(-1).task.artifacts]).toEqual(['AUTH_REQUIRED', undefined]);
    expect(said(await caller.send('token'))).toBe('COMPLETED: With token\nAdvice');
  });

  test.each(['another way', 'in a message'])('from a delegate that keeps running may be met %s', async (how) => {
    const signedIn = deferred();
    const delegate = await hosted(async function* ({ task }) {
      if (!task) {
        yield authRequired('Sign in');
        await signedIn.promise;
      }
      yield 'Done';
    });
    const { url, remote } = await host(async function* (turn) {
      yield* delegate.remote.delegate(turn);
      yield 'Advice';
    });
    const caller = new RemoteA2aAgent(url);
    expect(said(await caller.send('go'))).toBe('AUTH_REQUIRED: Sign in');
    if (how === 'another way') signedIn.resolve();
    else await caller.send('token');
    await expect.poll(async () => answerOf(await remote.getTask({ id: caller.task.id }))).toBe('DoneAdvice');
    await delegate.expectStates('COMPLETED');
  });
});

describe('all', () => {
  test('runs its branches at once, and gives their outcomes in order', async () => {
    const met = deferred();
    const slow = await hosted(() => met.promise.then(() => 'slow'));
    const fast = await hosted(() => met.resolve() ?? 'fast');
    const caller = await callerOf(async function* (turn) {
      const [one, [other], none] = yield* all(slow.remote.delegate(turn), all(fast.remote.delegate(turn)), all());
      yield completed(`${one.text} ${other.text} ${none.length}`);
    });
    expect(textOf((await caller.send('go')).task.status.message)).toBe('slow fast 0');
  });

  test.each([
    ['strings', (text) => text],
    [
      'chunks with no id',
      (text, index) => ({ artifactUpdate: { artifact: { parts: [{ text }] }, append: index > 0 } }),
    ],
  ])('keeps the %s of its branches apart', async (_, toOutput) => {
    async function* say(...words) {
      yield* words.map(toOutput);
    }
    const caller = await callerOf(async function* () {
      yield 'Today:';
      yield* all(say('Paris ', 'is ', 'sunny.'), all(say('Oslo ', 'is ', 'cold.')));
    });
    expect(said(await caller.send('go'))).toBe('COMPLETED: Today:\nParis is sunny.\nOslo is cold.');
  });

  test('takes many delegations to one agent, with no warning from Node', async () => {
    const warn = vi.spyOn(process, 'emitWarning');
    const { remote } = await hosted(({ text }) => text);
    const inputs = [...'abcdefghijkl'];
    const caller = await callerOf(async function* (turn) {
      const outcomes = yield* all(...inputs.map((input) => remote.delegate(turn, { input })));
      yield completed(outcomes.map(({ text }) => text).join());
    });
    expect(textOf((await caller.send('go')).task.status.message)).toBe(inputs.join());
    expect(warn).not.toHaveBeenCalled();
  });

  test.each([
    ['completes', () => completed(), 'COMPLETED'],
    ['fails', () => failed(), 'FAILED'],
    ['throws', () => Promise.reject(new Error('Oops')), 'FAILED'],
  ])('when the task %s, delegates that run or wait are cancelled', async (_, end, state) => {
    const [running, waiting] = await bothStock();
    async function* ending() {
      await Promise.all([running.expectStates('WORKING'), waiting.expectStates('INPUT_REQUIRED')]);
      yield await end();
    }
    const caller = await callerOf((turn) =>
      all(running.remote.delegate(turn, { input: 'wait' }), waiting.remote.delegate(turn, { input: 'ask' }), ending()),
    );
    expect(stateOf(await caller.send('go'))).toBe(state);
    await Promise.all([running.expectStates('CANCELED'), waiting.expectStates('CANCELED')]);
  });
});

test('mistakes are named', async () => {
  const [a, b] = await bothStock();
  const errors = [];
  const caller = await callerOf(async function* (turn) {
    const attempts = turn.task
      ? [() => b.remote.delegate(turn, { key: 'k' })]
      : [
          () => a.remote.delegate(turn, { key: 'k' }),
          () => a.remote.delegate(turn, { key: 'k' }),
          () => a.remote.delegate(turn, 'hi'),
          () => a.remote.delegate(turn, { text: 'hi' }),
          () => a.remote.delegate(turn, { input: 7 }),
          () => a.remote.delegate({ input: 'hi' }),
          () => all([a.remote.delegate(turn)]),
        ];
    for (const attempt of attempts) {
      try {
        yield* attempt();
      } catch (error) {
        errors.push(error.message);
      }
    }
    yield inputRequired('More?');
  });
  await caller.send('one');
  await caller.send('two');
  const causes = [
    'Two delegations',
    'its options',
    'no option "text"',
    'The input',
    'the turn',
    'arguments',
    'another agent',
  ];
  expect(errors).toEqual(causes.map((cause) => expect.stringContaining(cause)));
  expect([a.heard(), b.heard()]).toEqual([['one'], []]);
});

test('a cancel that a delegate refuses is logged', async () => {
  const { url } = await mockAgent({}, (call) =>
    call.method === 'CancelTask'
      ? call.error({ code: -32603, message: 'No' })
      : call.stream([{ task: task10('INPUT_REQUIRED') }]),
  );
  const warn = vi.fn();
  const caller = await callerOf(new RemoteA2aAgent(url), { log: { ...quiet, warn } });
  await caller.send('go');
  await caller.cancel();
  await vi.waitFor(() => expect(JSON.stringify(warn.mock.calls)).toContain('a delegate could not be cancelled'));
});

describe('consult', () => {
  const consulting = (remote) => async (turn) => {
    const outcomes = await Promise.all(turn.text.split(',').map((input) => remote.consult(turn, input)));
    return outcomes.map(({ text }) => text).join();
  };

  test('calls made together each have a task, and are answered in their order', async () => {
    const delegate = await hosted(async ({ task, text }) => {
      if (task) return `${textOf(task.history[0])}=${text}`;
      if (text === 'a') await delegate.expectStates('INPUT_REQUIRED', 'WORKING');
      return inputRequired(`${text}?`);
    });
    const caller = await callerOf(consulting(delegate.remote));
    expect((await caller.send('a,b')).text).toBe('a?,b?');
    expect((await caller.send('1,2')).text).toBe('a=1,b=2');
  });

  test('a cancel reaches a call that runs and one that waits, and the next call starts anew', async () => {
    const delegate = await stockDelegate('1.0');
    const { remote } = await host(consulting(delegate.remote));
    const { id, contextId } = (await remote.sendMessage(ask('ask,wait', {}, NO_WAIT))).task;
    await expect.poll(async () => (await delegate.states()).sort()).toEqual(['INPUT_REQUIRED', 'WORKING']);
    await remote.cancelTask({ id });
    await delegate.expectStates('CANCELED', 'CANCELED');
    expect(answerOf((await remote.sendMessage(ask('hi', { contextId }))).task)).toBe('hi');
  });

  test("a call's own signal cancels only that call", async () => {
    const leaving = new AbortController();
    const delegate = await hosted(async function* ({ signal }) {
      yield 'Begun';
      leaving.abort(new Error('Enough'));
      await aborted(signal);
    });
    const caller = await callerOf((turn) =>
      delegate.remote.consult(turn, 'go', leaving).catch(({ message }) => message),
    );
    expect(said(await caller.send('go'))).toBe('COMPLETED: Enough');
    await delegate.expectStates('CANCELED');
  });
});

test('a task that is cancelled while a card is being fetched sends that delegate nothing', async () => {
  const [fetching, cancelled] = [deferred(), deferred()];
  const { url } = await host(() => 'Done');
  const sent = [];
  const note = (call, next) => sent.push(textOf(call.request.message)) && next(call);
  const slowly = (...request) => fetching.resolve() ?? cancelled.promise.then(() => fetch(...request));
  const delegate = new RemoteA2aAgent(url, { fetch: slowly, interceptors: [note] });
  const { remote } = await host((turn) => delegate.run(turn));
  const { id } = (await remote.sendMessage(ask('refund', {}, NO_WAIT))).task;
  await fetching.promise;
  await remote.cancelTask({ id });
  cancelled.resolve();
  await delegate.send('later');
  expect(sent).toEqual(['later']);
});

test('a conversation starts anew once its delegate has forgotten the context', async () => {
  const { url, calls } = await mockAgent({}, (call) =>
    call.params.message.contextId
      ? call.error({ code: -32602, message: 'Unknown context' })
      : call.stream([{ task: task10('COMPLETED', { artifacts: [{ artifactId: 'a', parts: [{ text: 'Done' }] }] }) }]),
  );
  const caller = await callerOf(new RemoteA2aAgent(url));
  const states = [];
  for (const text of ['a', 'b', 'c']) states.push(stateOf(await caller.send(text)));
  expect([states, calls.length]).toEqual([['COMPLETED', 'FAILED', 'COMPLETED'], 3]);
});
