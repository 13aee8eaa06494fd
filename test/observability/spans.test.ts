import { context, propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import express from 'express';
import { expect, onTestFinished, test, vi } from 'vitest';
import { apiKeyAuth, connect, RemoteA2aAgent, toA2a } from '../../src/index.ts';
import { deferred } from '../../src/model/async.ts';
import { listen } from '../peers/listen.js';
import { ask, host, NO_WAIT } from '../support/hosting.ts';
import { quiet, recordingLog, rpc, V1 } from '../support/http.ts';
import { closing, fronted, startGateway, task10 } from '../support/mock-agent.ts';
import { attachScripted, MAJORS } from '../support/sdk.ts';

const TRACE_ID = '0af7651916cd43dd8448eb211c80319c';
const CALLERS_SPAN = 'b7ad6b7169203331';
const TRACED = { ...V1, traceparent: `00-${TRACE_ID}-${CALLERS_SPAN}-01` };

/** Registers an SDK as an application would, and gives the spans that have ended. */
function registerSdk() {
  const exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  onTestFinished(() => {
    for (const api of [trace, context, propagation]) api.disable();
  });
  return () => exporter.getFinishedSpans();
}

/** The spans that descend from `parentId`, each the only child of the one before. */
function chainFrom(parentId, spans) {
  const children = spans.filter((span) => span.parentSpanContext?.spanId === parentId);
  expect(children.length).toBeLessThan(2);
  return children.flatMap((span) => [
    `${SpanKind[span.kind]} ${span.name}`,
    ...chainFrom(span.spanContext().spanId, spans),
  ]);
}

test.each(['JSONRPC', 'HTTP+JSON', 'GRPC'])('one trace crosses a gateway and two agents, over %s', async (binding) => {
  const start = (run) =>
    closing(toA2a({ card: { name: 'A', description: 'B' }, run }, { log: quiet })).listen({ port: 0, grpcPort: 0 });
  const inner = await start(() => 'secret-answer');
  const outer = await start(async function* ({ text }) {
    yield 'secret-chunk';
    yield (await new RemoteA2aAgent(inner.url, { binding }).send(text)).text;
  });
  const { url } = await startGateway(outer.url, { binding, authenticate: apiKeyAuth({ alice: 'secret-key' }) });
  // Only now, with the package imported and every server running.
  const spans = registerSdk();
  await rpc(url, 'SendMessage', ask('secret-text'), { ...TRACED, 'x-api-key': 'secret-key' });

  await vi.waitFor(() =>
    expect(chainFrom(CALLERS_SPAN, spans())).toEqual([
      'SERVER a2a sendMessage',
      'CLIENT a2a sendMessage',
      'SERVER a2a sendMessage',
      'INTERNAL a2a turn',
      expect.stringMatching(/^CLIENT a2a send/),
      expect.stringMatching(/^SERVER a2a send/),
      'INTERNAL a2a turn',
    ]),
  );
  const clients = spans().filter(({ kind }) => kind === SpanKind.CLIENT);
  expect(clients.map(({ attributes }) => attributes['a2a.binding'])).toEqual([binding, binding]);
  expect(JSON.stringify(spans().map((span) => [span.attributes, span.events, span.status]))).not.toContain('secret');
});

test("a turn's span outlasts its call, and its failure is logged with the trace's id", async () => {
  const spans = registerSdk();
  const [log, { promise, resolve }] = [recordingLog(), deferred()];
  const { url } = await host(() => promise.then(() => Promise.reject(new Error('secret'))), { log });
  await rpc(url, 'SendMessage', ask('hi', {}, NO_WAIT), TRACED);
  expect(spans().map(({ name }) => name)).toEqual(['a2a sendMessage']);
  resolve();
  await vi.waitFor(() => expect(spans()).toHaveLength(2));
  const [, turn] = spans();
  expect(turn.status).toEqual({ code: SpanStatusCode.ERROR, message: 'The agent threw' });
  expect(log.lines).toMatchObject([{ traceId: TRACE_ID, spanId: turn.spanContext().spanId }]);
});

test("an agent's failure marks both spans without its text, and a caller's mistake only the client's", async () => {
  const spans = registerSdk();
  const { url } = await fronted({}, (call) => call.error({ code: Number(call.params.id), message: 'secret' }));
  for (const id of ['-32603', '-32001']) await rpc(url, 'GetTask', { id }, TRACED);
  const failed = { code: SpanStatusCode.ERROR, message: 'The agent answered with an error' };
  expect(spans().map(({ status }) => status)).toEqual([failed, failed, failed, { code: SpanStatusCode.UNSET }]);
});

test("with tracing off a gateway passes on the caller's traceparent, and with it on sends its own", async () => {
  const { url, calls } = await fronted({}, (call) => call.result({ task: task10() }));
  await rpc(url, 'SendMessage', ask('hi'), TRACED);
  const spans = registerSdk();
  await rpc(url, 'SendMessage', ask('hi'), { ...TRACED, tracestate: 'a=b' });
  expect(calls.map(({ headers }) => headers)).toMatchObject([
    { traceparent: TRACED.traceparent },
    { traceparent: `00-${TRACE_ID}-${spans()[0].spanContext().spanId}-01`, tracestate: 'a=b' },
  ]);
});

test.each(MAJORS)("connect continues the application's span into the shim on $major", async (major) => {
  const spans = registerSdk();
  const { url } = closing(await listen(attachScripted(express(), major)));
  const agent = await connect(url);
  const own = await trace
    .getTracer('app')
    .startActiveSpan('own', (span) => agent.sendMessage(ask('hi')).then(() => span));
  expect(chainFrom(own.spanContext().spanId, spans())).toEqual([
    'CLIENT a2a sendMessage',
    'SERVER a2a sendMessage',
    'INTERNAL a2a turn',
  ]);
});
