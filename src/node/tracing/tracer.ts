import type { Attributes, Context, Span, TextMapSetter } from '@opentelemetry/api';
import {
  context,
  isSpanContextValid,
  propagation,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import type { Wire } from '../../bindings/transport.js';
import type { Call, Next } from '../../model/call.js';
import type { CallRecord } from '../../model/call-record.js';
import type { A2aError } from '../../model/errors.js';
import { CALLER_LEFT, toA2aError } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import type { TaskState } from '../../model/task.js';
import type { CallSpan, Tracer, TurnSpan } from '../../model/tracing.js';
import { bounded } from '../../pipeline/logging/fields.js';
import { isCallersMistake, isRefusedCaller, reasonOf } from '../../pipeline/logging/reasons.js';
import { addressOf } from '../sockets.js';

/** Makes spans with whichever SDK is registered. They hold ids, codes and this package's own words, and no content. */
export class OpenTelemetryTracer implements Tracer {
  startCall({ agent, operation, version, binding, requestId, headers }: CallRecord): CallSpan {
    const attributes = {
      'a2a.agent': agent || '/',
      'a2a.operation': operation,
      'a2a.version': version,
      'a2a.binding': binding,
      'a2a.request.id': requestId,
    };
    return new ServerSpan(operation ?? 'request', SpanKind.SERVER, attributes, parentOfRequest(headers));
  }

  /** Runs a call to an agent in a client's span, which the agent is told of. */
  async callAgent(call: Call, next: Next, { version, binding, url }: Wire): Promise<unknown> {
    const { operation } = call;
    const target = new URL(url);
    const attributes = {
      'a2a.operation': operation,
      'a2a.version': version.id,
      'a2a.binding': binding,
      'server.address': target.hostname,
      'server.port': addressOf(target).port,
    };
    const started = new StartedSpan(operation, SpanKind.CLIENT, attributes, parentOfCall(call));
    const { span } = started;
    const headers = { ...call.headers };
    // It belongs to the `traceparent` that is being replaced.
    if (propagation.fields().includes('tracestate')) delete headers.tracestate;
    propagation.inject(started.context, headers, PRINTABLE_ONLY);
    try {
      return await started.run(() => next({ ...call, headers }));
    } catch (failure) {
      if (failure !== CALLER_LEFT && !(call.signal?.aborted && failure === call.signal.reason))
        markFailed(span, toA2aError(failure), true);
      throw failure;
    } finally {
      const status = call.incoming?.record?.upstreamStatus;
      if (status) span.setAttribute('http.response.status_code', status);
      span.end();
    }
  }
}

class StartedSpan {
  readonly span: Span;
  readonly context: Context;
  readonly traceId: string;
  readonly spanId: string;

  constructor(name: string, kind: SpanKind, attributes: Attributes, parent: Context) {
    // Asked for each time, since an application may replace its provider.
    this.span = trace.getTracer('a2a-interop').startSpan(`a2a ${name}`, { kind, attributes }, parent);
    this.context = trace.setSpan(parent, this.span);
    ({ traceId: this.traceId, spanId: this.spanId } = this.span.spanContext());
  }

  run<Result>(work: () => Result): Result {
    return context.with(this.context, work);
  }
}

class ServerSpan extends StartedSpan implements CallSpan {
  startTurn(agent: string, taskId: string): TurnSpan {
    const attributes = { 'a2a.agent': agent || '/', 'a2a.task.id': bounded(taskId) };
    return new AgentTurnSpan('turn', SpanKind.INTERNAL, attributes, within(this.context));
  }

  end({ taskId, taskState, error }: CallRecord): void {
    this.span.setAttributes({ 'a2a.task.id': bounded(taskId), 'a2a.task.state': taskState });
    // As with HTTP's 4xx, a caller's mistake is no error of the server.
    // https://opentelemetry.io/docs/specs/semconv/http/http-spans/#status
    if (error) markFailed(this.span, error, !isCallersMistake(error) && !isRefusedCaller(error));
    this.span.end();
  }
}

class AgentTurnSpan extends StartedSpan implements TurnSpan {
  end(state: TaskState | undefined, failure: string | undefined): void {
    if (state) this.span.setAttribute('a2a.task.state', state);
    if (failure) this.span.setStatus({ code: SpanStatusCode.ERROR, message: failure });
    this.span.end();
  }
}

function markFailed(span: Span, error: A2aError, isError: boolean): void {
  span.setAttribute('error.type', error.code);
  if (isError) span.setStatus({ code: SpanStatusCode.ERROR, message: reasonOf(error) });
}

/** The caller's span, or the span that the application's HTTP instrumentation has made for this request. */
function parentOfRequest(headers: HeaderMap): Context {
  const remote = propagation.extract(ROOT_CONTEXT, headers);
  if (traceIdOf(remote)) return within(remote);
  // A connection inherits the context in which its server began to listen, whose span is long over.
  return trace.getActiveSpan()?.isRecording() ? context.active() : remote;
}

function parentOfCall({ incoming, headers }: Call): Context {
  const served = incoming?.record?.span;
  if (served instanceof StartedSpan) return within(served.context);
  return traceIdOf(context.active()) ? context.active() : propagation.extract(context.active(), headers);
}

/** The active context if it is in the trace of `known`, since a span of the application's may lie between. */
function within(known: Context): Context {
  return traceIdOf(context.active()) === traceIdOf(known) ? context.active() : known;
}

function traceIdOf(given: Context): string | undefined {
  const ids = trace.getSpanContext(given);
  return ids && isSpanContextValid(ids) ? ids.traceId : undefined;
}

/** A caller's baggage must not make a request unsendable. gRPC's metadata is the stricter. */
const PRINTABLE_ONLY: TextMapSetter<HeaderMap> = {
  set(headers, name, value) {
    if (!/[^ -~]/.test(value)) headers[name.toLowerCase()] = value;
  },
};
