import { describe, expect, test } from 'vitest';
import { http, message03, message10, recordingLog, rpc, rpcBody, V1 } from '../support/http.ts';
import { fronted, status03, status10, task03, task10 } from '../support/mock-agent.ts';

describe('headers', () => {
  const key = (location, name) => ({ apiKeySecurityScheme: { location, name } });
  const card = {
    securitySchemes: {
      a: key('header', 'X-Key'),
      b: key('cookie', 'sid'),
      c: key('query', 'token'),
      d: key('header', 'Host'),
    },
  };

  test('credentials that the card names and trace headers go up, and nothing else', async () => {
    const { url, calls, agent } = await fronted({ card }, (call) => call.result(task10()));
    const wanted = { authorization: 'Bearer t', 'x-key': 'k', traceparent: '00-a-b-01', tracestate: 'v=1' };
    await rpc(
      `${url}/?token=a%2Bb+c&other=1`,
      'tasks/get',
      { id: 't' },
      { ...wanted, cookie: 'other=1; sid=s=1', 'x-other': '1' },
    );
    expect(calls[0].headers).toMatchObject({
      ...wanted,
      cookie: 'sid=s=1',
      'a2a-version': '1.0',
      host: new URL(agent.url).host,
    });
    expect(calls[0].headers).not.toHaveProperty('x-other');
    expect(calls[0].url).toBe('/a2a?token=a%2Bb+c');

    await rpc(url, 'tasks/get', { id: 't' });
    expect(Object.keys(calls[1].headers).filter((name) => name in wanted || name === 'cookie')).toEqual([]);
  });

  test.each([
    ['1.0', 'message/stream', 'x-a2a-extensions', 'a2a-extensions', [{ task: task10() }]],
    ['0.3', 'SendStreamingMessage', 'a2a-extensions', 'x-a2a-extensions', [task03()]],
  ])("extensions take each side's name, with a %s agent", async (version, method, callerName, agentName, events) => {
    const { url, calls } = await fronted({ version, headers: { [agentName]: 'urn:a' } }, (call) => call.stream(events));
    const { headers } = await rpc(url, method, { message: message10() }, { [callerName]: 'urn:a,urn:b' });
    expect(calls[0].headers[agentName]).toBe('urn:a, urn:b');
    expect(headers[callerName]).toBe('urn:a');
  });

  test.each([401, 403, 429, 503])('HTTP %i comes back with its advice, on every wire', async (status) => {
    const advice = { 'www-authenticate': 'Bearer realm="x"', 'retry-after': '7' };
    const { url } = await fronted({}, ({ response }) =>
      response.writeHead(status, { ...advice, 'set-cookie': 'a=1' }).end('<html>no</html>'),
    );
    const body = { message: message10() };
    const answers = await Promise.all([
      rpc(url, 'message/send', body),
      rpc(url, 'SendStreamingMessage', body),
      http(`${url}/v1/message:stream`, { body }),
      http(`${url}/message:send`, { body }),
    ]);
    for (const answer of answers) {
      expect(answer).toMatchObject({ status, headers: { ...advice, 'content-type': 'application/json' } });
      expect(answer.headers).not.toHaveProperty('set-cookie');
    }
  });
});

describe('errors', () => {
  const info = {
    '@type': 'type.googleapis.com/google.rpc.ErrorInfo',
    reason: 'TASK_NOT_FOUND',
    domain: 'a2a-protocol.org',
  };

  test('details of 1.0 become the data of 0.3', async () => {
    const { url } = await fronted({}, (call) =>
      call.error({ code: -32001, message: 'Gone', data: [{ ...info, metadata: { taskId: 't' } }] }),
    );
    const expected = { code: -32001, message: 'Gone', data: { taskId: 't' } };
    expect((await rpc(url, 'tasks/get', { id: 't' })).json.error).toEqual(expected);
    expect(await http(`${url}/v1/tasks/t`)).toMatchObject({ status: 404, json: expected });
  });

  test('the data of 0.3 becomes details of 1.0', async () => {
    const { url } = await fronted({ version: '0.3' }, (call) =>
      call.error({ code: -32001, message: 'Gone', data: { taskId: 't', tries: 2 } }),
    );
    const details = [
      { ...info, metadata: { taskId: 't' } },
      { '@type': 'type.googleapis.com/google.protobuf.Struct', value: { taskId: 't', tries: 2 } },
    ];
    expect((await rpc(url, 'GetTask', { id: 't' })).json.error).toEqual({
      code: -32001,
      message: 'Gone',
      data: details,
    });
    expect((await http(`${url}/tasks/t`)).json.error).toEqual({
      code: 404,
      status: 'NOT_FOUND',
      message: 'Gone',
      details,
    });
  });

  test.each([
    [404, { message: 'Task not found' }, 'GetTask', -32001],
    [409, { message: 'No' }, 'CancelTask', -32002],
    [422, { message: 'No' }, 'GetTask', -32602],
    [501, { message: 'No' }, 'CancelTask', -32002],
    [500, { code: -32005, message: 'No' }, 'GetTask', -32005],
  ])('HTTP %i with %j to %s is %i', async (status, body, method, code) => {
    const { url } = await fronted({ version: '0.3', binding: 'HTTP+JSON' }, (call) => call.json(body, status));
    expect((await rpc(url, method, { id: 't' })).json.error).toMatchObject({ code, message: body.message });
  });

  test.each(['<html>Traceback</html>', '{"jsonrpc":"2.0"}', '{"result":{"id":7}}', '{"result":'])(
    'the answer %s is an invalid agent response',
    async (body) => {
      const { url } = await fronted({}, (call) => call.json(body));
      const { json, text } = await rpc(url, 'tasks/get', { id: 't' });
      expect(json.error.code).toBe(-32006);
      expect(text).not.toContain('Traceback');
    },
  );

  test('a method that a 0.2 agent lacks is an unsupported operation', async () => {
    const { url } = await fronted({ version: '0.3' }, (call) =>
      call.error({ code: call.method === 'tasks/get' ? -32001 : -32601, message: 'No' }),
    );
    expect((await rpc(url, 'ListTaskPushNotificationConfigs', { taskId: 't' })).json.error).toMatchObject({
      code: -32004,
      message: expect.stringContaining('tasks/pushNotificationConfig/list'),
    });
  });
});

describe("a caller of the agent's own version", () => {
  const odd = JSON.parse('{"odd_field": {"n": 1}, "__proto__": {"x": 1}}');
  const file = { kind: 'file', file: { uri: 'u', size: 1 }, ...odd };

  test.each([
    [
      '0.3',
      'message/stream',
      message03('a', { ...odd, parts: [file] }),
      [
        task03('working', { ...odd, status: { state: 'working', timestamp: '2026-01-01T10:00:00+02:00', ...odd } }),
        { kind: 'thought', n: 1 },
        { ...status03('completed', true), ...odd },
      ],
    ],
    [
      '1.0',
      'SendStreamingMessage',
      message10('a', { ...odd, parts: [{ text: 'a', ...odd }] }),
      [{ task: task10('WORKING', odd) }, { thought: { n: 1 } }, status10('COMPLETED')],
    ],
  ])('%s keeps unknown fields and events', async (version, method, message, events) => {
    const { url, calls } = await fronted({ version }, (call) => call.stream(events));
    const answer = await rpc(url, method, { message, ...odd });
    expect(answer.events.map(({ result }) => result)).toEqual(events);
    expect(calls[0].params.message).toEqual(message);
    expect(calls[0].text.match(/"__proto__"/g)).toHaveLength(3);
  });

  test('across versions they are left out, and counted', async () => {
    const log = recordingLog();
    const { url, calls } = await fronted(
      {},
      (call) => call.stream([{ task: task10('WORKING', odd) }, { thought: {} }, status10('COMPLETED')]),
      { log },
    );
    const { events, text } = await rpc(url, 'message/stream', { message: message03('a', odd) });
    expect(events.map(({ result }) => result.kind)).toEqual(['task', 'status-update']);
    expect(text + calls[0].text).not.toContain('odd');
    expect(log.lines.flatMap(({ loss }) => loss ?? [])).toEqual(['unknown-field', 'unknown-event']);
  });

  test("reaches the agent's own methods, unary and streaming", async () => {
    const { url } = await fronted({ version: '0.3' }, (call) =>
      call.method === 'acme/watch'
        ? call.stream([1, { two: 2 }])
        : call.result({ echo: call.params ?? null, kind: 'x' }),
    );
    expect((await rpc(url, 'acme/search', [1, 2])).json).toEqual({
      jsonrpc: '2.0',
      id: 1,
      result: { echo: [1, 2], kind: 'x' },
    });
    expect((await rpc(url, 'acme/watch', {})).events.map(({ result }) => result)).toEqual([1, { two: 2 }]);
    expect((await rpc(url, 'acme/search', {}, V1)).json.error).toMatchObject({
      code: -32601,
      message: expect.stringContaining('0.3 over JSONRPC'),
    });
  });

  test("reaches the agent's custom verbs, and no other route", async () => {
    const { url, calls } = await fronted({ binding: 'HTTP+JSON' }, (call) =>
      call.body ? call.result(call.body) : call.json({ message: 'No task' }, 404),
    );
    expect((await http(`${url}/tasks/t:archive`, { body: { why: 1 }, headers: V1 })).json).toEqual({ why: 1 });
    expect((await http(`${url}/admin/users`, { headers: V1 })).status).toBe(404);
    expect(calls.at(-1).url).toBe('/a2a/tasks/t:archive');
  });

  test('is relayed in its own version to an agent that has both', async () => {
    const card = (url) => ({ url: `${url}/a2a`, protocolVersion: '0.3.0' });
    const { url, calls } = await fronted({ card }, (call) => call.result(task10()));
    await rpc(url, 'tasks/get', { id: 't' });
    await rpc(url, 'GetTask', { id: 't' });
    expect(calls.map(({ method }) => method)).toEqual(['tasks/get', 'GetTask']);
  });
});

test.each([
  ['0.3', 'SendMessage'],
  ['1.0', 'message/send'],
  ['1.0', 'message/stream'],
])('integers beyond 2^53 keep every digit, to a %s agent by %s', async (version, method) => {
  const numbers = '{"a":9007199254740993,"b":[-123456789012345678901234567890],"c":"9007199254740993","d":0.1}';
  const { url, calls } = await fronted({ version }, (call) =>
    call.json(`{"result":{"message":{"messageId":"r","role":"agent","parts":[{"data":${numbers}}]}}}`),
  );
  const body = JSON.stringify(rpcBody(method, { message: message10('a', { metadata: 'N' }) }, 'ID'))
    .replace('"N"', numbers)
    .replace('"ID"', '18446744073709551615');
  const { text } = await http(url, { body });
  expect(calls[0].text).toContain(numbers);
  expect(text).toContain(numbers);
  expect(text).toContain('"id":18446744073709551615,');
});

describe('files on 0.3 HTTP+JSON', () => {
  const once = Buffer.from('QUJD').toString('base64');
  const twice = Buffer.from(once).toString('base64');

  test.each([
    ['python-httpx/0.28', twice],
    ['node', once],
  ])('a caller named %s is read and answered in its own encoding', async (name, encoded) => {
    const { url, calls } = await fronted({}, (call) => call.result({ message: call.params.message }));
    const content = [{ file: { fileWithBytes: encoded } }];
    const { json } = await http(`${url}/v1/message:send`, {
      body: { message: { messageId: 'm', role: 'ROLE_USER', content } },
      headers: { 'user-agent': name },
    });
    expect(calls[0].params.message.parts).toEqual([{ raw: once }]);
    expect(json.message.content).toEqual(content);
  });

  test.each([
    ['uvicorn', undefined, twice],
    ['nginx', undefined, once],
    ['nginx', true, twice],
    ['uvicorn', false, once],
  ])('an agent behind %s, with base64Twice %s', async (server, base64Twice, encoded) => {
    const { url, calls } = await fronted(
      { version: '0.3', binding: 'HTTP+JSON', headers: { server } },
      (call) => (call.body ? call.result({ message: call.body.message }) : call.json({}, 404)),
      { base64Twice },
    );
    const { json } = await rpc(url, 'SendMessage', { message: message10('', { parts: [{ raw: once }] }) });
    expect(calls.at(-1).body.message.content[0].file.fileWithBytes).toBe(encoded);
    expect(json.result.message.parts).toEqual([{ raw: once }]);
  });
});
