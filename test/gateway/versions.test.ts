import { describe, expect, test } from 'vitest';
import { http, message03, message10, rpc, V1 } from '../support/http.ts';
import { fronted, status10, task10 } from '../support/mock-agent.ts';

const answer = (call) => {
  if (call.method === 'SendStreamingMessage') return call.stream([{ task: task10('WORKING') }, status10('COMPLETED')]);
  call.result(call.method === 'SendMessage' ? { task: task10() } : task10());
};
const dialectOf = (json) => {
  const task = json.task ?? json;
  return task.kind === 'task' && task.status.state === 'completed'
    ? '0.3'
    : !task.kind && task.status.state === 'TASK_STATE_COMPLETED' && '1.0';
};

describe('the dialect of the answer', () => {
  test.each([
    ['message/send', {}, '', '0.3'],
    ['message/send', { 'a2a-version': '' }, '', '0.3'],
    ['message/send', { 'a2a-version': '0.3.0' }, '', '0.3'],
    ['message/send', { 'a2a-version': '1.0' }, '', '1.0'],
    ['message/send', {}, '?A2A-Version=1.0', '1.0'],
    ['SendMessage', {}, '', '1.0'],
    ['SendMessage', { 'a2a-version': '1.0.7' }, '', '1.0'],
    ['SendMessage', { 'a2a-version': '1.0, 1.0' }, '', '1.0'],
    ['SendMessage', { 'a2a-version': '0.3' }, '', '0.3'],
  ])('%s with %j%s is %s', async (method, headers, query, version) => {
    const { url } = await fronted({}, answer);
    const response = await rpc(`${url}/${query}`, method, { message: message10() }, headers);
    expect(dialectOf(response.json.result)).toBe(version);
    expect(response.headers).toMatchObject({ 'a2a-version': version, vary: 'A2A-Version' });
  });

  test.each([
    ['/tasks/t', {}, '1.0'],
    ['/v1/tasks/t', {}, '0.3'],
    ['/v1/tasks/t', V1, '1.0'],
    ['/tasks/t', { 'a2a-version': '0.3' }, '0.3'],
  ])('GET %s with %j is %s', async (path, headers, version) => {
    const { url } = await fronted({}, (call) => call.result(task10('CANCELED')));
    const response = await http(url + path, { headers });
    expect(response.headers['a2a-version']).toBe(version);
    expect(response.json.status.state).toBe(version === '1.0' ? 'TASK_STATE_CANCELED' : 'TASK_STATE_CANCELLED');
  });

  test('is echoed on streams and errors', async () => {
    const { url } = await fronted({}, answer);
    const stream = await rpc(url, 'message/stream', { message: message03() });
    const error = await rpc(url, 'GetTask', {});
    expect(stream.headers).toMatchObject({
      'a2a-version': '0.3',
      vary: 'A2A-Version',
      'content-type': 'text/event-stream',
    });
    expect(error.headers).toMatchObject({ 'a2a-version': '1.0', vary: 'A2A-Version' });
  });
});

test.each(['2.0', '1.1', '0.5', 'latest'])(
  'version %s is refused, naming those spoken, and reaches no agent',
  async (version) => {
    const { url, calls } = await fronted({}, answer);
    const headers = { 'a2a-version': version };
    const overRpc = await rpc(url, 'SendMessage', { message: message10() }, headers);
    const overRest = await http(`${url}/message:send`, { body: { message: message10() }, headers });
    expect(overRpc.json.error).toMatchObject({ code: -32009, message: expect.stringContaining('1.0, 0.3') });
    expect([overRest.status, overRest.json.error.details[0].reason]).toEqual([400, 'VERSION_NOT_SUPPORTED']);
    expect(calls).toEqual([]);
  },
);

describe('liberal in, strict out', () => {
  const expected = { messageId: 'm', role: 'ROLE_USER', parts: [{ text: 'a' }, { raw: '+/8=', mediaType: 'x/y' }] };
  test.each([
    {
      kind: 'message',
      messageId: 'm',
      role: 'user',
      parts: [
        { kind: 'text', text: 'a' },
        { kind: 'file', file: { bytes: '+/8=', mimeType: 'x/y' } },
      ],
    },
    { message_id: 'm', role: 1, parts: [{ text: 'a' }, { raw: '-_8', media_type: 'x/y' }], metadata: null },
    {
      messageId: 'm',
      role: 'ROLE_USER',
      content: [{ text: 'a' }, { file: { file_with_bytes: '+/8=', mime_type: 'x/y' } }],
    },
  ])('%j', async (message) => {
    const { url, calls } = await fronted({}, answer);
    await rpc(url, 'SendMessage', { message }, V1);
    await rpc(url, 'message/send', { message });
    await http(`${url}/message:send`, { body: { message } });
    await http(`${url}/v1/message:send`, { body: { message } });
    expect(calls.map((call) => call.params)).toEqual(Array(4).fill({ message: expected }));
  });

  test.each([{ id: 'tasks/t' }, { name: 'tasks/t' }, { task_id: 't' }])('a task named as %j', async (params) => {
    const { url, calls } = await fronted({}, answer);
    await rpc(url, 'GetTask', params);
    await rpc(url, 'tasks/get', params);
    expect(calls.map((call) => call.params)).toEqual([{ id: 't' }, { id: 't' }]);
  });
});

test.each([
  ['message/send', undefined, undefined],
  ['message/send', { historyLength: 3 }, undefined],
  ['message/send', { blocking: false }, true],
  ['/v1/message:send', undefined, undefined],
  ['/v1/message:send', { historyLength: 3 }, true],
  ['/v1/message:send', { blocking: true }, undefined],
])('%s with configuration %j has returnImmediately %s', async (target, configuration, returnImmediately) => {
  const { url, calls } = await fronted({}, answer);
  const params = { message: message03(), configuration };
  await (target.startsWith('/') ? http(url + target, { body: params }) : rpc(url, target, params));
  expect(calls[0].params.configuration?.returnImmediately).toBe(returnImmediately);
});
