import { text as readText } from 'node:stream/consumers';
import { expect, test, vi } from 'vitest';
import { startStockAgent } from '../peers/index.js';
import { listen } from '../peers/listen.js';
import { ROOT, runCli, startProcess, startServer } from '../support/cli.ts';
import { http, message03, message10, open, rpc, rpcBody, V1 } from '../support/http.ts';
import { cardFor, closing, fronted, mockAgent, startGateway, task10 } from '../support/mock-agent.ts';

const send = (url, headers) => rpc(url, 'message/send', { message: message03() }, headers);

test('an agent that is down gives a clear error, and is used again when it returns, even as another version', async () => {
  const { port, close } = await listen(() => {});
  await close();
  const { url } = await startGateway(`http://127.0.0.1:${port}`);
  const down = {
    status: 503,
    json: { error: { code: -32603, message: 'The agent cannot be reached: the connection was refused' } },
  };
  expect(await send(url)).toMatchObject(down);
  expect([(await http(`${url}/healthz`)).status, (await http(`${url}/readyz`)).status]).toEqual([200, 503]);

  for (const wire of [{ version: '0.3' }, { version: '1.0' }, { version: '0.3', binding: 'HTTP+JSON' }]) {
    const agent = await startStockAgent({ ...wire, port });
    expect((await send(url)).json.result.status.state).toBe('completed');
    expect((await http(`${url}/readyz`)).status).toBe(200);
    await agent.close();
    await vi.waitFor(async () => expect(await send(url)).toMatchObject(down));
  }
  expect((await http(`${url}/.well-known/agent-card.json`)).json.name).toBe('Scripted');
});

test.each([
  ['a gateway', `await gateway(process.env.AGENT, { ...where, secret: 'a secret for the tests' })`],
  ['a hosted agent', `await toA2a({ card: { name: 'A', description: 'B' }, run() {} }).listen(where)`],
])('the first card that %s gives while it starts is the final one', async (_name, start) => {
  const agent = await mockAgent({}, () => {});
  const { port, close } = await listen(() => {});
  await close();
  // A fresh process has yet to load gRPC and the status page, so it is slowest to set them up.
  const program = `import { gateway, toA2a } from 'a2a-interop';
    const where = { port: ${port}, grpcPort: 0, adminPort: 0 };
    ${start};
    console.log('started');`;
  const { child, printed } = startProcess(process.execPath, ['--input-type=module', '-e', program], {
    cwd: ROOT,
    env: { AGENT: agent.url },
  });
  const getCard = () => http(`http://127.0.0.1:${port}/.well-known/agent-card.json`, { headers: V1 });
  async function firstCard() {
    while (child.exitCode === null && !child.killed) {
      const answer = await getCard().catch(() => undefined);
      if (answer?.status === 200) return answer.json;
    }
  }
  const [first] = await Promise.all([firstCard(), printed(/started/)]);

  const { json: final } = await getCard();
  expect(final.capabilities.pushNotifications).toBe(true);
  expect(final.supportedInterfaces.map(({ protocolBinding }) => protocolBinding)).toContain('GRPC');
  expect(first).toEqual(final);
});

test('a hanging agent times out', async () => {
  const { url } = await fronted({}, () => {}, { timeoutMs: 200 });
  expect(await send(url)).toMatchObject({
    status: 504,
    json: { error: { message: 'The agent did not answer within 0.2 s' } },
  });
});

test('two copies serve one task, since neither keeps state', async () => {
  const agent = closing(await startStockAgent({ version: '1.0' }));
  const [one, other] = [await startGateway(agent.url), await startGateway(agent.url)];
  const { id: taskId } = (await rpc(one.url, 'message/send', { message: message03('ask') })).json.result;
  const { task } = (await rpc(other.url, 'SendMessage', { message: message10('Lima', { taskId }) })).json.result;
  expect([task.id, task.status.state]).toEqual([taskId, 'TASK_STATE_COMPLETED']);
});

test("a card behind authentication is fetched with each caller's own credentials", async () => {
  const agent = closing(
    await listen((request, response) => {
      if (request.headers.authorization !== 'Bearer ok')
        return response.writeHead(401, { 'www-authenticate': 'Bearer' }).end();
      response.end(
        JSON.stringify(request.method === 'GET' ? cardFor('1.0', agent.url) : { result: { task: task10() } }),
      );
    }),
  );
  const { url } = await startGateway(agent.url);
  const card = `${url}/.well-known/agent-card.json`;
  const headers = { authorization: 'Bearer ok' };
  expect((await send(url, headers)).json.result.id).toBe('t');
  expect(await http(card, { headers })).toMatchObject({
    status: 200,
    headers: { 'cache-control': 'private, no-cache' },
  });
  expect(await http(card)).toMatchObject({ status: 401, headers: { 'www-authenticate': 'Bearer' } });
});

test('SIGTERM lets a call finish, ends a stream with an error, and logs JSON with no content', async () => {
  const agent = await mockAgent(
    {},
    (call) => call.method === 'SendStreamingMessage' && call.event({ task: task10('WORKING') }),
  );
  const { url, child, exited, printed } = await startServer([
    'gateway',
    agent.url,
    '--drain',
    '2',
    '--log-level',
    'debug',
  ]);
  const stream = await open(url, { body: rpcBody('SendStreamingMessage', { message: message10() }) });
  const call = rpc(url, 'SendMessage', { message: message10('top secret') }, { authorization: 'Bearer secret' });
  await vi.waitFor(() => expect(agent.calls).toHaveLength(2));

  child.kill('SIGTERM');
  await printed(/draining/, 'stderr');
  agent.calls[1].result({ task: task10() });
  expect((await call).json.result.task.id).toBe('t');
  await vi.waitFor(() => expect(http(`${url}/healthz`)).rejects.toThrow(/ECONNREFUSED/), 5000);
  expect(await readText(stream)).toMatch(/event: error\n.*shutting down/);

  const { status, stderr } = await exited;
  expect(status).toBe(0);
  expect(
    stderr
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).msg),
  ).toEqual(expect.arrayContaining(['listening', 'the agent is up', 'call', 'stopped']));
  expect(stderr).not.toContain('secret');
});

test.each([
  ['false', /^http:\/\/127/],
  ['1', /^http:\/\/proxy.example/],
])('flags come from the environment too: A2A_INTEROP_TRUST_PROXY=%s', async (value, expected) => {
  const agent = await mockAgent({}, () => {});
  const { url } = await startServer(['gateway', agent.url], { env: { A2A_INTEROP_TRUST_PROXY: value } });
  expect(
    (await http(`${url}/.well-known/agent-card.json`, { headers: { 'x-forwarded-host': 'proxy.example' } })).json.url,
  ).toMatch(expected);
});

test.each([
  [[]],
  [['nonsense']],
  [['gateway']],
  [['gateway', 'ftp://x']],
  [['gateway', 'http://localhost:1', '--port', 'x']],
  [['gateway', 'http://localhost:1', '--public-url', 'x']],
])('%j is wrong usage', async (args) => {
  expect(await runCli(args)).toMatchObject({ status: 2, stdout: '' });
});

test('a port in use fails the job, saying so', async () => {
  const agent = await mockAgent({}, () => {});
  expect(await runCli(['gateway', agent.url, '--port', String(agent.port)])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('the port is in use'),
  });
});
