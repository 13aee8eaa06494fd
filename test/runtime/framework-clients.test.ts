import { describe, expect, test } from 'vitest';
import { connect, toA2a } from '../../src/index.ts';
import { host } from '../support/hosting.ts';
import { http, message03, quiet, rpc, rpcBody } from '../support/http.ts';
import { closing, fronted, task10 } from '../support/mock-agent.ts';

function* words() {
  yield 'a ';
  yield 'b';
}
const textIn = ({ parts }) => parts.map(({ text }) => text).join('');
const said = (text) => ({ messageId: 'm', role: 'ROLE_AGENT', parts: [{ text }] });

describe("Agno's client", () => {
  const post = (url, verb, params = { message: message03('hi', { kind: undefined }) }, method = `message/${verb}`) =>
    http(`${url}/v1/message:${verb}`, { body: rpcBody(method, params) });
  const readResult = ({ history = [] }) =>
    history
      .filter(({ role }) => role === 'agent')
      .map(textIn)
      .join('');

  /** As its `RemoteAgent` does, which stops at the first Task. */
  function readStream(events) {
    let text = '';
    for (const { result } of events) {
      if (result.kind === 'task') return readResult(result) || text;
      if (result.final) break;
      text += (result.artifact ?? result).parts?.find((part) => 'text' in part)?.text ?? '';
    }
    return text;
  }

  test("reads a hosted agent's answer", async () => {
    const { url } = await host(words);
    const { json } = await post(url, 'send');
    expect([json.id, json.result.status.state, readResult(json.result)]).toEqual([1, 'completed', 'a b']);
    expect(readStream((await post(url, 'stream')).events)).toBe('a b');
  });

  const artifact = { artifactId: 'a', parts: [{ text: 'a ' }, { text: 'b' }] };
  const asking = { state: 'TASK_STATE_INPUT_REQUIRED', message: said('a b') };
  const ids = { taskId: 't', contextId: 'c' };
  test.each([
    [[{ message: said('a b') }]],
    [[{ task: task10('COMPLETED', { artifacts: [artifact], history: [said('Thinking'), said('a b')] }) }]],
    [
      [{ task: task10('WORKING') }, { statusUpdate: { ...ids, status: asking } }],
      { task: task10('', { status: asking }) },
    ],
    [
      [
        { task: task10('WORKING') },
        { artifactUpdate: { ...ids, artifact } },
        { statusUpdate: { ...ids, status: { state: 'TASK_STATE_COMPLETED', message: said('Done') } } },
      ],
      { task: task10('COMPLETED', { history: [said('a b')] }) },
    ],
  ])('reads each word once, wherever the agent put it (%#)', async (events, result = events[0]) => {
    const { url } = await fronted({}, (call) =>
      call.method === 'SendMessage' ? call.result(result) : call.stream(events),
    );
    expect(readResult((await post(url, 'send')).json.result)).toBe('a b');
    expect(readStream((await post(url, 'stream')).events)).toBe('a b');
  });

  test('gets a failing status, since it reads no JSON-RPC error', async () => {
    const { url } = await host(words);
    for (const verb of ['send', 'stream'])
      expect(await post(url, verb, {})).toMatchObject({ status: 400, json: { id: 1, error: { code: -32602 } } });
  });

  test('cannot reach another method by the route for sending', async () => {
    const { url, calls } = await fronted({}, (call) => call.result(task10()));
    expect((await post(url, 'send', { id: 't' }, 'tasks/cancel')).status).toBe(400);
    expect(calls).toEqual([]);
  });

  test('is known at the JSON-RPC address by its ids, and finds a file by its link', async () => {
    const artifacts = [
      { artifactId: 'a', parts: [{ text: 'a b' }, { url: 'https://x.test/f', mediaType: 'image/png' }] },
    ];
    const { url } = await fronted({}, (call) => call.result({ task: task10('COMPLETED', { artifacts }) }));
    const message = message03('hi', { kind: undefined });
    const send = async (id) => (await http(url, { body: rpcBody('message/send', { message }, id) })).json.result;
    const result = await send(message.messageId);
    expect(readResult(result)).toBe('a b');
    expect(result.artifacts[0]).toMatchObject({ uri: 'https://x.test/f', mimeType: 'image/png' });
    expect(await send(crypto.randomUUID())).not.toHaveProperty('history');
  });
});

describe("fasta2a's client", () => {
  const message = () => ({ messageId: crypto.randomUUID(), role: 'user', parts: [{ text: 'hi' }] });

  test('finds the task under its name, beside what a 0.3 client reads', async () => {
    const artifacts = [{ artifactId: 'a', parts: [{ text: 'a b' }, { raw: 'AAE=', mediaType: 'image/png' }] }];
    const { url } = await fronted({}, (call) => call.result({ task: task10('COMPLETED', { artifacts }) }));
    const { task, ...plain } = (await rpc(url, 'message/send', { message: message() })).json.result;
    expect(task).toMatchObject({ id: 't', contextId: 'c', status: { state: 'completed' }, artifacts });
    expect(plain).toEqual((await rpc(url, 'message/send', { message: message03() })).json.result);
    const stated = await rpc(url, 'message/send', { message: message() }, { 'a2a-version': '0.3' });
    expect(stated.json.result).toEqual(plain);
  });

  test('finds a file in a task that it fetches', async () => {
    const artifacts = [{ artifactId: 'a', parts: [{ raw: 'AAE=', filename: 'f' }] }];
    const { url } = await fronted({}, (call) => call.result(task10('COMPLETED', { artifacts })));
    const get = async (id) => (await http(url, { body: rpcBody('tasks/get', { id: 't' }, id) })).json.result.artifacts;
    const [plain] = (await get(1))[0].parts;
    expect(plain).toEqual({ kind: 'file', file: { bytes: 'AAE=', name: 'f' } });
    expect((await get(null))[0].parts).toEqual([{ ...plain, raw: 'AAE=', filename: 'f' }]);
  });

  test('finds each event under its name', async () => {
    const { events } = await rpc((await host(words)).url, 'message/stream', { message: message() });
    const results = events.map(({ result }) => result);
    expect(results[0].task.id).toBe(results[0].id);
    expect(results.map(({ artifactUpdate }) => (artifactUpdate ? textIn(artifactUpdate.artifact) : '')).join('')).toBe(
      'a b',
    );
    expect(results.at(-1).statusUpdate.status.state).toBe('completed');
  });
});

test('over gRPC a page size of 0 is the default, as Go means it', async () => {
  const hosted = closing(toA2a({ card: { name: 'Test', description: 'Tests' }, run: words }, { log: quiet }));
  const { url } = await hosted.listen({ port: 0, grpcPort: 0 });
  const list = async (binding) => (await connect(url, { binding })).listTasks({ contextId: 'c', pageSize: 0 });
  expect((await list('GRPC')).pageSize).toBe(50);
  await expect(list('JSONRPC')).rejects.toMatchObject({ code: 'INVALID_PARAMS' });
});
