import { once } from 'node:events';
import { setTimeout as delay, setImmediate } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { connect } from '../../src/index.ts';
import { collect, http, message03, message10, open, rpc, rpcBody } from '../support/http.ts';
import { chunk10, fronted, mockAgent, status03, status10, task03, task10 } from '../support/mock-agent.ts';

const stream10 = rpcBody('SendStreamingMessage', { message: message10() });
const summary = ({ result, error }) =>
  error
    ? error.code
    : [
        result.kind ?? Object.keys(result)[0],
        (result.task ?? result.statusUpdate ?? result).status?.state,
        result.final && 'final',
      ]
        .filter(Boolean)
        .join(' ');
const working = { task: task10('WORKING') };

describe('a 0.3 caller of a 1.0 agent', () => {
  test.each([
    [
      'sees final at input-required',
      [working, status10('INPUT_REQUIRED'), status10('WORKING')],
      ['task working', 'status-update input-required final'],
    ],
    [
      'goes on past auth-required',
      [working, status10('AUTH_REQUIRED'), status10('COMPLETED')],
      ['task working', 'status-update auth-required', 'status-update completed final'],
    ],
    [
      'sees final when the agent closes at auth-required',
      [working, status10('AUTH_REQUIRED')],
      ['task working', 'status-update auth-required', 'status-update auth-required final'],
    ],
    ['sees final after a finished Task', [{ task: task10() }], ['task completed', 'status-update completed final']],
    [
      "goes on past the last turn's Task",
      [{ task: task10('INPUT_REQUIRED') }, status10('COMPLETED')],
      ['task input-required', 'status-update completed final'],
    ],
    [
      'gets a second Task as updates',
      [working, { task: task10('COMPLETED', { artifacts: [{ artifactId: 'a', parts: [{ text: 'x' }] }] }) }],
      ['task working', 'artifact-update', 'status-update completed final'],
    ],
    [
      'gets a late Message as a chunk',
      [working, { message: message10('a', { role: 'ROLE_AGENT' }) }, status10('COMPLETED')],
      ['task working', 'artifact-update', 'status-update completed final'],
    ],
    [
      'gets an error for a stream that ends early',
      [working, chunk10('a')],
      ['task working', 'artifact-update', -32603],
    ],
  ])('%s', async (_name, sent, expected) => {
    const { url } = await fronted({}, (call) => call.stream(sent));
    expect((await rpc(url, 'message/stream', { message: message03() })).events.map(summary)).toEqual(expected);
  });

  test('is not left waiting on a paused task, and the agent is let go', async () => {
    const { url, calls } = await fronted({}, (call) => call.event({ task: task10('INPUT_REQUIRED') }));
    expect((await rpc(url, 'tasks/resubscribe', { id: 't' })).events.map(summary)).toEqual([
      'task input-required',
      'status-update input-required final',
    ]);
    await vi.waitFor(() => expect(calls[0].response.closed).toBe(true), 10_000);
  });
});

describe('a 1.0 caller of a 0.3 agent', () => {
  test('gets the Task first, and no final', async () => {
    const { url } = await fronted({ version: '0.3' }, (call) =>
      [status03('working', false), status03('auth-required', true)].map(call.event),
    );
    const { events, text } = await http(url, { body: stream10 });
    expect(events.map(summary)).toEqual([
      'task TASK_STATE_SUBMITTED',
      'statusUpdate TASK_STATE_WORKING',
      'statusUpdate TASK_STATE_AUTH_REQUIRED',
    ]);
    expect(text).not.toContain('final');
  });

  test('gets the real Task on subscribing, while the agent is still silent', async () => {
    const artifacts = [{ artifactId: 'a', parts: [{ kind: 'text', text: 'so far' }] }];
    const { url } = await fronted({ version: '0.3' }, (call) =>
      call.method === 'tasks/get' ? call.result(task03('working', { artifacts })) : call.begin(),
    );
    const response = await open(url, { body: rpcBody('SubscribeToTask', { id: 't' }) });
    expect(String(await once(response, 'data'))).toContain('"parts":[{"text":"so far"}]');
    response.destroy();
  });

  test.each([
    [
      'gets a chunk that came between the fetched Task and the subscription',
      ['a ', 'b ', 'c'],
      [['c'], ['a ', 'b ', 'c']],
    ],
    ['gets nothing twice if none came then', ['a ', 'c'], [['c']]],
  ])('%s', async (_, whole, updates) => {
    const artifact = (texts) => ({ artifactId: 'a', parts: texts.map((text) => ({ kind: 'text', text })) });
    const stored = [
      task03('working', { artifacts: [artifact(['a '])] }),
      task03('completed', { artifacts: [artifact(whole)] }),
    ];
    const chunk = { kind: 'artifact-update', taskId: 't', contextId: 'c', artifact: artifact(['c']), append: true };
    const { url } = await fronted({ version: '0.3' }, (call) =>
      call.method === 'tasks/get' ? call.result(stored.shift()) : call.stream([chunk, status03('completed', true)]),
    );
    const events = await collect((await connect(url)).subscribeToTask({ id: 't' }));
    const seen = events.flatMap(({ artifactUpdate }) => artifactUpdate ?? []);
    expect(seen.map(({ artifact }) => artifact.parts.map(({ text }) => text))).toEqual(updates);
    expect(seen.map(({ append }) => append === true)).toEqual([true, false].slice(0, updates.length));
    expect(events.at(-1).statusUpdate.status.state).toBe('TASK_STATE_COMPLETED');
  });
});

test.each([
  ['LF', (json) => `data: ${json}\n\n`],
  ['CRLF, ids and comments', (json) => `: hello\r\nid: 1\r\nretry: 5\r\nevent: message\r\ndata:${json}\r\n\r\n`],
  ['CR', (json) => `data: ${json}\r\r`],
  ['many lines', (json) => `${JSON.stringify(JSON.parse(json), null, 1).replace(/^/gm, 'data: ')}\n\n`],
  ['keep-alive events', (json) => `event: ping\ndata: 12:00\n\ndata:\n\ndata: ${json}\n\n`],
])('SSE framed with %s is read, a byte at a time', async (_name, frame) => {
  const sent = [working, chunk10('é世🌍'), status10('COMPLETED')];
  const { url } = await fronted({ binding: 'HTTP+JSON' }, async ({ begin, response }) => {
    begin();
    for (const byte of Buffer.from(`\uFEFF${sent.map((event) => frame(JSON.stringify(event))).join('')}`)) {
      await new Promise((resolve) => response.write(Buffer.of(byte), resolve));
    }
    // It stays open, so the last event must be delivered without the help of the close.
  });
  const { events } = await rpc(url, 'message/stream', { message: message03() });
  expect(events.map(summary)).toEqual(['task working', 'artifact-update', 'status-update completed final']);
  expect(events[1].result.artifact.parts[0].text).toBe('é世🌍');
});

test.each([
  ['drops its connection', ({ response }) => response.destroy(), 'was cut'],
  [
    'sends an unnamed error',
    ({ response }) => response.end('data: {"jsonrpc":"2.0","id":1,"error":{"code":-32603,"message":"Oops"}}\n\n'),
    'Oops',
  ],
  ['sends garbage', ({ response }) => response.write('data: {nope\n\n'), 'cannot be read'],
  ['sends an endless event', ({ response }) => response.write(`data: ${'x'.repeat(20_000)}`), 'past the limit'],
])('when the agent %s, the stream ends with an error', async (_name, misbehave, message) => {
  const { url } = await fronted(
    {},
    async (call) => {
      call.event(working);
      await delay(20);
      misbehave(call);
    },
    { maxBodyBytes: 10_000 },
  );
  const { events, text } = await http(`${url}/message:stream`, { body: { message: message10() } });
  expect(events).toMatchObject([working, { error: { message: expect.stringContaining(message) } }]);
  expect(text).toContain('event: error\ndata: ');
});

test('an error before the first event is an event on JSON-RPC and a status on HTTP+JSON', async () => {
  const { url } = await fronted({ version: '0.3' }, ({ begin, response }) => {
    begin();
    response.end('event: error\ndata: {"jsonrpc":"2.0","id":1,"error":{"code":-32001,"message":"Gone"}}\n\n');
  });
  expect((await http(url, { body: { ...stream10, id: 'text' } })).events).toMatchObject([
    { id: 'text', error: { code: -32001 } },
  ]);
  expect((await http(`${url}/message:stream`, { body: stream10.params })).status).toBe(404);
});

test('events are relayed one by one, with heartbeats between, past the time-out', async () => {
  const { url, calls } = await fronted({}, (call) => call.event(working), { heartbeatMs: 50, timeoutMs: 100 });
  const response = await open(url, { body: stream10 });
  let text = '';
  response.on('data', (chunk) => {
    text += chunk;
  });
  await vi.waitFor(() => expect(text).toMatch(/WORKING.*\n\n(: \n\n){30}/), 20_000);
  calls[0].stream([chunk10('a'), status10('COMPLETED')]);
  await once(response, 'end');
  expect(text).toContain('COMPLETED');
});

test('a caller that does not read holds the agent back, and then gets everything', async () => {
  const total = 2000;
  let sent = 0;
  const { url } = await fronted({}, async (call) => {
    call.event(working);
    for (; sent < total; sent++) if (!call.event(chunk10('x '.repeat(25_000)))) await once(call.response, 'drain');
    call.stream([status10('COMPLETED')]);
  });
  const response = await open(url, { body: stream10 });
  for (let before = -1; before !== sent; await delay(300)) before = sent;
  expect(sent).toBeLessThan(total / 2);
  let lines = 0;
  for await (const chunk of response) lines += chunk.toString('latin1').split('artifactUpdate').length - 1;
  expect(sent).toBe(total);
  // A name cut across two chunks goes uncounted.
  expect(lines).toBeGreaterThan(total * 0.99);
});

test('an agent stays held back while its caller reads slowly', async () => {
  let sent = 0;
  const agent = await mockAgent({}, async (call) => {
    call.event(working);
    for (; sent < 5000; sent++) if (!call.event(chunk10('x'.repeat(8000)))) await once(call.response, 'drain');
    call.stream([status10('COMPLETED')]);
  });
  const leads = [];
  // Each event makes the source wait, as a reader that is only just behind does.
  const wait = () => (leads.push(sent - leads.length) < 500 ? setImmediate() : 'stop');
  const slowly = (call, next) => next({ ...call, onEvent: (event) => call.onEvent(event) ?? wait() });
  const remote = await connect(agent.url, { interceptors: [slowly] });
  await collect(remote.sendStreamingMessage({ message: message10() }));
  expect(leads.length).toBe(500);
  // The kernel's buffers hold up to about 10 MB.
  expect(Math.max(...leads)).toBeLessThan(2500);
});

test.each(['SendStreamingMessage', 'SendMessage'])(
  "a caller that leaves %s frees the agent's connection",
  async (method) => {
    const { url, calls } = await fronted({}, () => {});
    const caller = new AbortController();
    fetch(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ ...stream10, method }),
      signal: caller.signal,
    }).catch(() => {});
    await vi.waitFor(() => expect(calls).toHaveLength(1));
    caller.abort();
    await vi.waitFor(() => expect(calls[0].response.closed).toBe(true), 10_000);
  },
);
