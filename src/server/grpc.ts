import { once } from 'node:events';
import { createSecureServer, createServer, type Http2Session, type ServerHttp2Stream } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { methodOf } from '../bindings/grpc/methods.js';
import { GrpcCall, timeoutOf } from '../bindings/grpc/server.js';
import { writeStatus } from '../bindings/grpc/status.js';
import { header, VERSION_HEADER, writeExtensions } from '../bindings/headers.js';
import { A2aError } from '../model/errors.js';
import type { Fields } from '../model/json.js';
import { type HeaderMap, isStreaming, OPERATION_NAMES } from '../model/service.js';
import { requireVersion, VERSIONS } from '../wire/versions.js';
import { CallReport, explainFailure } from './call-report.js';
import type { Endpoint } from './endpoint.js';
import { CALLER_LEFT } from './exchange.js';
import { statedVersion } from './negotiation.js';
import type { Router } from './router.js';

export interface GrpcListening {
  port: number;
  /** Takes no more calls, and ends those still open after `drainMs` with `reason`. */
  close(drainMs: number, reason: A2aError): Promise<void>;
}

export interface GrpcOptions {
  host: string;
  port: number;
  tls: { cert: Buffer; key: Buffer } | undefined;
  /** The HTTP address on a host name, for the extended card. */
  httpUrl(hostname: string): string;
}

const METHODS = new Map(
  VERSIONS.flatMap((version) =>
    OPERATION_NAMES.map((operation) => ({ version, operation, ...methodOf(version, operation) })),
  ).map((method) => [method.path, method]),
);

const DEADLINE_PASSED = new A2aError('TIMEOUT', "The call's deadline has passed");
/** In megabytes. Node's default resets streams on a connection that is relaying a few large files. */
const SESSION_MEMORY = 1024;

/** Serves every version's gRPC service on one port. */
export async function listenGrpc(router: Router, { host, port, tls, httpUrl }: GrpcOptions): Promise<GrpcListening> {
  const { settings } = router;
  const sessions = new Set<Http2Session>();
  const open = new Set<AbortController>();

  async function serve(stream: ServerHttp2Stream, headers: HeaderMap): Promise<void> {
    const call = new GrpcCall(stream, headers);
    const method = METHODS.get(String(headers[':path']));
    if (!method)
      return call.end(
        undefined,
        writeStatus(new A2aError('METHOD_NOT_FOUND', 'Unknown service or method'), VERSIONS[0]),
      );
    const { version, operation, proto } = method;
    const controller = new AbortController();
    const timeoutMs = timeoutOf(headers);
    const deadline =
      timeoutMs === undefined ? undefined : setTimeout(() => controller.abort(DEADLINE_PASSED), timeoutMs);
    open.add(controller);
    stream.on('close', () => open.has(controller) && controller.abort(CALLER_LEFT));
    call.replyHeaders[VERSION_HEADER] = version.id;
    const report = new CallReport(settings, { agent: '', version: version.id, binding: 'GRPC', operation });
    let error: A2aError | undefined;

    try {
      const params = proto.decode(
        method.request,
        await call.read(settings.limits.maxBodyBytes),
        settings.limits.maxDepth,
      );
      const endpoint = route(router, params, headers);
      report.labels.agent = endpoint.path;
      report.identified(headers);
      // The service fixes the dialect. Metadata matters only if it names a version that nobody here speaks.
      requireVersion(version.id, settings.versions);
      requireVersion(statedVersion(headers, '') ?? version.id);
      const encode = (json: unknown) => proto.encode(method.response, json, settings.onLoss);
      const result = await endpoint.call(operation, params, {
        binding: 'GRPC',
        version,
        codec: version.grpc.codec,
        headers,
        query: '',
        signal: controller.signal,
        publicUrl: () =>
          (settings.publicUrl ?? httpUrl(String(headers[':authority']).replace(/:\d+$/, ''))).replace(/\/+$/, '') +
          endpoint.path,
        onReply: ({ extensions }) => writeExtensions(call.replyHeaders, extensions, version),
        emit: (event) => call.write(encode(event)),
      });
      call.end(isStreaming(operation) ? undefined : encode(result));
    } catch (failure) {
      error = explainFailure(failure, controller.signal, settings, report.labels);
      call.end(undefined, writeStatus(error, version));
    } finally {
      report.ended(error);
      open.delete(controller);
      clearTimeout(deadline);
    }
  }

  const options = {
    maxSessionMemory: SESSION_MEMORY,
    noDelay: true,
    keepAlive: true,
    keepAliveInitialDelay: 60_000,
    ...tls,
  };
  const server = tls ? createSecureServer(options) : createServer(options);
  server.on('session', (session) => {
    sessions.add(session);
    session.once('close', () => sessions.delete(session));
  });
  server.on('stream', (stream: ServerHttp2Stream, headers: HeaderMap) => {
    // A stream that fails also closes, which is what ends its call.
    stream.on('error', () => {});
    // A web page cannot send this type across origins without asking.
    if (header(headers, 'content-type')?.startsWith('application/grpc'))
      serve(stream, headers).catch(() => stream.destroy());
    else if (!stream.destroyed) stream.respond({ ':status': 415 }, { endStream: true });
  });
  await once(server.listen({ host, port }), 'listening');

  return {
    port: (server.address() as AddressInfo).port,
    async close(drainMs, reason) {
      const closed = Promise.all([...sessions].map((session) => once(session, 'close').catch(() => {})));
      const abortAll = () => [...open].map((controller) => controller.abort(reason));
      const timers = [
        setTimeout(abortAll, drainMs),
        setTimeout(() => [...sessions].map((session) => session.destroy()), drainMs + 1000),
      ];
      server.close();
      for (const session of sessions) session.close();
      await closed;
      for (const timer of timers) clearTimeout(timer);
    },
  };
}

/** gRPC has no path to tell agents apart by. Among several, the tenant or the metadata `a2a-agent` gives the path. */
function route({ endpoints }: Router, params: Fields, headers: HeaderMap): Endpoint {
  const path = header(headers, 'a2a-agent') ?? params.tenant ?? '';
  const [, endpoint] = (endpoints.length === 1 ? endpoints[0] : endpoints.find(([own]) => own === path)) ?? [];
  if (!endpoint)
    throw new A2aError(
      'INVALID_PARAMS',
      "This server has several agents. Send the tenant of the agent's gRPC interface, or its path in the metadata a2a-agent",
    );
  if (params.tenant === endpoint.path) delete params.tenant;
  return endpoint;
}
