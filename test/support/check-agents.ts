// Small agents with one fault each, and what `check` must say of them. test/cli holds `check` to this table, and
// test/interop holds it to what the real clients get from the same agents.
import { gzipSync } from 'node:zlib';
import { mockAgent, status03, status10, task03, task10 } from './mock-agent.ts';

export const ANSWER = 'a b';
export const NOT_FOUND = { code: -32001, message: 'Task not found' };
const NO_METHOD = { code: -32601, message: 'Method not found' };
const ALL = 'JavaScript Python Go';
const SSE = { 'content-type': 'text/event-stream' };
const IDS = { taskId: 't', contextId: 'c' };

const artifact03 = (text) => ({ artifactId: 'a', parts: [{ kind: 'text', text }] });
const artifact10 = (text) => ({ artifactId: 'a', parts: [{ text }] });
const chunk03 = (text, append) => ({ kind: 'artifact-update', ...IDS, artifact: artifact03(text), append });
const chunk10 = (text, append) => ({ artifactUpdate: { ...IDS, artifact: artifact10(text), append } });
const message03 = (text) => ({ kind: 'message', messageId: 'm', role: 'agent', parts: artifact03(text).parts });
const message10 = (text) => ({ messageId: 'm', role: 'ROLE_AGENT', parts: [{ text }] });
const done03 = (rest = {}) => task03('completed', { artifacts: [artifact03(ANSWER)], ...rest });
const done10 = (rest = {}) => task10('COMPLETED', { artifacts: [artifact10(ANSWER)], ...rest });
const [BEGIN_03, END_03] = [task03('working'), status03('completed', true)];
const [BEGIN_10, END_10] = [{ task: task10('WORKING') }, status10('COMPLETED')];

/** What a correct agent sends. */
const CORRECT = {
  '0.3 JSONRPC': { task: done03(), result: done03(), events: [BEGIN_03, chunk03('a '), chunk03('b', true), END_03] },
  '0.3 HTTP+JSON': {
    task: done10(),
    result: { task: done10() },
    events: [BEGIN_10, chunk10(ANSWER), { statusUpdate: { ...END_10.statusUpdate, final: true } }],
  },
  '1.0': { task: done10(), result: { task: done10() }, events: [BEGIN_10, chunk10('a '), chunk10('b', true), END_10] },
};

const envelope = (call, result, rest = {}) => JSON.stringify({ jsonrpc: '2.0', id: call.body.id, result, ...rest });
const sse = (call, events, rest) => events.map((event) => `data: ${envelope(call, event, rest)}\n\n`).join('');
const raw = (call, headers, body, status = 200) => call.response.writeHead(status, headers).end(body);
const answering = (result) => (call) => call.result(result);
const streaming = (events) => (call) => call.stream(events);
/** The same faulty result for a message, and as a stream's one event. */
const whole = (result) => ({ send: answering(result), stream: streaming([result]) });
const withEnvelope = (change) => ({
  send: (call, { result }) => call.json(envelope(call, result, change(call))),
  stream: (call, { events }) => raw(call, SSE, sse(call, events, change(call))),
});
const framed = (write, headers = SSE) => ({
  stream: (call, { events }) => raw(call, headers, events.map((event) => write(envelope(call, event))).join('')),
});
const gzipped = (headers) => ({
  send: (call, { result }) =>
    raw(call, { 'content-type': 'application/json', ...headers }, gzipSync(envelope(call, result))),
  stream: (call, { events }) => raw(call, { ...SSE, ...headers }, gzipSync(sse(call, events))),
});
const at = (timestamp, state) => ({ status: { state, timestamp } });
const both = (sdks) => ({ send: sdks, stream: sdks });
const inBothVersions = (name, quirk, changesIn10 = {}) => ({
  [`${name}, in 0.3`]: { ...quirk, version: '0.3' },
  [`${name}, in 1.0`]: { ...quirk, ...changesIn10 },
});

/**
 * `send`, `stream` and `get` replace the correct answers, and `any` all three. `fails` names the SDKs that do not get
 * the answer, `finds` a finding's code and `repair` one of the gateway's. `isBeyondHelp` if the gateway is no fix.
 */
export const QUIRKS = {
  ...inBothVersions('no fault', {}),
  ...inBothVersions('no fault over HTTP+JSON', { binding: 'HTTP+JSON' }),
  ...inBothVersions('no stream, as its card says', {
    card: { capabilities: {} },
    stream: (call) => call.error(NO_METHOD),
  }),
  'one Message for an answer': whole({ message: message10(ANSWER) }),
  'only 1.1 on its card': {
    card: (url) => ({
      supportedInterfaces: [{ url: `${url}/a2a`, protocolBinding: 'JSONRPC', protocolVersion: '1.1' }],
    }),
  },
  'no GetTask': { get: (call) => call.error(NO_METHOD), finds: 'get-task-fails' },
  'a GetTask that crashes': { get: (call) => call.json({}, 500), finds: 'get-task-fails' },
  ...inBothVersions('HTTP 500 for every call', {
    any: (call) => call.json({ detail: 'Oops' }, 500),
    fails: both(ALL),
    finds: 'send-failed',
    isBeyondHelp: true,
  }),
  'an error in mid-stream': {
    stream: (call) =>
      raw(call, SSE, sse(call, [BEGIN_10]) + sse(call, [undefined], { error: { code: -32603, message: 'Oops' } })),
    fails: { stream: ALL },
    finds: 'stream-failed',
    isBeyondHelp: true,
  },
  'only the methods of 0.1': {
    version: '0.3',
    card: { protocolVersion: undefined },
    any: (call) =>
      call.error(
        { 'tasks/get': NOT_FOUND, 'tasks/send': { code: -32602, message: 'No message' } }[call.method] ?? NO_METHOD,
      ),
    fails: both(ALL),
    finds: 'version-too-old',
    isBeyondHelp: true,
  },

  "Agno's routes and Messages": {
    version: '0.3',
    card: (url) => ({ url: `${url}/a2a/v1/message:stream` }),
    any(call) {
      const task = task03('completed', { history: [message03(ANSWER)] });
      if (call.url.endsWith(':send')) return call.result(task);
      if (call.method !== 'message/stream') return call.json({ detail: 'Invalid A2A request' }, 400);
      call.stream([status03('working', false), message03('a '), message03('b'), END_03, task]);
    },
    fails: both(ALL),
    finds: 'answer-incomplete',
    repair: 'endpoint',
  },
  'the answer only in the history': {
    version: '0.3',
    ...whole(task03('completed', { history: [message03(ANSWER)] })),
    fails: both(ALL),
    finds: 'answer-incomplete',
    repair: 'answer-in-history',
  },
  'a send that does not wait': {
    send: answering({ task: task10('SUBMITTED') }),
    fails: { send: ALL },
    finds: 'send-does-not-wait',
    repair: 'waited',
  },
  'timestamps with no zone, in 1.0': {
    ...whole({ task: done10(at('2026-01-31T12:00:00.5', 'TASK_STATE_COMPLETED')) }),
    fails: both('Python Go'),
    finds: 'answer-unreadable',
    repair: 'spelling',
  },
  'timestamps with no zone, in 0.3': {
    version: '0.3',
    ...whole(done03(at('2026-01-31T12:00:00', 'completed'))),
    fails: both('Go'),
    finds: 'answer-unreadable',
  },
  'a first chunk that appends, and a closing whole text': {
    stream: streaming([BEGIN_10, chunk10('a ', true), chunk10(ANSWER), END_10]),
    finds: 'first-chunk-appends',
    repair: 'first-chunk-appends',
  },
  'only chunks that append': {
    version: '0.3',
    stream: streaming([BEGIN_03, chunk03('a ', true), chunk03('b', true), END_03]),
    fails: { stream: 'Python' },
    finds: 'answer-incomplete',
  },
  'a stream with no content': {
    stream: streaming([BEGIN_10, END_10]),
    fails: { stream: ALL },
    finds: 'answer-incomplete',
    repair: 'fetched-answer',
  },
  'Messages as chunks, with no task': {
    stream: streaming(
      [{ ...message10(''), parts: [] }, message10('a '), message10('b')].map((message) => ({ message })),
    ),
    fails: { stream: ALL },
    finds: 'answer-incomplete',
    repair: 'message-chunks',
  },
  "LangGraph's bare updates": {
    stream: streaming([
      BEGIN_10,
      { kind: 'artifact-update', ...chunk10(ANSWER).artifactUpdate },
      { kind: 'status-update', ...END_10.statusUpdate, final: true },
    ]),
    fails: { stream: ALL },
    finds: 'quiet-downgrade',
    repair: 'spelling',
  },
  "1.0's shapes in 0.3": { version: '0.3', ...whole({ task: done10() }), fails: both(ALL), finds: 'version-misstated' },
  'no answer anywhere': {
    ...whole({ task: task10() }),
    get: (call) => (call.params.id === 't' ? call.result(task10()) : call.error(NOT_FOUND)),
    fails: both(ALL),
    finds: 'answer-empty',
    isBeyondHelp: true,
  },
  'a second Task': {
    version: '0.3',
    stream: streaming([BEGIN_03, chunk03(ANSWER), END_03, done03()]),
    fails: { stream: 'Python' },
    finds: 'answer-unreadable',
    repair: 'repeated-task',
  },
  'a stream that stops short': {
    stream: streaming([BEGIN_10, chunk10('a ')]),
    fails: { stream: ALL },
    finds: 'stream-cut',
    isBeyondHelp: true,
  },
  'a stream that it refuses': {
    stream: (call) => call.error(NO_METHOD),
    fails: { stream: ALL },
    finds: 'stream-failed',
    repair: 'stream-from-polling',
  },
  'no send but the stream': {
    send: (call) => call.error(NO_METHOD),
    fails: { send: ALL },
    finds: 'send-failed',
    repair: 'send-from-stream',
  },
  'a task with no state': {
    version: '0.3',
    binding: 'HTTP+JSON',
    ...whole({ task: { id: 't', contextId: 'c', status: {} } }),
    fails: both(ALL),
    finds: 'answer-unreadable',
    isBeyondHelp: true,
  },

  'a state in capitals': {
    version: '0.3',
    ...whole(done03({ status: { state: 'COMPLETED' } })),
    fails: both(ALL),
    finds: 'answer-unreadable',
    repair: 'spelling',
  },
  'a state that is a number': { ...whole({ task: done10({ status: { state: 3 } }) }), fails: both('Go') },
  'a status that is a string': { ...whole({ task: done10({ status: 'TASK_STATE_COMPLETED' }) }), fails: both(ALL) },
  'no kind on a task': { version: '0.3', ...whole(done03({ kind: undefined })), fails: both('JavaScript Go') },
  'type for kind on a part': {
    version: '0.3',
    ...whole(done03({ artifacts: [{ artifactId: 'a', parts: [{ type: 'text', text: ANSWER }] }] })),
    fails: both('JavaScript Go'),
  },
  'no contextId': { version: '0.3', ...whole(done03({ contextId: undefined })), fails: both('Python') },
  'a role of its own': { version: '0.3', ...whole({ ...message03(ANSWER), role: 'assistant' }), fails: both('Python') },
  'a number for an id': { ...whole({ task: done10({ id: 1 }) }), fails: both('Python Go') },
  'a list for metadata': { version: '0.3', ...whole(done03({ metadata: [] })), fails: both('Python Go') },
  'nulls for what is absent': whole({ task: done10({ history: null, metadata: null }), message: null }),
  'a null in a list': { ...whole({ task: done10({ history: [null] }) }), fails: both('JavaScript Python') },
  'a wrong kind in the history': {
    version: '0.3',
    ...whole(done03({ history: [{ ...message03('hello'), kind: 'Message' }] })),
    fails: both('Python'),
  },
  'a field of its own': {
    ...whole({ task: done10({ cost: 1 }) }),
    fails: both('Python'),
    finds: 'answer-unreadable',
    isBeyondHelp: true,
  },
  snake_case: {
    stream: streaming([BEGIN_10, { artifact_update: chunk10(ANSWER).artifactUpdate }, END_10]),
    fails: { stream: 'Go' },
  },
  'parts for content, over HTTP+JSON': {
    version: '0.3',
    binding: 'HTTP+JSON',
    ...whole({ message: message10(ANSWER) }),
    fails: both(ALL),
  },
  'a bare task, over HTTP+JSON': { binding: 'HTTP+JSON', send: answering(done10()), fails: { send: ALL } },

  ...inBothVersions('a JSON-RPC answer on each line', {
    ...framed((json) => `${json}\n`, { 'content-type': 'application/x-ndjson' }),
    fails: { stream: ALL },
    finds: 'answer-unreadable',
    repair: 'framing',
  }),
  ...inBothVersions('events labelled as text', {
    ...framed((json) => `data: ${json}\n\n`, { 'content-type': 'text/plain' }),
    fails: { stream: 'JavaScript Python' },
  }),
  ...inBothVersions(
    'plain JSON for a stream',
    { stream: (call, { result }) => call.result(result), fails: { stream: ALL } },
    { fails: { stream: 'JavaScript Go' } },
  ),
  ...inBothVersions(
    'events over several lines',
    { ...framed((json) => `data: {\ndata: ${json.slice(1)}\n\n`), fails: { stream: 'JavaScript Go' } },
    { fails: { stream: 'Go' } },
  ),
  ...inBothVersions('events for a plain send', {
    send: (call, { events }) => call.stream(events),
    fails: { send: ALL },
    repair: 'framing',
  }),
  'no blank line after its last event': {
    stream: (call, { events }) => raw(call, SSE, sse(call, events).slice(0, -1)),
    fails: { stream: 'Python' },
  },
  'comments and CRLF': framed((json) => `: ping\r\n\r\ndata:${json}\r\n\r\n`),
  'an end mark': {
    stream: (call, { events }) => raw(call, SSE, `${sse(call, events)}data: [DONE]\n\n`),
    fails: { stream: ALL },
  },
  gzip: gzipped({ 'content-encoding': 'gzip' }),
  'gzip with no label': { ...gzipped({}), fails: both(ALL) },
  'status 202': { send: (call, { result }) => call.json(envelope(call, result), 202), fails: { send: 'Go' } },
  ...inBothVersions('a null error', { ...withEnvelope(() => ({ error: null })), fails: both('JavaScript') }),
  ...inBothVersions('ids made into text', {
    ...withEnvelope((call) => ({ id: String(call.body.id) })),
    fails: both('JavaScript'),
  }),
  ...inBothVersions(
    'no jsonrpc field',
    withEnvelope(() => ({ jsonrpc: undefined })),
    { fails: both('JavaScript') },
  ),
  'a fixed id': { ...withEnvelope(() => ({ id: 0 })), fails: both('JavaScript Go') },
  'only numbers for ids': {
    before: (call) => typeof call.body.id === 'string' && call.error({ code: -32600, message: 'Bad id' }),
    fails: both('Python Go'),
  },
  'a demand for an Accept header': {
    before: (call) => !call.headers.accept && call.json({ error: 'Accept header must include application/json' }, 400),
    fails: { send: 'Go' },
    finds: 'accept-refused',
  },
  'a redirect to its address with a slash': {
    before: (call) => call.url === '/a2a' && raw(call, { location: '/a2a/' }, '', 307),
    fails: both('Python'),
    finds: 'redirected',
  },
};

/** The agent's `runs` counts the messages that it was sent. */
export async function quirkyAgent({ version = '1.0', binding = 'JSONRPC', card, before, any, send, stream, get }) {
  const correct = CORRECT[`${version} ${binding}`] ?? CORRECT[version];
  const methods =
    version === '0.3'
      ? ['message/send', 'message/stream', 'tasks/get']
      : ['SendMessage', 'SendStreamingMessage', 'GetTask'];
  const answers = [
    send ?? answering(correct.result),
    stream ?? streaming(correct.events),
    get ??
      ((call) => {
        if ((call.params?.id ?? call.url.split(/[/?]/).at(-2)) === 't') return call.result(correct.task);
        return binding === 'JSONRPC' ? call.error(NOT_FOUND) : call.json(NOT_FOUND, 404);
      }),
  ];
  const agent = await mockAgent({ version, binding, card }, (call) => {
    if (before?.(call)) return;
    if ((call.params ?? call.body)?.message) agent.runs++;
    const index =
      binding === 'JSONRPC'
        ? methods.indexOf(call.method)
        : [':send', ':stream', '/tasks/'].findIndex((end) => call.url.includes(end));
    (any ?? answers[index] ?? ((unknown) => unknown.error(NO_METHOD)))(call, correct);
  });
  return Object.assign(agent, { runs: 0 });
}

/** What `check` says that each SDK gets on the agent's own wire, by the first word of the SDK's name. */
export function verdictsIn({ clients }, { version = '1.0', binding = 'JSONRPC' }) {
  const { sdks } = clients.find((client) => client.version === version && client.binding === binding);
  return Object.fromEntries(
    sdks.map(({ name, ok, send = ok, stream = send }) => [name.split(' ')[0], { ok, send, stream }]),
  );
}
