import { Metadata } from '@grpc/grpc-js';
import express from 'express';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { A2aError, apiKeyAuth, connect, failed, toA2a } from '../../src/index.ts';
import { deferred } from '../../src/model/async.ts';
import { requestIdOf } from '../../src/model/request-id.ts';
import { LogThrottle } from '../../src/pipeline/logging/throttle.ts';
import { listen } from '../peers/listen.js';
import { sendRequest, stockAgent, stockClient } from '../support/grpc.ts';
import { aborted, ask, host, NO_WAIT, webhook } from '../support/hosting.ts';
import { http, open, recordingLog, rpc, rpcBody, V1 } from '../support/http.ts';
import { closing, fronted, mockAgent, startGateway, status10, task10 } from '../support/mock-agent.ts';
import { attachScripted, MAJORS } from '../support/sdk.ts';

const KEYS = apiKeyAuth({ alice: 'secret-key' });
const ALICE = { ...V1, 'x-api-key': 'secret-key' };
const CARD = { name: 'Test', description: 'Tests' };

/** `lines()` leaves out what is said of an agent's card, and fails if anything secret was logged. */
function watchedLog() {
  const log = recordingLog();
  const lines = () => {
    expect(JSON.stringify(log.lines)).not.toContain('secret-');
    return log.lines.filter(({ msg }) => !/^the agent's card|^the agent is up|^The card has/.test(msg));
  };
  return { log, lines };
}

/** Each sends a message that fails, and resolves with the request id in the answer. */
const SENDERS = {
  JSONRPC: async ({ url }, headers) =>
    (await rpc(url, 'SendMessage', ask('secret-text'), headers)).headers['x-request-id'],
  'HTTP+JSON': async ({ url }, headers) =>
    (await http(`${url}/message:send`, { body: ask('secret-text'), headers })).headers['x-request-id'],
  GRPC: ({ grpcPort }, headers) =>
    new Promise((resolve) =>
      stockClient(grpcPort).sendMessage(sendRequest('secret-text'), Metadata.fromHttp2Headers(headers), (error) =>
        resolve(error.metadata.get('x-request-id')[0]),
      ),
    ),
};

describe.each(Object.keys(SENDERS))('over %s', (binding) => {
  test("an agent's HTTP 500 is one line, whose id the caller and the agent have too", async () => {
    const { log, lines } = watchedLog();
    const agent = await mockAgent({}, (call) => call.json({ message: 'secret-answer' }, 500));
    const server = await startGateway(agent.url, { log, authenticate: KEYS, grpcPort: 0 });
    const requestId = await SENDERS[binding](server, ALICE);
    expect(lines()).toMatchObject([
      {
        level: 'warn',
        msg: 'a call failed',
        requestId,
        caller: 'alice',
        address: '127.0.0.1',
        agent: '/',
        binding,
        operation: 'sendMessage',
        upstreamStatus: 500,
        code: 'INTERNAL_ERROR',
        reason: 'The agent answered with an error',
        durationMs: expect.any(Number),
      },
    ]);
    expect(agent.calls[0].headers['x-request-id']).toBe(requestId);
  });

  test.each([
    ['a wrong key', KEYS, 'warn', /wrong/],
    ['a hook that throws', () => Promise.reject(new Error('secret-error')), 'error', /hook threw/],
    ["a hook's own error", () => Promise.reject(new A2aError('PERMISSION_DENIED', 'secret-why')), 'warn', /allowed/],
  ])('%s is one line', async (_name, authenticate, level, reason) => {
    const { log, lines } = watchedLog();
    const hosted = closing(toA2a({ card: CARD, run: () => 'hi' }, { log, authenticate }));
    const server = await hosted.listen({ port: 0, grpcPort: 0 });
    const requestId = await SENDERS[binding](server, { ...V1, authorization: 'Bearer secret-guess' });
    expect(lines()).toMatchObject([
      { level, msg: 'a call was refused', requestId, binding, reason: expect.stringMatching(reason) },
    ]);
  });
});

describe('on a gateway', () => {
  test('an error in mid-stream names its task, and the stream had the id from the start', async () => {
    const { log, lines } = watchedLog();
    const answer = (call) => {
      call.event({ task: task10('WORKING') });
      call.response.end(`data: {"jsonrpc":"2.0","id":1,"error":{"code":-32050,"message":"secret-answer"}}\n\n`);
    };
    const { url } = await fronted({}, answer, { log });
    const { headers } = await rpc(url, 'SendStreamingMessage', ask('hi'), V1);
    expect(lines()).toMatchObject([
      { requestId: headers['x-request-id'], taskId: 't', code: 'AGENT_ERROR', rpcCode: -32050, upstreamStatus: 200 },
    ]);
  });

  test("a gRPC agent's status is named", async () => {
    const { log, lines } = watchedLog();
    const agent = await stockAgent(
      {},
      { getTask: (_call, respond) => respond({ code: 13, details: 'secret-answer' }) },
    );
    await rpc((await startGateway(agent.url, { log })).url, 'GetTask', { id: 'a' }, V1);
    expect(lines()).toMatchObject([{ taskId: 'a', upstreamGrpcStatus: 'INTERNAL' }]);
  });

  test('a request for the card of an agent that is down says why', async () => {
    const { log, lines } = watchedLog();
    const agent = closing(await listen((_request, response) => response.writeHead(503).end('secret-page')));
    const { url } = await startGateway(agent.url, { log });
    const { headers } = await http(`${url}/.well-known/agent-card.json`);
    expect(lines()).toMatchObject([{ operation: 'getCard', upstreamStatus: 503, requestId: headers['x-request-id'] }]);
    await agent.close();
    await rpc(url, 'GetTask', { id: 'a' }, V1);
    expect(lines()[1]).toMatchObject({ code: 'UNAVAILABLE', cause: expect.stringMatching(/ECONN|SOCKET/) });
  });

  test('a caller that gives up on a hung agent is logged', async () => {
    const { log, lines } = watchedLog();
    const leaving = new AbortController();
    const { url } = await fronted({}, () => leaving.abort(), { log });
    await (await connect(url)).sendMessage(ask('hi'), { signal: leaving.signal }).catch(() => {});
    await vi.waitFor(() => expect(lines()).toMatchObject([{ msg: 'a call was abandoned' }]));
  });

  test('each way in which a relay post fails is one line', async () => {
    const { log, lines } = watchedLog();
    const hook = await webhook(() => 410);
    const options = { log, allowWebhookHosts: ['127.0.0.1'] };
    const { url, calls, agent } = await fronted({}, (call) => call.result({ task: task10('WORKING') }), options);
    const config = { url: `${hook.url}/secret-path`, token: 'secret-token' };
    await rpc(url, 'SendMessage', ask('hi', {}, { ...NO_WAIT, taskPushNotificationConfig: config }), V1);
    const relay = calls[0].params.configuration.taskPushNotificationConfig;
    const post = (address, token, body = status10('COMPLETED')) =>
      http(address, { body, headers: { 'x-a2a-notification-token': token } });
    const other = await startGateway(agent.url, { ...options, secret: 'another one for the tests' });

    await post(relay.url, relay.token);
    await post(relay.url, 'secret-guess');
    await post(relay.url.replace(url, other.url), relay.token);
    await post(relay.url, relay.token, '{"secret-text');
    expect(lines()).toMatchObject(
      [/did not take/, /token is wrong/, /not made with a secret/, /cannot be read/].map((reason) => ({
        level: 'warn',
        msg: 'a notification was dropped',
        reason: expect.stringMatching(reason),
      })),
    );
    expect(lines()[0]).toMatchObject({ taskId: 't', webhookStatus: 410 });
    expect(JSON.stringify(lines())).not.toContain(relay.url.slice(-40));
  });
});

describe('on a hosted agent', () => {
  test.each([
    ['throws', () => Promise.reject(Object.assign(new Error('secret-a'), { code: 'secret-b c' })), 'The agent threw'],
    ['says that it failed', () => failed('secret-why'), 'The agent ended the task as failed'],
  ])('a task that %s after its call is one line', async (_name, end, reason) => {
    const { log, lines } = watchedLog();
    const { promise, resolve } = deferred();
    const { url } = await host(() => promise.then(end), { log, authenticate: KEYS });
    const { json } = await rpc(url, 'SendMessage', ask('hi', {}, NO_WAIT), { ...ALICE, 'x-request-id': 'r-1' });
    resolve();
    const line = { msg: 'a task failed', requestId: 'r-1', caller: 'alice', taskId: json.result.task.id, reason };
    await vi.waitFor(() => expect(lines()).toMatchObject([line]));
  });

  test('a cancelled task, and a stream that its caller leaves, are no failures', async () => {
    const { log, lines } = watchedLog();
    const { url, remote } = await host(({ signal }) => aborted(signal).then(() => signal.throwIfAborted()), { log });
    const { task } = await remote.sendMessage(ask('hi', {}, NO_WAIT));
    (await open(url, { headers: V1, body: rpcBody('SubscribeToTask', { id: task.id }) })).destroy();
    await remote.cancelTask({ id: task.id });
    await remote.getTask({ id: task.id });
    expect(lines()).toEqual([]);
  });

  test('a dropped notification names the call that it came of', async () => {
    const { log, lines } = watchedLog();
    const hook = await webhook((attempt) => (attempt === 0 ? 410 : 200));
    const { url } = await host(() => 'hi', { log, allowWebhookHosts: ['127.0.0.1'] });
    const request = ask('hi', {}, { taskPushNotificationConfig: { url: hook.url } });
    const { json } = await rpc(url, 'SendMessage', request, { ...V1, 'x-request-id': 'r-1' });
    await vi.waitFor(() => expect(hook.states()).toContain('TASK_STATE_COMPLETED'));
    expect(lines()).toMatchObject([{ requestId: 'r-1', taskId: json.result.task.id, webhookStatus: 410 }]);
  });

  test("a caller's text is bounded, and a request that is no call is logged too", async () => {
    const { log, lines } = watchedLog();
    const { url } = await host(() => 'hi', { log });
    const headers = { ...V1, 'x-request-id': 'not "sane"', 'user-agent': 'u'.repeat(5000) };
    await rpc(url, 'GetTask', { id: `\x9b\u202e${'x'.repeat(500)}` }, headers);
    const broken = await http(url, { body: '{"secret-text' });
    await rpc(url, 'secret-method', {});
    expect(lines().map(({ code }) => code)).toEqual(['TASK_NOT_FOUND', 'PARSE_ERROR', 'METHOD_NOT_FOUND']);
    expect(lines()[0]).toMatchObject({
      level: 'info',
      requestId: expect.stringMatching(/^[\da-f-]{36}$/),
      taskId: expect.stringMatching(/^\ufffd{2}x{198}…$/),
      userAgent: expect.stringMatching(/^u{200}…$/),
    });
    expect(lines()[1].requestId).toBe(broken.headers['x-request-id']);
  });

  test('the access log has one line for each call, and thins none', async () => {
    const { log, lines } = watchedLog();
    const { remote } = await host(() => 'secret-answer', { log, accessLog: true });
    const { task } = await remote.sendMessage(ask('secret-text'));
    for (let count = 0; count < 15; count++) await remote.getTask({ id: 'absent' }).catch(() => {});
    expect(lines()).toMatchObject([
      { msg: 'call', operation: 'getCard' },
      { msg: 'call', level: 'info', operation: 'sendMessage', taskId: task.id, state: 'TASK_STATE_COMPLETED' },
      ...Array(15).fill({ msg: 'a call failed' }),
    ]);
  });

  test('a flood is thinned whatever its ids, hides nothing else, and is counted at the close', async () => {
    const { log, lines } = watchedLog();
    const { url, hosted } = await host(() => 'hi', { log });
    for (let id = 0; id < 30; id++) await rpc(url, 'GetTask', { id: `t${id}` }, { ...V1, 'user-agent': `u${id}` });
    await rpc(url, 'CancelTask', { id: 'a' }, V1);
    await hosted.close();
    expect(lines()).toMatchObject([
      ...Array(10).fill({ operation: 'getTask' }),
      { operation: 'cancelTask' },
      { msg: 'repeats were left out', operation: 'getTask', code: 'TASK_NOT_FOUND', leftOut: 20 },
    ]);
  });
});

test.each(MAJORS)('the shim on $major logs a failed call and a failed task once each', async (major) => {
  const { log, lines } = watchedLog();
  const agentExecutor = { execute: () => Promise.reject(new Error('secret-error')), cancelTask() {} };
  const { url } = closing(await listen(attachScripted(express(), major, { log, agentExecutor, authenticate: KEYS })));
  await rpc(url, 'GetTask', { id: 'a' }, ALICE);
  const { json } = await rpc(url, 'SendMessage', ask('hi'), { ...ALICE, 'x-request-id': 'r-1' });
  expect(lines()).toMatchObject([
    { msg: 'a call failed', code: 'TASK_NOT_FOUND', caller: 'alice' },
    { msg: 'a task failed', requestId: 'r-1', caller: 'alice', taskId: json.result.task.id },
  ]);
});

test('no two requests get the same id', () => {
  expect(new Set(Array.from({ length: 1000 }, () => requestIdOf({}))).size).toBe(1000);
});

describe('thinning', () => {
  function thinning() {
    vi.useFakeTimers();
    onTestFinished(() => vi.useRealTimers());
    const log = recordingLog();
    const thin = new LogThrottle(log);
    const admitted = (count, kindOf = () => ({})) =>
      Array.from({ length: count }).filter((_, index) =>
        thin.admit({ level: 'warn', message: 'm', broad: {}, detail: {}, ...kindOf(index) }),
      ).length;
    return { admitted, counts: () => log.lines.map(({ leftOut }) => leftOut) };
  }

  test('counts what it left out while a flood lasts and after it ends, and then starts afresh', () => {
    const { admitted, counts } = thinning();
    expect(admitted(100)).toBe(10);
    vi.advanceTimersByTime(10_000);
    expect(admitted(50)).toBe(1);
    vi.advanceTimersByTime(20_000);
    expect([counts(), vi.getTimerCount()]).toEqual([[90, 49], 0]);
    expect(admitted(100)).toBe(10);
  });

  test('keeps a bounded number of kinds, and still lets another code through', () => {
    const { admitted, counts } = thinning();
    expect(admitted(5000, (status) => ({ detail: { status } }))).toBe(1010);
    expect(admitted(1, () => ({ broad: { code: 'TIMEOUT' } }))).toBe(1);
    vi.advanceTimersByTime(10_000);
    expect(counts()).toEqual([3990]);
  });
});
