import { describe, expect, test } from 'vitest';
import { http, message10, rpc } from '../support/http.ts';
import { cardFor, fronted, status03, task03 } from '../support/mock-agent.ts';

const send = async (url, fields, headers, method = 'SendMessage') => {
  const { json, events } = await rpc(url, method, { message: message10('hi', fields) }, headers);
  return (json ?? events[0]).error?.code ?? 'passed';
};

describe('a required extension', () => {
  const agent = { version: '0.3', card: { capabilities: { extensions: [{ uri: 'urn:x', required: true }] } } };
  const answer = (call) => call.result(task03());

  test('must be asked for with a message', async () => {
    const { url, calls } = await fronted(agent, answer);
    expect([await send(url), await send(url, {}, {}, 'SendStreamingMessage')]).toEqual([-32008, -32008]);
    expect(calls).toEqual([]);
    expect(await send(url, {}, { 'x-a2a-extensions': 'urn:x' })).toBe('passed');
    expect((await rpc(url, 'GetTask', { id: 't' })).json.result.id).toBe('t');
  });

  test.each([
    { headers: { 'X-A2A-Extensions': 'urn:x' } },
    { interceptors: [(call, next) => next({ ...call, extensions: ['urn:x'] })] },
    { interceptors: [(call, next) => next({ ...call, headers: { 'x-a2a-extensions': 'urn:x' } })] },
  ])('may be asked for by the gateway (%#)', async (options) => {
    expect(await send((await fronted(agent, answer, options)).url)).toBe('passed');
  });
});

describe.each(['SendMessage', 'SendStreamingMessage'])("a message's contextId, with %s", (method) => {
  const answer = (call) =>
    call.method === 'message/stream'
      ? call.stream([task03('working'), status03('completed', true)])
      : call.result(task03());

  test("must be its task's, which takes no extra request to see", async () => {
    const { url, calls } = await fronted({ version: '0.3' }, answer);
    const { json, events } = await rpc(url, method, { message: message10('hi', { taskId: 't', contextId: 'other' }) });
    expect(events ?? [json]).toMatchObject([
      { error: { code: -32602, message: expect.stringContaining('took the message') } },
    ]);
    expect(calls).toHaveLength(1);
  });

  test.each([
    { taskId: 't' },
    { taskId: 't', contextId: 'c' },
    { contextId: 'other' },
    { taskId: 'old', contextId: 'other' },
  ])('passes as %j', async (ids) => {
    const { url } = await fronted({ version: '0.3' }, answer);
    expect(await send(url, ids, {}, method)).toBe('passed');
  });
});

test('the card and the extended card offer streaming, whatever the agent can do', async () => {
  const card = { capabilities: { streaming: false, extendedAgentCard: true } };
  const { url } = await fronted({ card }, (call) =>
    call.result({ ...cardFor('1.0', 'http://127.0.0.1/a2a'), ...card }),
  );
  expect((await http(`${url}/.well-known/agent-card.json`)).json.capabilities.streaming).toBe(true);
  expect((await rpc(url, 'GetExtendedAgentCard', {})).json.result.capabilities.streaming).toBe(true);
});
