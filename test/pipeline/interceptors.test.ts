import express from 'express';
import { describe, expect, test, vi } from 'vitest';
import { A2aError, apiKeyAuth, connect, toA2a } from '../../src/index.ts';
import scripted from '../fixtures/scripted.js';
import { HTTP_WIRES, startStockAgent, stockClient, WIRES } from '../peers/index.js';
import { listen } from '../peers/listen.js';
import { answerOf, ask, streamedText } from '../support/hosting.ts';
import { collect, quiet, rpc, V1 } from '../support/http.ts';
import { cardFor, closing, fronted, mockAgent, startGateway, status10, task10 } from '../support/mock-agent.ts';
import { errorName, say, stateOf, textOf } from '../support/scenarios.ts';
import { attachScripted, MAJORS } from '../support/sdk.ts';

/** Each serves the scripted agent, and gives its URL. */
const SERVERS = [
  {
    name: 'toA2a',
    wires: WIRES,
    start: async (options) =>
      (await closing(toA2a(scripted, { log: quiet, ...options })).listen({ port: 0, grpcPort: 0 })).url,
  },
  {
    name: 'gateway',
    wires: WIRES,
    async start(options) {
      const agent = closing(await startStockAgent({ version: '1.0' }));
      return (await startGateway(agent.url, { grpcPort: 0, ...options })).url;
    },
  },
  ...MAJORS.map((sdk) => ({
    name: `the shim under SDK ${sdk.major}`,
    wires: HTTP_WIRES,
    start: async (options) => closing(await listen(attachScripted(express(), sdk, options))).url,
  })),
];

const authenticate = apiKeyAuth({ alice: 'key' });
const KEY = { 'x-api-key': 'key' };

const passing = () => vi.fn((call, next) => next(call));
const callsTo = (interceptor) => interceptor.mock.calls.map(([call]) => call);
const noting = (notes, name) => async (call, next) => {
  notes.push(`${name} in`);
  const result = await next(call);
  notes.push(`${name} out`);
  return result;
};
const withHeaders = (headers) => (call, next) => next({ ...call, headers: { ...call.headers, ...headers } });
const withText = (text) => (call, next) =>
  next({ ...call, request: { ...call.request, message: { ...call.request.message, parts: [{ text }] } } });
const withChunksMarked = (mark) => (call, next) =>
  next({
    ...call,
    onEvent({ artifactUpdate: update, ...others }) {
      if (!update) return call.onEvent(others);
      const parts = [{ text: textOf(update.artifact).trim() + mark }];
      return call.onEvent({ artifactUpdate: { ...update, artifact: { ...update.artifact, parts } } });
    },
  });

/** The ways in which an interceptor can fail before the answer has begun. */
const FAILURES = {
  'at once': (error) => () => {
    throw error;
  },
  later: (error) => () => Promise.reject(error),
};
/** And after. */
const STREAM_FAILURES = {
  'from onEvent': (error) => (call, next) =>
    next({
      ...call,
      onEvent(event) {
        if (event.artifactUpdate) throw error;
        return call.onEvent(event);
      },
    }),
  'after an event of its own': (error) => async (call) => {
    await call.onEvent({ task: task10('WORKING') });
    throw error;
  },
};

describe.each(SERVERS)('on $name', ({ wires, start }) => {
  describe.each(wires)('over $version $binding', (wire) => {
    const through = async (...interceptors) => stockClient(await start({ interceptors }), wire);

    test('the first interceptor is the outermost, and each runs once for a call or a stream', async () => {
      const notes = [];
      const client = await through(noting(notes, 'first'), noting(notes, 'second'));
      const once = ['first in', 'second in', 'second out', 'first out'];
      expect(answerOf((await client.send(say('hi'))).task)).toBe('hi');
      expect(notes.splice(0)).toEqual(once);
      expect(streamedText(await collect(client.stream(say('chunks 3'))))).toBe('0 1 2 ');
      // A client may stop reading at the last event, before the stream has ended.
      await vi.waitFor(() => expect(notes).toEqual(once));
    });

    test('a call has its operation, its request in the shape of 1.0, its headers, its caller and its wire', async () => {
      const interceptor = passing();
      const url = await start({ interceptors: [interceptor], authenticate });
      const client = await stockClient(url, wire, { ...KEY, 'X-Team': 'red' });
      const { id } = (await client.send(say('wait', { wait: false }))).task;
      await client.get(id, 1);
      await client.cancel(id);
      await collect(client.stream(say('hi')));

      const calls = callsTo(interceptor);
      expect(calls).toMatchObject([
        { operation: 'sendMessage', request: { message: { role: 'ROLE_USER' } } },
        { operation: 'getTask', request: { id, historyLength: 1 } },
        { operation: 'cancelTask', request: { id } },
        { operation: 'sendStreamingMessage', request: { message: { role: 'ROLE_USER' } } },
      ]);
      expect(calls[0].request.message.parts).toEqual([{ text: 'wait' }]);
      expect(calls.map(({ onEvent }) => typeof onEvent)).toEqual(['undefined', 'undefined', 'undefined', 'function']);
      expect(
        calls.map(({ headers, caller, version, binding }) => [headers['x-team'], caller.id, version, binding]),
      ).toEqual(Array(4).fill(['red', 'alice', wire.version, wire.binding]));
    });

    test('a stranger is no caller', async () => {
      const interceptor = passing();
      await (await through(interceptor)).send(say('hi'));
      expect(callsTo(interceptor).map(({ caller }) => caller)).toEqual([undefined]);
    });

    test.each([
      ['by a copy', withText('changed')],
      [
        'in place',
        (call, next) => {
          call.request.message.parts = [{ text: 'changed' }];
          return next(call);
        },
      ],
    ])('the request can be changed %s', async (_how, interceptor) => {
      const client = await through(interceptor);
      expect(answerOf((await client.send(say('hi'))).task)).toBe('changed');
      expect(streamedText(await collect(client.stream(say('hi'))))).toBe('changed');
    });

    test('the result can be changed, in the shape of 1.0', async () => {
      const client = await through(async (call, next) => {
        const { task } = await next(call);
        const parts = [{ text: `${task.status.state} ${answerOf(task)}` }];
        return { task: { ...task, artifacts: [{ artifactId: 'a', parts }] } };
      });
      expect(answerOf((await client.send(say('hi'))).task)).toBe('TASK_STATE_COMPLETED hi');
    });

    test('events can be seen and changed, by the innermost first', async () => {
      const seen = [];
      const watching = (call, next) => next({ ...call, onEvent: (event) => seen.push(event) && call.onEvent(event) });
      const client = await through(withChunksMarked('a'), withChunksMarked('b'), watching);
      const events = await collect(client.stream(say('chunks 2')));
      expect([streamedText(events), stateOf(events.at(-1))]).toEqual(['0ba1ba', 'COMPLETED']);
      expect([streamedText(seen), stateOf(seen.at(-1))]).toEqual(['0 1 ', 'COMPLETED']);
    });

    test('an interceptor can answer a call or a stream by itself', async () => {
      const inner = passing();
      const client = await through(async ({ operation, onEvent }) => {
        if (!onEvent) return operation === 'getTask' ? task10('FAILED') : { task: task10('REJECTED') };
        for (const event of [{ task: task10('WORKING') }, status10('CANCELED')]) await onEvent(event);
      }, inner);
      expect(stateOf(await client.send(say('hi')))).toBe('REJECTED');
      expect(stateOf({ task: await client.get('t') })).toBe('FAILED');
      for (const stream of [client.stream(say('hi')), client.subscribe('t')]) {
        const events = await collect(stream);
        expect(events.map(stateOf)).toEqual(['WORKING', 'CANCELED']);
        expect(events[1].statusUpdate.final).toBe(wire.version === '0.3' ? true : undefined);
      }
      expect(inner).not.toHaveBeenCalled();
    });

    test("an interceptor can catch the agent's error", async () => {
      const client = await through((call, next) => next(call).catch(({ code }) => task10('FAILED', { id: code })));
      expect((await client.get('no-such-task')).id).toBe('TASK_NOT_FOUND');
    });

    test.each(Object.keys(FAILURES))('an A2aError thrown %s reaches the caller with its code', async (when) => {
      const client = await through(FAILURES[when](new A2aError('TASK_NOT_FOUND', 'Not for you')));
      expect(await errorName(client.send(say('hi')))).toMatch(/TaskNotFound/);
      expect(await errorName(collect(client.stream(say('hi'))))).toMatch(/TaskNotFound/);
    });

    test.each(Object.keys(STREAM_FAILURES))('an A2aError thrown %s ends the stream with its code', async (when) => {
      const client = await through(STREAM_FAILURES[when](new A2aError('TASK_NOT_FOUND', 'Not for you')));
      const events = client.stream(say('chunks 3'));
      expect((await events.next()).value).toHaveProperty('task');
      expect(await errorName(collect(events))).toMatch(/TaskNotFound/);
    });

    test.each(Object.entries({ ...FAILURES, ...STREAM_FAILURES }))(
      'any other exception thrown %s is a bare internal error',
      async (when, failing) => {
        const remote = await connect(await start({ interceptors: [failing(new Error('secret'))] }), wire);
        const attempts = [collect(remote.sendStreamingMessage(ask('hi')))];
        if (when in FAILURES) attempts.push(remote.sendMessage(ask('hi')));
        for (const { reason } of await Promise.allSettled(attempts)) {
          expect(reason).toMatchObject({ code: 'INTERNAL_ERROR', message: 'Internal error' });
          expect(JSON.stringify(reason.details)).not.toContain('secret');
        }
      },
    );

    test('a caller that is refused meets no interceptor, and learns nothing of its params', async () => {
      const interceptor = passing();
      const remote = await connect(await start({ interceptors: [interceptor], authenticate }), wire);
      const invalid = ask('', { parts: [] });
      for (const request of [ask('hi'), invalid]) {
        await expect(remote.sendMessage(request)).rejects.toMatchObject({ code: 'UNAUTHENTICATED' });
        await expect(collect(remote.sendStreamingMessage(request))).rejects.toMatchObject({ code: 'UNAUTHENTICATED' });
      }
      expect(interceptor).not.toHaveBeenCalled();

      await expect(remote.sendMessage(invalid, { headers: KEY })).rejects.toMatchObject({ code: 'INVALID_PARAMS' });
      await remote.sendMessage(ask('hi'), { headers: KEY });
      expect(callsTo(interceptor).at(-1).caller.id).toBe('alice');
    });
  });
});

describe('on a gateway', () => {
  const task = task10('COMPLETED', { artifacts: [{ artifactId: 'a', parts: [{ text: 'a' }] }] });
  const answer = (call) => (call.method === 'SendStreamingMessage' ? call.stream([{ task }]) : call.result({ task }));

  describe.each(WIRES)('over $version $binding', (wire) => {
    /** The headers that the agent gets with a call and with a stream. */
    async function forwarded(options, headers) {
      const { url, calls } = await fronted({}, answer, { grpcPort: 0, ...options });
      const client = await stockClient(url, wire, headers);
      await client.send(say('hi'));
      await collect(client.stream(say('hi')));
      expect(calls).toHaveLength(2);
      return calls.map((call) => call.headers);
    }

    test("the caller's headers can be read after a copy, and only those that were set go to the agent", async () => {
      const second = passing();
      const interceptors = [withHeaders({ a: 'b' }), second];
      const given = { 'x-team': 'red', cookie: 'sid=1', authorization: 'Bearer mine', 'x-request-id': '7' };
      for (const headers of await forwarded({ interceptors }, given)) {
        expect(headers).toMatchObject({ a: 'b', authorization: 'Bearer mine', 'x-request-id': '7' });
        expect([headers['x-team'], headers.cookie]).toEqual([undefined, undefined]);
      }
      expect(callsTo(second).map(({ headers }) => [headers['x-team'], headers.a])).toEqual(Array(2).fill(['red', 'b']));
    });

    test.each([
      ['by a copy', withHeaders({ 'x-team': 'red', 'x-role': 'guest' })],
      [
        'in place',
        (call, next) => {
          call.headers['x-team'] = 'red';
          call.headers['x-role'] = 'guest';
          return next(call);
        },
      ],
    ])('a header that is set %s goes to the agent, whatever the caller sent by that name', async (_how, setting) => {
      const given = { 'x-team': 'red', 'x-role': 'admin', 'x-other': 'mine' };
      for (const headers of await forwarded({ interceptors: [setting] }, given))
        expect([headers['x-team'], headers['x-role'], headers['x-other']]).toEqual(['red', 'guest', undefined]);
    });

    test("the credentials that it checks stop there, though an interceptor copies the call's headers", async () => {
      const given = { ...KEY, authorization: 'Bearer key' };
      for (const headers of await forwarded({ authenticate, interceptors: [withHeaders({ a: 'b' })] }, given))
        expect([headers.a, headers['x-api-key'], headers.authorization]).toEqual(['b', undefined, undefined]);
    });

    test("an interceptor can give the agent credentials in place of the caller's", async () => {
      const interceptors = [withHeaders({ authorization: 'Bearer theirs' })];
      for (const options of [{ interceptors }, { interceptors, authenticate }])
        for (const headers of await forwarded(options, { authorization: 'Bearer key' }))
          expect(headers.authorization).toBe('Bearer theirs');
    });
  });

  test("an agent's own method is intercepted, and can be refused", async () => {
    const guard = vi.fn((call, next) => {
      if (call.request.method === 'acme/erase') throw new A2aError('PERMISSION_DENIED', 'Not through here');
      return next(call);
    });
    const { url, calls } = await fronted(
      {},
      (call) => (call.method === 'acme/watch' ? call.stream([1, 2]) : call.result(call.params)),
      { authenticate, allowMethods: ['acme/search', 'acme/watch'], interceptors: [guard, withHeaders({ a: 'b' })] },
    );
    const invoke = (method, headers = KEY) => rpc(url, method, { n: 1 }, { ...V1, ...headers });
    expect(await invoke('acme/erase')).toMatchObject({ status: 403, json: { error: { message: 'Not through here' } } });
    expect((await invoke('acme/search')).json.result).toEqual({ n: 1 });
    expect((await invoke('acme/watch')).events.map(({ result }) => result)).toEqual([1, 2]);
    expect((await invoke('acme/search', {})).status).toBe(401);

    expect(callsTo(guard).map(({ operation, request, caller }) => [operation, request.method, caller.id])).toEqual(
      ['acme/erase', 'acme/search', 'acme/watch'].map((method) => ['extensionMethod', method, 'alice']),
    );
    expect(calls.map(({ method, headers }) => [method, headers.a, headers['x-api-key']])).toEqual([
      // The gateway first makes sure of the agent's version.
      ['GetTask', 'b', undefined],
      ['acme/search', 'b', undefined],
      ['acme/watch', 'b', undefined],
    ]);
  });

  test("an agent's own interceptors run after the gateway's, and for that agent alone", async () => {
    const notes = [];
    const { url: source } = await mockAgent({}, answer);
    const agents = new Map([
      ['/one', { source, interceptors: [noting(notes, 'own')] }],
      ['/other', { source }],
    ]);
    const { url } = await startGateway(agents, { interceptors: [noting(notes, 'shared')] });
    await rpc(`${url}/one`, 'SendMessage', ask('hi'));
    expect(notes.splice(0)).toEqual(['shared in', 'own in', 'own out', 'shared out']);
    await rpc(`${url}/other`, 'SendMessage', ask('hi'));
    expect(notes).toEqual(['shared in', 'shared out']);
  });
});

describe('on connect', () => {
  describe.each(WIRES)('to a stock agent of $version $binding', (wire) => {
    const through = async (...interceptors) => connect(closing(await startStockAgent(wire)).url, { interceptors });

    test('the first interceptor is the outermost, and each runs once for a call or a stream', async () => {
      const [notes, last] = [[], passing()];
      const remote = await through(noting(notes, 'first'), noting(notes, 'second'), last);
      const { id } = (await remote.sendMessage(ask('hi'))).task;
      await remote.getTask({ id }, { headers: { 'x-team': 'red' } });
      await collect(remote.sendStreamingMessage(ask('chunks 3')));
      expect(notes).toEqual(Array(3).fill(['first in', 'second in', 'second out', 'first out']).flat());
      expect(callsTo(last)).toMatchObject([
        { operation: 'sendMessage', request: { message: { role: 'ROLE_USER', parts: [{ text: 'hi' }] } } },
        { operation: 'getTask', request: { id }, headers: { 'x-team': 'red' } },
        { operation: 'sendStreamingMessage', onEvent: expect.any(Function) },
      ]);
    });

    test('the request and the events can be changed', async () => {
      const remote = await through(withText('chunks 2'), withChunksMarked('a'));
      expect(streamedText(await collect(remote.sendStreamingMessage(ask('hi'))))).toBe('0a1a');
    });
  });

  test('a header that is set goes to the agent, with the rest', async () => {
    const agent = await mockAgent({}, (call) => call.result(task10()));
    const remote = await connect(agent.url, { headers: { always: '1' }, interceptors: [withHeaders({ set: '2' })] });
    await remote.getTask({ id: 't' }, { headers: { once: '3' } });
    expect(agent.calls[0].headers).toMatchObject({ always: '1', set: '2', once: '3' });
  });

  test.each(Object.keys(FAILURES))('an error thrown %s rejects the call, which is not made', async (when) => {
    const agent = await mockAgent({}, (call) => call.result({ task: task10() }));
    const error = new A2aError('RATE_LIMITED', 'Over budget');
    const remote = await connect(agent.url, { interceptors: [FAILURES[when](error)] });
    await expect(remote.sendMessage(ask('hi'))).rejects.toBe(error);
    await expect(collect(remote.sendStreamingMessage(ask('hi')))).rejects.toBe(error);
    expect(agent.calls).toEqual([]);
  });
});

describe.each(SERVERS)('on $name, a careless interceptor', ({ start }) => {
  test('that writes the call out afresh does not make it anonymous', async () => {
    const afresh = ({ operation, request, headers, onEvent }, next) => next({ operation, request, headers, onEvent });
    const after = passing();
    const remote = await connect(await start({ authenticate, interceptors: [afresh, after] }), { headers: KEY });
    expect(streamedText(await collect(remote.sendStreamingMessage(ask('hi'))))).toBe('hi');
    expect(callsTo(after)).toMatchObject([
      { caller: { id: 'alice' }, version: '1.0', signal: expect.any(AbortSignal) },
    ]);
  });

  test('that gives no answer fails the call, a stream too', async () => {
    const remote = await connect(await start({ interceptors: [async () => {}] }));
    await expect(remote.sendMessage(ask('hi'))).rejects.toThrow('An interceptor gave no answer');
    const { events } = await rpc(remote.wire.url, 'SendStreamingMessage', ask('hi'), V1);
    expect(events).toMatchObject([{ error: { message: expect.stringContaining('An interceptor gave no answer') } }]);
  });
});

test('an agent whose headers are undefined is not sent the shared ones', async () => {
  const agent = await mockAgent({}, (call) => call.result({ task: task10() }));
  const agents = new Map([['/p', { source: agent.url, headers: undefined }]]);
  const { url } = await startGateway(agents, { headers: { authorization: 'Bearer shared' } });
  await rpc(`${url}/p`, 'SendMessage', ask('hi'), V1);
  expect(agent.calls.map(({ headers }) => headers.authorization)).toEqual([undefined]);
});

test('a call that is repeated after the agent has moved has the keys of its new card', async () => {
  const secured = (name) => ({ securitySchemes: { key: { apiKeySecurityScheme: { location: 'header', name } } } });
  const [before, after] = [
    await mockAgent({}, () => {}),
    await mockAgent({}, (call) => call.result({ task: task10() })),
  ];
  const card = { ...cardFor('1.0', `${before.url}/a2a`), ...secured('x-old') };
  const cards = await mockAgent({ card: () => card }, () => {});
  const { url } = await startGateway(cards.url, {
    allowOrigins: [before.url, after.url],
    interceptors: [withHeaders({ a: 'b' })],
  });
  await connect(url);
  await before.close();
  Object.assign(card, cardFor('1.0', `${after.url}/a2a`), secured('x-new'));
  await rpc(url, 'SendMessage', ask('hi'), { ...V1, 'x-old': 'old', 'x-new': 'new' });
  expect(after.calls.map(({ headers }) => [headers['x-old'], headers['x-new'], headers.a])).toEqual([
    [undefined, 'new', 'b'],
  ]);
});
