import { buffer } from 'node:stream/consumers';
import { expect, test, vi } from 'vitest';
import { connect } from '../../src/index.ts';
import { listen } from '../peers/listen.js';
import { ROOT, startServer } from '../support/cli.ts';
import { ask } from '../support/hosting.ts';
import { rpc, V1 } from '../support/http.ts';
import { closing } from '../support/mock-agent.ts';

const SERVE = ['serve', `${ROOT}/test/fixtures/scripted.js`, '--store', 'memory', '--drain-notice', '0'];
const TRACE_ID = '0af7651916cd43dd8448eb211c80319c';
const TRACED = { ...V1, traceparent: `00-${TRACE_ID}-b7ad6b7169203331-01` };

/** An OTLP receiver. With no `status`, it never answers. */
async function collector(status) {
  const posts = [];
  const server = await listen(async (request, response) => {
    posts.push({ url: request.url, headers: request.headers, body: await buffer(request) });
    if (status) response.writeHead(status).end();
  });
  return closing({ ...server, posts });
}

async function stop({ child, exited }) {
  child.kill('SIGTERM');
  const { status, stderr } = await exited;
  expect(status).toBe(0);
  return stderr
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

test('a gateway and its agent export one trace, in either encoding, by the time that they exit', async () => {
  const { url, posts } = await collector(200);
  const agent = await startServer(SERVE, {
    env: { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${url}/own`, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' },
  });
  const gateway = await startServer(['gateway', agent.url, '--access-log', '--drain-notice', '0'], {
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_HEADERS: 'x-key=a%20b', OTEL_SERVICE_NAME: 'front' },
  });
  await rpc(gateway.url, 'SendMessage', ask('secret'), { ...TRACED, authorization: 'Bearer secret' });
  expect(await stop(gateway)).toContainEqual(expect.objectContaining({ msg: 'call', traceId: TRACE_ID }));
  await stop(agent);

  const [proto, json] = ['/v1/traces', '/own'].map((path) => posts.find((post) => post.url === path));
  expect(proto.headers).toMatchObject({ 'content-type': 'application/x-protobuf', 'x-key': 'a b' });
  expect(proto.body.includes('front')).toBe(true);
  const [{ resource, scopeSpans }] = JSON.parse(json.body).resourceSpans;
  expect(resource.attributes).toContainEqual({ key: 'service.name', value: { stringValue: 'a2a-interop' } });
  const [turn, served] = scopeSpans[0].spans;
  expect([turn, served]).toMatchObject([
    { name: 'a2a turn', traceId: TRACE_ID, parentSpanId: served.spanId },
    { name: 'a2a sendMessage', traceId: TRACE_ID },
  ]);
  // The agent's parent is a span that the gateway exported. In protobuf, 1208 leads a span's id.
  expect(proto.body.includes(Buffer.from(`${TRACE_ID}1208${served.parentSpanId}`, 'hex'))).toBe(true);
  expect(posts.some(({ body }) => body.includes('secret'))).toBe(false);
});

test.each([
  [{ OTEL_SDK_DISABLED: 'TRUE' }, undefined],
  [{ OTEL_TRACES_EXPORTER: 'none' }, undefined],
  [{ OTEL_TRACES_SAMPLER: 'traceidratio', OTEL_TRACES_SAMPLER_ARG: '0' }, undefined],
  [{ OTEL_TRACES_EXPORTER: 'zipkin' }, /OTEL_TRACES_EXPORTER=zipkin is not supported.*otlp/],
  [{ OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }, /PROTOCOL=grpc is not supported, so tracing is off.*http\/protobuf/],
  [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: '127.0.0.1:1' }, /TRACES_ENDPOINT must be a URL/],
])('with %j, calls are served and nothing is exported', async (env, warning) => {
  const { url, posts } = await collector(200);
  const server = await startServer(SERVE, { env: { OTEL_EXPORTER_OTLP_ENDPOINT: url, ...env } });
  expect((await rpc(server.url, 'SendMessage', ask('hi'), TRACED)).json.result).toBeDefined();
  const warnings = (await stop(server)).filter(({ level }) => level === 'warn').map(({ msg }) => msg);
  expect([warnings, posts]).toEqual([warning ? [expect.stringMatching(warning)] : [], []]);
});

test.each([
  ['refuses spans', 401, /does not take spans/],
  ['hangs', undefined, /did not take the last spans/],
])('a collector that %s harms no call, and does not hold up the exit', async (_name, status, warning) => {
  const { url, posts } = await collector(status);
  const server = await startServer(SERVE, { env: { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_BSP_SCHEDULE_DELAY: '10' } });
  const agent = await connect(server.url);
  for (let round = 0; round < 3; round++) {
    expect((await agent.sendMessage(ask('hi'))).task.status.state).toBe('TASK_STATE_COMPLETED');
    await vi.waitFor(() => expect(posts).not.toEqual([]), 5000);
  }
  const warnings = (await stop(server)).filter(({ level }) => level === 'warn');
  expect(warnings).toMatchObject([{ msg: expect.stringMatching(warning) }]);
});

test('a log that nobody reads keeps a bounded backlog, still takes failures, and says what it dropped', async () => {
  const server = await startServer([...SERVE, '--access-log']);
  server.child.stderr.pause();
  const agent = await connect(server.url);
  const [long, total] = ['x'.repeat(200), 4800];
  const flood = async () => {
    for (let count = 0; count < total / 16; count++)
      await agent.getTask({ id: long }, { headers: { 'user-agent': long } }).catch(() => {});
  };
  await Promise.all(Array.from({ length: 16 }, flood));
  await rpc(server.url, 'GetTask', { id: 'a' }, { host: 'elsewhere.test' });
  server.child.stderr.resume();
  await server.printed(/"dropped"/, 'stderr');

  const lines = await stop(server);
  const written = lines.filter(({ taskId }) => taskId === long).length;
  expect(written + lines.find(({ dropped }) => dropped).dropped).toBe(total);
  expect(server.output.stderr.length).toBeLessThan(1.5 * 2 ** 20);
  expect(lines).toContainEqual(expect.objectContaining({ msg: 'a call was refused' }));
});
