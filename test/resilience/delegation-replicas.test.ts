import { describe, expect, test } from 'vitest';
import { all, apiKeyAuth, completed, inputRequired, RemoteA2aAgent, textOf } from '../../src/index.ts';
import { sha256 } from '../../src/model/hash.ts';
import { bothStock, SHARED_STORES, stockDelegate, watched } from '../support/delegates.ts';
import { answerOf, ask, host } from '../support/hosting.ts';
import { collect } from '../support/http.ts';
import { stateOf } from '../support/scenarios.ts';

const KEYS = { authenticate: apiKeyAuth({ alice: 'a', bob: 'b' }) };

describe.for(SHARED_STORES)('on $name, with each call on a new server', ({ share, skip }) => {
  const it = test.skipIf(skip);

  /** `makeRun` is called for each server, as an agent's module is run by each process. */
  async function restarting(makeRun) {
    const open = await share();
    return async (operation, request, key = 'a', make = makeRun) => {
      const { remote, hosted: server } = await host(make(), { ...KEYS, store: open() });
      return remote[operation](request, { headers: { 'x-api-key': key } }).finally(() => server.close());
    };
  }

  it('several delegates wait at once, each gets its own answer, and nothing runs or shows twice', async () => {
    const [old, recent] = await bothStock();
    const seen = [];
    const call = await restarting(() => {
      const [a, b] = [old.make(), recent.make()];
      return async function* (turn) {
        seen.push([
          yield* a.delegate(turn, { input: 'refund', key: 'refund' }),
          yield* b.delegate(turn, { input: 'fail' }),
        ]);
        const outcomes = yield* all(
          a.delegate(turn, { input: 'ask a' }),
          b.delegate(turn, { input: 'reply' }),
          b.delegate(turn, { input: 'ask b' }),
        );
        yield completed(outcomes.map(({ text }) => text).join());
      };
    });
    const { id: taskId } = (await call('sendMessage', ask('go'))).task;
    expect(stateOf(await call('sendMessage', ask('Oslo', { taskId })))).toBe('INPUT_REQUIRED');
    const { task } = await call('sendMessage', ask('Rome', { taskId }));
    expect(textOf(task.status.message)).toBe('Oslo,A direct reply,Rome');
    expect(task.artifacts.map((one) => textOf(one))).toEqual(['refund', 'A direct reply', 'Oslo', 'Rome']);
    expect([old.heard(), recent.heard().sort()]).toEqual([
      ['refund', 'ask a', 'Oslo'],
      ['Rome', 'ask b', 'fail', 'reply'],
    ]);
    expect(seen).toEqual([seen[0], seen[0], seen[0]]);
  });

  it('a cancel reaches every paused delegate, with the credentials that own its task', async () => {
    const { url } = await host(() => inputRequired('Which?'), KEYS);
    const [other, guarded] = await Promise.all(
      ['a', 'b'].map((token) => watched(url, { headers: { 'x-api-key': token } })),
    );
    const asked = [];
    const bare = await host(({ taskId }) => asked.push(taskId) && inputRequired('Which?'));
    const call = await restarting(() => {
      const remote = guarded.make();
      other.make();
      return (turn) => all(remote.delegate(turn), new RemoteA2aAgent(bare.url).delegate(turn));
    });
    const { id } = (await call('sendMessage', ask('go'))).task;
    await call('cancelTask', { id });
    expect([await guarded.states(), stateOf({ task: await bare.remote.getTask({ id: asked[0] }) })]).toEqual([
      ['CANCELED'],
      'CANCELED',
    ]);
  });

  it('two callers who name the same context each keep their own at the delegate, and their own question', async () => {
    const delegate = await stockDelegate('1.0');
    const call = await restarting(() => {
      const remote = delegate.make();
      return (turn) =>
        turn.text === 'hi' ? remote.run(turn) : remote.consult(turn, turn.text).then(({ text }) => text);
    });
    const say = async (text, key) => answerOf((await call('sendMessage', ask(text, { contextId: 'same' }), key)).task);
    expect([await say('ask', 'a'), await say('hi', 'b'), await say('Rome', 'b'), await say('Oslo', 'a')]).toEqual([
      'Which city?',
      'hi',
      'Rome',
      'Oslo',
    ]);
    const [alice, bob, bobAgain] = delegate.contexts();
    expect([alice === bob, bobAgain, delegate.sent.at(-1).contextId]).toEqual([false, bob, alice]);
    expect(await delegate.states()).toEqual(['COMPLETED', 'COMPLETED', 'COMPLETED']);
    expect((await call('listTasks', {})).totalSize).toBe(2);
  });

  it.each(['sendMessage', 'cancelTask'])('a task that the first release left paused takes %s', async (operation) => {
    const [billing, shipping] = await bothStock();
    const call = await restarting(() => {
      const remotes = [billing.make(), shipping.make()];
      return async function* (turn) {
        for (const remote of remotes) yield* remote.run(turn);
      };
    });
    const { id: taskId, contextId } = (await collect(shipping.remote.stream('ask'))).at(-1).task;
    const note = { delegate: sha256(new URL(shipping.url).host), status: 'q', taskId, contextId };
    const status = {
      state: 'TASK_STATE_INPUT_REQUIRED',
      message: { messageId: 'q', parts: [{ text: 'Which city?' }] },
    };
    const released = () => () => ['Refunded ', { statusUpdate: { status, metadata: { 'a2a-interop': note } } }];
    const { id } = (await call('sendMessage', ask('go'), 'a', released)).task;
    if (operation === 'cancelTask') await call(operation, { id });
    else expect(answerOf((await call(operation, ask('Oslo', { taskId: id }))).task)).toBe('Refunded Oslo');
    expect([billing.heard(), await shipping.states()]).toEqual([
      [],
      [operation === 'cancelTask' ? 'CANCELED' : 'COMPLETED'],
    ]);
  });
});
