import { describe, expect, test } from 'vitest';
import { http, message03, message10, rpc, rpcBody, V1 } from '../support/http.ts';
import { fronted, task10 } from '../support/mock-agent.ts';

const start = (options) => fronted({}, (call) => call.result({ task: task10() }), options);

describe.each([
  [{ parts: [{}] }, 'message.parts[0] must hold text, a file or data'],
  [{ parts: [{ text: 'a' }, { text: 'a', url: 'b' }] }, 'message.parts[1] must hold only one'],
  [{ parts: [{ kind: 'text', data: {} }] }, 'message.parts[0].text is required'],
  [{ parts: [{ kind: 'video', text: 'a' }] }, 'message.parts[0].kind must be'],
  [{ parts: [{ file: { bytes: 'AA==', uri: 'u' } }] }, 'message.parts[0] must hold only one'],
  [{ parts: [{ raw: 'not base64!' }] }, 'message.parts[0].raw must be base64'],
  [{ parts: [{ kind: 'file', file: { bytes: 'A' } }] }, 'message.parts[0].file.bytes must be base64'],
  [{ parts: [{ text: {} }] }, 'message.parts[0].text must be a string, not an object'],
  [{ parts: [null] }, 'message.parts[0] must be an object, not null'],
  [{ parts: [] }, 'message.parts must hold at least one part'],
  [{ parts: 'x' }, 'message.parts must be an array, not a string'],
  [{ parts: null }, 'message.parts is required'],
  [{ content: [{ text: 'b' }] }, 'message.content repeats parts'],
  [{ role: 'system' }, 'message.role must be one of'],
  [{ role: 'ROLE_UNSPECIFIED' }, 'message.role is required'],
  [{ messageId: '' }, 'message.messageId is required'],
  [{ message_id: 'other' }, 'message.message_id contradicts messageId'],
  [{ metadata: [] }, 'message.metadata must be an object, not an array'],
])('a message with %j', (change, problem) => {
  test('is refused on every wire, naming the field', async () => {
    const { url, calls } = await start();
    const params = { message: message10('hi', change) };
    const message = expect.stringContaining(problem);
    expect((await rpc(url, 'message/send', params)).json.error).toMatchObject({ code: -32602, message, data: {} });
    expect((await rpc(url, 'message/stream', params)).events).toMatchObject([
      { id: 1, error: { code: -32602, message } },
    ]);
    expect((await rpc(url, 'SendMessage', params)).json.error).toMatchObject({
      code: -32602,
      message,
      data: [{}, { fieldViolations: [{ field: problem.split(' ')[0] }] }],
    });
    expect(await http(`${url}/v1/message:send`, { body: params })).toMatchObject({
      status: 400,
      json: { code: -32602, message },
    });
    expect(await http(`${url}/message:stream`, { body: params })).toMatchObject({
      status: 400,
      json: { error: { status: 'INVALID_ARGUMENT', message } },
    });
    expect(calls).toEqual([]);
  });
});

test.each([
  ['{"secret": nope', -32700],
  ['', -32700],
  [Buffer.from([0x22, 0xff, 0x22]), -32700],
  ['[]', -32600],
  ['7', -32600],
  ['{"jsonrpc":"1.0","id":1,"method":"tasks/get"}', -32600],
  ['{"jsonrpc":"2.0","id":{},"method":"tasks/get"}', -32600],
  ['{"jsonrpc":"2.0","id":1}', -32600],
  ['{"jsonrpc":"2.0","id":1,"method":"constructor"}', -32601],
  ['{"jsonrpc":"2.0","id":1,"method":"tasks/get","params":[]}', -32602],
  ['{"jsonrpc":"2.0","id":1,"method":"tasks/get","params":{"id":"t","historyLength":-1}}', -32602],
  ['{"jsonrpc":"2.0","id":1,"method":"tasks/get","params":{"id":"t","metadata":{"n":1e999}}}', -32600],
  ['['.repeat(5_000_000), -32600],
])('the body %#, which is no request, gets its code, and the next request works', async (body, code) => {
  const { url } = await start();
  const { json, text } = await http(url, { body });
  expect(json.error.code).toBe(code);
  expect(text).not.toContain('secret');
  expect((await rpc(url, 'message/send', { message: message03() })).json.result.id).toBe('t');
});

test('nesting is taken up to the limit and no further', async () => {
  const { url } = await start();
  const nested = (depth) => JSON.parse(`${'{"a":'.repeat(depth)}"[[[{{{\\""${'}'.repeat(depth)}`);
  const send = (depth) => rpc(url, 'SendMessage', { message: message10(), metadata: nested(depth - 2) });
  expect((await send(128)).json).toHaveProperty('result');
  expect((await send(129)).json.error.message).toContain('limit of 128');
});

test.each([{}, { 'transfer-encoding': 'chunked' }])(
  'a body past the limit gets 413 in its dialect, with headers %j',
  async (headers) => {
    const { url } = await start({ maxBodyBytes: 1000 });
    const message = message10('x'.repeat(2000));
    expect(
      await http(url, { body: rpcBody('SendMessage', { message }), headers: { ...V1, ...headers } }),
    ).toMatchObject({ status: 413, json: { error: { code: -32600 } } });
    expect(await http(`${url}/message:send`, { body: { message }, headers })).toMatchObject({
      status: 413,
      json: { error: { code: 413 } },
    });
  },
);

test('a body must say that it is JSON', async () => {
  const { url } = await start();
  const send = (type) =>
    http(url, { body: rpcBody('SendMessage', { message: message10() }), headers: { 'content-type': type } });
  expect(await send('text/plain')).toMatchObject({
    status: 415,
    json: { error: { message: expect.stringContaining('Content-Type: application/json') } },
  });
  expect((await send('application/a2a+json; charset=utf-8')).json).toHaveProperty('result');
});

test('a wrong route or method gets JSON, and no CORS headers', async () => {
  const { url } = await start();
  expect(await http(`${url}/nowhere`)).toMatchObject({ status: 404, json: { code: -32601 } });
  expect(await http(`${url}/message:send`)).toMatchObject({ status: 405, headers: { allow: 'POST' } });
  expect(await http(`${url}/tasks/%E0%A4%A`)).toMatchObject({ status: 400 });
  const preflight = await http(url, { method: 'OPTIONS', headers: { origin: 'https://page.example' } });
  expect(preflight.headers).not.toHaveProperty('access-control-allow-origin');
});

test('a task id cannot lead out of its route at the agent', async () => {
  const { url, calls } = await fronted({ binding: 'HTTP+JSON' }, (call) => call.result(task10()));
  await rpc(url, 'GetTask', { id: 'a/b?c#d:cancel' });
  for (const id of ['..', '../../admin', '\ud800'])
    expect((await rpc(url, 'GetTask', { id })).json.error.code).toBe(-32602);
  expect(calls.map((call) => call.url)).toEqual(['/a2a/tasks/a%2Fb%3Fc%23d%3Acancel']);
});
