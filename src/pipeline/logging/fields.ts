import type { CallOrigin, RequestRecord } from '../../model/call-record.js';
import { getHeader } from '../../model/headers.js';

const MAX_CHARS = 200;
/** https://www.w3.org/TR/trace-context/#traceparent-header-field-values */
const TRACEPARENT = /^[\da-f]{2}-(?!0{32})([\da-f]{32})-[\da-f]{16}-[\da-f]{2}/;

/** Text that a caller or an agent chose, cut short and with nothing in it that a terminal would act on. */
export function bounded(text: string | undefined): string | undefined {
  if (text === undefined) return undefined;
  const short = text.length > MAX_CHARS ? `${text.slice(0, MAX_CHARS)}…` : text;
  return /[^ -~]/.test(short) ? short.replace(/[\p{C}\u2028\u2029]/gu, '\ufffd') : short;
}

/** What a line says of the request that it is about. */
export function requestFields(record: RequestRecord) {
  const { requestId, agent, version, binding, operation, headers, span } = record;
  return {
    requestId,
    caller: bounded(record.caller?.id),
    address: bounded(record.client.address()),
    userAgent: bounded(getHeader(headers, 'user-agent')),
    agent: agent === undefined ? undefined : agent || '/',
    version,
    binding,
    operation,
    taskId: bounded(record.taskId),
    state: record.taskState,
    upstreamStatus: record.error?.diagnosis?.upstreamStatus ?? record.upstreamStatus,
    upstreamGrpcStatus: record.upstreamGrpcStatus,
    webhookStatus: record.webhookStatus,
    durationMs: roundedMs(record.durationMs),
    traceId: span?.traceId ?? TRACEPARENT.exec(getHeader(headers, 'traceparent') ?? '')?.[1],
    spanId: span?.spanId,
  };
}

/** What a line says of background work that a call started, which may outlast the call. */
export function originFields(origin: CallOrigin | undefined, span = origin?.span as SpanIds | undefined) {
  return {
    requestId: origin?.requestId,
    caller: bounded(origin?.callerId),
    traceId: span?.traceId ?? TRACEPARENT.exec(origin?.traceparent ?? '')?.[1],
    spanId: span?.spanId,
  };
}

interface SpanIds {
  traceId: string;
  spanId: string;
}

export function roundedMs(ms: number): number {
  return Math.round(ms * 10) / 10;
}
