import { answerTimedOut } from '../../bindings/http/errors.js';
import { fetchClient } from '../../bindings/http/fetch-client.js';
import type { HttpRequest } from '../../bindings/http/request.js';
import type { ClientPlatform, Wire } from '../../bindings/transport.js';
import { isSend } from '../../model/call.js';
import { hasCode } from '../../model/errors.js';
import { getHeader, VERSION_HEADER } from '../../model/headers.js';
import { findVersion, UNSTATED_VERSION } from '../../wire/versions.js';
import { jsonRpcFieldsOf, type Recorder } from './recorder.js';
import { type Run, SEND_OPERATIONS, type SendOperation } from './run.js';

/** A platform on which each message is answered from its recording. Every other call, such as GetTask, reaches the agent. */
export function replayingPlatform(recorder: Recorder, live: ClientPlatform): ClientPlatform {
  const { httpClient, grpcTransport } = live;
  return {
    async httpClient(request) {
      const send = sendIn(request);
      if (!send) return httpClient(request);
      const run = await recorder.overHttp(send.wire, send.operation, request);
      return fetchClient(() => toResponse(run, request.timeoutMs))(request);
    },
    grpcTransport:
      grpcTransport &&
      ((wire, options) => {
        const transport = grpcTransport(wire, options);
        return async (call) => {
          if (!isSend(call)) return transport(call);
          const { arrivals, error, end } = await recorder.overGrpc(wire, call);
          // The repair stage changes events in place.
          const events = arrivals.map(({ event }) => structuredClone(event));
          if (call.onEvent && events.some((event) => call.onEvent?.(event) === 'stop')) return undefined;
          if (error || end === 'unfinished') throw error ?? answerTimedOut(options.timeoutMs ?? 0);
          return call.onEvent ? undefined : events[0];
        };
      }),
  };
}

function sendIn(request: HttpRequest): { wire: Wire; operation: SendOperation } | undefined {
  const version = findVersion(getHeader(request.headers, VERSION_HEADER) ?? '') ?? UNSTATED_VERSION;
  const { method } = jsonRpcFieldsOf(request);
  const { origin, pathname } = new URL(request.origin + request.path);
  for (const operation of SEND_OPERATIONS) {
    if (method === version.jsonRpc.methods[operation])
      return { operation, wire: { version, binding: 'JSONRPC', url: origin + request.path } };
    const route = version.rest.routes.find((each) => each.operation === operation && pathname.endsWith(each.path));
    if (route && method === undefined)
      return {
        operation,
        wire: { version, binding: 'HTTP+JSON', url: origin + pathname.slice(0, -route.path.length) },
      };
  }
  return undefined;
}

/** A stream that was left open is closed here, as the gateway would close it. */
function toResponse({ http, error, end }: Run, timeoutMs: number): Response {
  if (!http) throw error;
  const failure = end === 'unfinished' ? answerTimedOut(timeoutMs) : hasCode(error, 'STREAM_CUT') ? error : undefined;
  const chunks = [http.body];
  const body = new ReadableStream<Uint8Array>(
    {
      pull(controller) {
        const chunk = chunks.pop();
        if (chunk) controller.enqueue(chunk);
        else if (failure) controller.error(failure);
        else controller.close();
      },
    },
    { highWaterMark: 0 },
  );
  const headers = { 'content-type': getHeader(http.headers, 'content-type') ?? '' };
  return new Response(http.body.length > 0 ? body : null, { status: http.status, headers });
}
