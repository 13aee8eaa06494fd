import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { connect } from '../../src/index.ts';
import { runCli, scratchFolder, startServer } from '../support/cli.ts';
import { http, message10, rpc } from '../support/http.ts';
import { fronted, mockAgent, startGateway, status10, task10 } from '../support/mock-agent.ts';

const SCOPE = 'langgraph-a2a-history-scope';
const SESSION = 'x-amzn-bedrock-agentcore-runtime-session-id';
const withExtension = (fields) => ({ capabilities: { streaming: true, extensions: [{ uri: 'urn:x', ...fields }] } });
const langGraphCard = withExtension({ params: { header: 'LangGraph-A2A-History-Scope', values: ['context', 'task'] } });
const found = (call) => call.result(task10());
const getTask = (url, headers) => rpc(url, 'GetTask', { id: 't' }, headers);

/** Whether `name` reaches the agent, and whether the agent's reaches the caller. */
async function passage(name, card, options) {
  const { url, calls } = await fronted({ card, headers: { [name]: 'down' } }, found, options);
  const { headers } = await getTask(url, { [name]: 'up' });
  return [calls[0].headers[name] === 'up', String(headers[name]) === 'down'];
}

test.each([
  [SCOPE, langGraphCard],
  [SESSION, {}],
  ['tenant', withExtension({ params: { requiredHeaders: ['Tenant'] } })],
  ['tenant', withExtension({ params: { headers: { Tenant: 'Your team' } } })],
  ['tenant', withExtension({ params: { inputs: [{ in: 'header', name: 'tenant' }] } })],
  ['tenant', withExtension({ description: 'Put your team in the `tenant` header.' })],
  ['x-team', withExtension({ description: 'Send X-Team: red.' })],
  ['acme-region', { description: 'The header acme-region picks a region.' }],
  ['acme-region', { skills: [{ id: 'a', inputs: { region: 'Acme-Region' } }] }],
  ['x-team', { 'x-vendor': { routesBy: 'x-team' } }],
])('%s passes both ways for the card %j', async (name, card) => {
  expect(await passage(name, card)).toEqual([true, true]);
});

test.each([
  'Cookie',
  'Set-Cookie',
  'Proxy-Authorization',
  'X-Forwarded-For',
  'X-Real-IP',
  'Cf-Access-Jwt-Assertion',
  'X-Amzn-Oidc-Data',
  'Access-Control-Allow-Origin',
  'X-Accel-Redirect',
  'User-Agent',
  'Cache-Control',
])('a card cannot ask for %s', async (name) => {
  const card = withExtension({ description: `Send the \`${name}\` header`, params: { header: name } });
  expect(await passage(name.toLowerCase(), card)).toEqual([false, false]);
});

test('an ordinary word is not a header, and neither is one that Connection names', async () => {
  expect(await passage('real-time', { description: 'Gives real-time prices' })).toEqual([false, false]);
  const { url, calls } = await fronted({ card: langGraphCard }, found);
  await getTask(url, { [SCOPE]: 'task', connection: `close, ${SCOPE}` });
  expect(calls[0].headers).not.toHaveProperty(SCOPE);
});

test("a gateway with credentials of its own passes the operator's headers, and not the card's", async () => {
  const options = { headers: { 'X-Key': 'own' }, forwardHeaders: ['X-Team', 'x-key'] };
  expect(await passage(SCOPE, langGraphCard, options)).toEqual([false, false]);
  expect(await passage(SESSION, {}, options)).toEqual([false, false]);
  expect(await passage('x-team', {}, options)).toEqual([true, true]);
  expect(await passage('x-key', {}, options)).toEqual([false, false]);
  expect(await passage('cookie', {}, { forwardHeaders: ['Cookie'] })).toEqual([true, true]);
});

test("a header that is the gateway's own cannot be forwarded", async () => {
  await expect(startGateway('http://127.0.0.1:1', { forwardHeaders: ['Content-Length'] })).rejects.toThrow(
    /Content-Length cannot be forwarded/,
  );
  expect(await runCli(['gateway', 'http://127.0.0.1:1', '--forward-header', 'X-Team: red'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('name alone'),
  });
});

describe.each([
  ['a stream', 'SendStreamingMessage', (call) => call.stream([{ task: task10('WORKING') }, status10('COMPLETED')])],
  ['an error', 'SendMessage', (call) => call.error({ code: -32603, message: 'No' })],
  ['a failing status', 'SendMessage', (call) => call.json({}, 429)],
  ['a failing status for a stream', 'SendStreamingMessage', (call) => call.json({}, 500)],
])('with %s', (_name, method, answer) => {
  test.each(['JSONRPC', 'GRPC'])('the header passes two gateways that speak %s', async (binding) => {
    const inner = await fronted({ headers: { [SESSION]: 'down' } }, answer, { grpcPort: 0 });
    const { url } = await startGateway(inner.url, { binding });
    const { headers } = await rpc(url, method, { message: message10() }, { [SESSION]: 'up' });
    expect([inner.calls[0].headers[SESSION], headers[SESSION]]).toEqual(['up', 'down']);
  });
});

test("a gRPC caller gets the agent's header with a result", async () => {
  const { url } = await fronted({ headers: { [SESSION]: 'down', 'x-other': '1' } }, found, { grpcPort: 0 });
  const onReply = vi.fn();
  await (await connect(url, { binding: 'GRPC' })).getTask({ id: 't' }, { onReply });
  const [{ headers }] = onReply.mock.lastCall;
  expect([headers[SESSION], headers['x-other']]).toEqual(['down', undefined]);
});

describe('the command', () => {
  const elsewhere = { version: '0.3', card: { url: 'https://agent.invalid/a2a' } };
  const passed = async (url, { calls }) => {
    await getTask(url, { 'x-a': '1', 'x-b': '1', 'x-c': '1' });
    return ['x-a', 'x-b', 'x-c'].filter((name) => calls.at(-1).headers[name]);
  };

  test('takes flags, or their variables', async () => {
    const agent = await mockAgent(elsewhere, found);
    const endpoint = `${agent.url}/a2a`;
    const flags = ['--agent-endpoint', endpoint, '--forward-header', 'X-A', '--forward-header', 'x-b'];
    const env = { A2A_INTEROP_AGENT_ENDPOINT: endpoint, A2A_INTEROP_FORWARD_HEADER: 'X-A, x-b' };
    const servers = [startServer(['gateway', agent.url, ...flags]), startServer(['gateway', agent.url], { env })];
    for (const { url } of await Promise.all(servers)) expect(await passed(url, agent)).toEqual(['x-a', 'x-b']);
  });

  test("takes keys in a file, where an agent's outrank the top level's", async () => {
    const [one, two] = [await mockAgent(elsewhere, found), await mockAgent(elsewhere, found)];
    const file = join(scratchFolder(), 'gateway.json');
    const agents = { one: one.url, two: { url: two.url, endpoint: `${two.url}/a2a`, forwardHeader: 'X-C' } };
    writeFileSync(file, JSON.stringify({ agentEndpoint: `${one.url}/a2a`, forwardHeader: ['X-A', 'X-B'], agents }));
    const { url } = await startServer(['gateway', '--config', file]);
    expect(await passed(`${url}/a2a/one`, one)).toEqual(['x-a', 'x-b']);
    expect(await passed(`${url}/a2a/two`, two)).toEqual(['x-c']);
  });
});

test.each([
  [{ agentEndpoint: 'http://127.0.0.1:1', agents: { a: 'http://127.0.0.1:1', b: 'http://127.0.0.1:1' } }, 'several'],
  [{ agents: { a: { url: 'http://127.0.0.1:1', endpoint: '/a2a' } } }, 'agents.a.endpoint is not valid'],
  [{ agents: { a: { url: 'http://127.0.0.1:1', forwardHeader: 'X-A, Host' } } }, 'Host cannot be forwarded'],
])('the file %j is refused', async (config, cause) => {
  const file = join(scratchFolder(), 'gateway.json');
  writeFileSync(file, JSON.stringify(config));
  expect(await runCli(['gateway', '--config', file])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(cause),
  });
});

test.each(['', '{{HOST}}/a2a', undefined])('an endpoint stands in for the url %j', async (url) => {
  const agent = await mockAgent({ version: '0.3', card: { url } }, found);
  const gateway = await startGateway(agent.url, { endpoint: `${agent.url}/a2a` });
  expect((await getTask(gateway.url)).json.result.id).toBe('t');
});

describe('X-Forwarded-Path', () => {
  const CARD = '/.well-known/agent-card.json';

  test.each([
    ['', { 'x-forwarded-path': '/p/' }, '/p/'],
    ['', { 'x-forwarded-path': `/p${CARD}?a=1` }, '/p/'],
    ['', { 'x-forwarded-path': CARD }, '/'],
    ['', { 'x-forwarded-path': `/q${CARD}`, 'x-forwarded-prefix': '/p' }, '/p/'],
    ['/a2a/x', { 'x-forwarded-path': '/p' }, '/p/a2a/x'],
    ['/a2a/x', { 'x-forwarded-path': `/p/a2a/x${CARD}` }, '/p/a2a/x'],
    ['/a2a/x', { 'x-forwarded-path': `/weather${CARD}` }, '/weather'],
  ])('for an agent at "%s", %j gives %s', async (path, headers, expected) => {
    const agents = new Map([[path, { source: (await mockAgent({}, found)).url }]]);
    const [trusting, plain] = [await startGateway(agents, { trustProxy: true }), await startGateway(agents)];
    const card = await http(trusting.url + path + CARD, { headers });
    expect(card.json.url).toBe(trusting.url + expected);
    expect(card.headers.vary).toContain('X-Forwarded-Path');
    expect((await http(plain.url + path + CARD, { headers })).json.url).toBe(plain.url + (path || '/'));
  });

  test.each([
    ['/tasks/t', '/p'],
    ['/p/tasks/t', '/p'],
    ['/tasks/t', '/p/tasks/t'],
    ['/tasks/t', '/tasks/t'],
  ])('%s is routed with %s', async (route, path) => {
    const { url } = await fronted({}, found, { trustProxy: true });
    expect((await http(url + route, { headers: { 'x-forwarded-path': path } })).json.id).toBe('t');
  });
});
