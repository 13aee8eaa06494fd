import type { CallObserver, CallRecord } from '../model/call-record.js';
import type { A2aError } from '../model/errors.js';
import { CALLER_LEFT, toA2aError } from '../model/errors.js';
import { isStreaming } from '../model/operations.js';
import { REQUEST_ID_HEADER, requestIdOf } from '../model/request-id.js';
import type { Tracer } from '../model/tracing.js';
import type { CallHead, HeadInterceptor } from './compose.js';

/** Gives nothing while tracing is off, and a promise while it is being loaded. */
export type TracerSource = () => Tracer | Promise<Tracer | undefined> | undefined;

/**
 * Keeps a record of each call to the agent under `agent`, and shows it to `observers` as the call begins and ends.
 * Whatever the call fails with becomes an error that the caller may see.
 */
export function observeCalls(
  observers: readonly CallObserver[],
  agent: string,
  getTracer?: TracerSource,
): HeadInterceptor {
  function observe<C extends CallHead>(call: C, next: (call: C) => Promise<unknown>, tracer: Tracer | undefined) {
    const { version = 'other', binding, operation, headers, client, incoming } = call;
    const record: CallRecord = {
      agent,
      version,
      binding,
      operation,
      headers,
      client,
      caller: undefined,
      error: undefined,
      durationMs: 0,
      agentOutcome: undefined,
      requestId: requestIdOf(headers),
      taskId: undefined,
      taskState: undefined,
      upstreamStatus: undefined,
      upstreamGrpcStatus: undefined,
      wasAbandoned: false,
      span: undefined,
    };
    const began = performance.now();
    const end = () => {
      record.durationMs = performance.now() - began;
      record.span?.end(record);
      for (const observer of observers) observer.callEnded(record);
    };
    const answerHeaders = incoming?.answerHeaders ?? call.answerHeaders ?? {};
    // A stream's headers are gone by the time that it fails.
    const mayStream = isStreaming(operation) || operation === 'extensionMethod';
    if (mayStream) answerHeaders[REQUEST_ID_HEADER] = record.requestId;
    if (incoming) incoming.record = record;
    record.span = tracer?.startCall(record);
    for (const observer of observers) observer.callBegan?.(record);
    return (record.span ? record.span.run(() => next(call)) : next(call)).then(
      (result) => {
        end();
        return result;
      },
      (failure) => {
        const error = errorForCaller(failure, call.signal);
        if (error === CALLER_LEFT) record.wasAbandoned = !mayStream || record.taskState === undefined;
        else record.error = error;
        record.taskId ??= error.taskId;
        answerHeaders[REQUEST_ID_HEADER] = record.requestId;
        end();
        throw error;
      },
    );
  }

  return (call, next) => {
    const tracer = getTracer?.();
    return tracer instanceof Promise
      ? tracer.then((loaded) => observe(call, next, loaded))
      : observe(call, next, tracer);
  };
}

/** What the caller may be told of a failure. Once a request is aborted, whatever is thrown only follows from that. */
export function errorForCaller(failure: unknown, signal: AbortSignal | undefined): A2aError {
  return toA2aError(signal?.aborted ? signal.reason : failure);
}
