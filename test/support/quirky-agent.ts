import { gzipSync } from 'node:zlib';
import { mockAgent } from './mock-agent.ts';

/** Each way in which an agent may depart from A2A, with its choices. The first choice of each is the correct one. */
export const QUIRKS = {
  version: ['1.0', '0.3'],
  /** How the answer travels in a stream. */
  carrier: ['chunks', 'messages', 'messages with no task', 'growing text', 'nothing'],
  /** Where a whole task has the answer. */
  place: ['artifact', 'history'],
  firstChunkAppends: [false, true],
  closingWhole: [false, true],
  emptyMessages: [false, true],
  firstTask: [true, false],
  lastTask: [false, true],
  /** The last chunk comes after the final status. */
  lateChunk: [false, true],
  spelling: ['spec', 'snake case', 'bare objects', 'status as text'],
  framing: ['sse', 'ndjson', 'sse labelled json'],
  gzip: [false, true],
  send: ['waits', 'returns at once', 'answers with events', 'missing'],
  stream: ['streams', 'not in the card', 'refused'],
};

export const CORRECT = Object.fromEntries(Object.entries(QUIRKS).map(([name, [correct]]) => [name, correct]));

const IDS = { taskId: 't', contextId: 'c' };

/** The events of a turn that answers `words`, in a neutral form. */
function eventsOf(words, quirks) {
  const say = (...texts) => ({ message: { messageId: 'm', role: 'agent', parts: texts.map((text) => ({ text })) } });
  const chunk = (text, append, lastChunk) => ({
    artifactUpdate: { ...IDS, artifact: { artifactId: 'a', parts: [{ text }] }, append, lastChunk },
  });
  const pad = (messages) => (quirks.emptyMessages ? [say(), ...messages, say()] : messages);
  if (quirks.carrier === 'messages with no task') return pad(words.map((word) => say(word)));

  const isLast = (index) => index === words.length - 1 && !quirks.closingWhole;
  const body = {
    chunks: () => [
      ...words.map((word, index) => chunk(word, index > 0 || quirks.firstChunkAppends, isLast(index))),
      ...(quirks.closingWhole ? [chunk(words.join(''), false, true)] : []),
    ],
    'growing text': () => words.map((_, index) => chunk(words.slice(0, index + 1).join(''), false, isLast(index))),
    messages: () => pad(words.map((word) => say(word))),
    nothing: () => [],
  }[quirks.carrier]();
  const late = quirks.lateChunk ? body.splice(-1) : [];
  return [
    ...(quirks.firstTask ? [{ task: taskOf('submitted') }] : []),
    { statusUpdate: { ...IDS, status: { state: 'working' } } },
    ...body,
    { statusUpdate: { ...IDS, status: { state: 'completed' }, final: true } },
    ...late,
    ...(quirks.lastTask ? [{ task: taskOf('completed', words, quirks) }] : []),
  ];
}

function taskOf(state, words, quirks) {
  const task = { id: 't', contextId: 'c', status: { state } };
  if (!words) return task;
  const parts = [{ text: words.join('') }];
  const question = { messageId: 'q', role: 'user', parts: [{ text: 'hi' }] };
  return quirks.place === 'history'
    ? { ...task, history: [question, { messageId: 'm', role: 'agent', parts }] }
    : { ...task, history: [question], artifacts: [{ artifactId: 'a', parts }] };
}

const KINDS = { task: 'task', message: 'message', statusUpdate: 'status-update', artifactUpdate: 'artifact-update' };

/** A neutral object in the agent's version and spelling. */
function spell(value, quirks) {
  if (Array.isArray(value)) return value.map((item) => spell(item, quirks));
  if (typeof value !== 'object') return value;
  const is03 = quirks.version === '0.3';
  const entries = Object.entries(value).flatMap(([key, field]) => {
    if (key === 'final' && !is03) return [];
    if (key === 'text' && is03)
      return [
        [key, field],
        ['kind', 'text'],
      ];
    if (key === 'status' && quirks.spelling === 'status as text') return [[key, field.state.toUpperCase()]];
    if (key === 'state' && !is03) return [[key, `TASK_STATE_${field.toUpperCase()}`]];
    if (key === 'role' && !is03) return [[key, `ROLE_${field.toUpperCase()}`]];
    const name = quirks.spelling === 'snake case' ? key.replace(/[A-Z]/g, (char) => `_${char.toLowerCase()}`) : key;
    return [[name, spell(field, quirks)]];
  });
  return Object.fromEntries(is03 && value.role ? [...entries, ['kind', 'message']] : entries);
}

function spellEvent(event, quirks) {
  const [[kind, body]] = Object.entries(event);
  const isBare = quirks.version === '0.3' || quirks.spelling === 'bare objects';
  if (!isBare) return spell(event, quirks);
  const final = kind === 'statusUpdate' ? { final: body.final ?? false } : {};
  return { kind: KINDS[kind], ...spell({ ...body, ...final }, quirks) };
}

/** A JSON-RPC agent that answers `script.words` with `script.quirks`. A test may change both between calls. */
export async function quirkyAgent(script) {
  const { version, stream } = { ...CORRECT, ...script.quirks };
  const card = { capabilities: { streaming: stream !== 'not in the card' } };
  const agent = await mockAgent({ version, card }, ({ method, body, response, error }) => {
    const quirks = { ...CORRECT, ...script.quirks };
    const envelope = (result) => JSON.stringify({ jsonrpc: '2.0', id: body.id, result });
    const answer = (type, text) =>
      response
        .writeHead(200, { 'content-type': type, ...(quirks.gzip && { 'content-encoding': 'gzip' }) })
        .end(quirks.gzip ? gzipSync(text) : text);
    const answerWithEvents = () => {
      const lines = eventsOf(script.words, quirks).map((event) => envelope(spellEvent(event, quirks)));
      if (quirks.framing === 'ndjson') return answer('application/x-ndjson', `${lines.join('\n')}\n`);
      const type = quirks.framing === 'sse' ? 'text/event-stream' : 'application/json';
      return answer(type, lines.map((line) => `data: ${line}\n\n`).join(''));
    };
    const finished = taskOf('completed', script.words, quirks);

    if (/stream/i.test(method))
      return quirks.stream === 'streams' ? answerWithEvents() : error({ code: -32004, message: 'No streaming' });
    if (/get/i.test(method)) return answer('application/json', envelope(spell({ kind: 'task', ...finished }, quirks)));
    if (!/send/i.test(method) || quirks.send === 'missing') return error({ code: -32601, message: 'Method not found' });
    if (quirks.send === 'answers with events') return answerWithEvents();
    const task = quirks.send === 'waits' ? finished : taskOf('submitted');
    return answer('application/json', envelope(spellEvent({ task }, quirks)));
  });
  /** How often the agent's work has run. */
  const runs = () => {
    const { send, stream } = { ...CORRECT, ...script.quirks };
    const ran = ({ method }) =>
      /stream/i.test(method) ? stream === 'streams' : /send/i.test(method) && send !== 'missing';
    return agent.calls.filter(ran).length;
  };
  return { ...agent, runs };
}
