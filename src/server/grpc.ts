import { promisify } from 'node:util';
import {
  Server,
  ServerCredentials,
  type ServerUnaryCall,
  type ServerWritableStream,
  type sendUnaryData,
} from '@grpc/grpc-js';
import { asBytes, methodOf } from '../bindings/grpc/methods.js';
import { toHeaders, toMetadata, writeStatus } from '../bindings/grpc/status.js';
import { header, VERSION_HEADER, writeExtensions } from '../bindings/headers.js';
import { A2aError } from '../model/errors.js';
import { type Gate, gate } from '../model/event-stream.js';
import type { Fields } from '../model/json.js';
import { type HeaderMap, isStreaming, OPERATION_NAMES, type Operation } from '../model/service.js';
import type { ProtocolVersion } from '../wire/codec.js';
import { requireVersion, VERSIONS } from '../wire/versions.js';
import { type Endpoint, explainFailure, type WireCall } from './endpoint.js';
import { statedVersion } from './negotiation.js';
import { CALLER_LEFT } from './node.js';
import type { Router } from './router.js';

export interface GrpcListening {
  port: number;
  /** Takes no more calls, and ends those still open after `drainMs` with `reason`. */
  close(drainMs: number, reason: A2aError): Promise<void>;
}

type Call = ServerUnaryCall<Buffer, Buffer> | ServerWritableStream<Buffer, Buffer>;

/** Serves every version's gRPC service on one port. `httpUrl` gives the HTTP address for a host name, for cards. */
export async function listenGrpc(
  router: Router,
  address: string,
  tls: { cert: Buffer; key: Buffer } | undefined,
  httpUrl: (hostname: string) => string,
): Promise<GrpcListening> {
  const { settings } = router;
  const open = new Set<AbortController>();
  const server = new Server({
    'grpc.max_receive_message_length': settings.limits.maxBodyBytes,
    'grpc.enable_channelz': 0,
  });

  async function serve(
    version: ProtocolVersion,
    operation: Operation,
    call: Call,
    respond?: sendUnaryData<Buffer>,
  ): Promise<void> {
    const method = methodOf(version, operation);
    const headers = toHeaders(call.metadata);
    const replyHeaders: HeaderMap = { [VERSION_HEADER]: version.id };
    const controller = new AbortController();
    const stream = call as ServerWritableStream<Buffer, Buffer>;
    let room: Gate | undefined;
    let hasSentHeaders = false;
    const makeRoom = () => {
      room?.open();
      room = undefined;
    };
    const encode = (json: unknown) => {
      if (!hasSentHeaders) call.sendMetadata(toMetadata(replyHeaders));
      hasSentHeaders = true;
      return method.proto.encode(method.response, json, settings.onLoss);
    };
    open.add(controller);
    // A deadline that passes cancels the call too.
    call.on('cancelled', () => {
      if (open.has(controller)) controller.abort(CALLER_LEFT);
      makeRoom();
    });
    if (!respond) stream.on('drain', makeRoom);

    try {
      // The service fixes the dialect. Metadata can only name a version that nobody here speaks.
      requireVersion(version.id, settings.versions);
      requireVersion(statedVersion(headers, '') ?? version.id);
      const params = method.proto.decode(method.request, call.request, settings.limits.maxDepth);
      const [agentPath, endpoint] = route(router, params, headers);
      const wireCall: WireCall = {
        binding: 'GRPC',
        version,
        codec: version.grpc.codec,
        headers,
        query: '',
        signal: controller.signal,
        publicUrl: () =>
          (settings.publicUrl ?? httpUrl(call.getHost().replace(/:\d+$/, ''))).replace(/\/+$/, '') + agentPath,
        onReply: ({ extensions }) => writeExtensions(replyHeaders, extensions, version),
        emit(event) {
          if (!stream.write(encode(event)) && !call.cancelled) room ??= gate();
          return room?.opened;
        },
      };
      const result = await endpoint.call(operation, params, wireCall);
      if (respond) respond(null, encode(result));
      else stream.end();
    } catch (failure) {
      const error = explainFailure(failure, controller.signal, settings, {
        version: version.id,
        binding: 'GRPC',
        operation,
      });
      const status = writeStatus(error, version, hasSentHeaders ? {} : replyHeaders);
      if (respond) respond(status);
      else stream.emit('error', status);
    } finally {
      open.delete(controller);
    }
  }

  for (const version of VERSIONS) {
    for (const operation of OPERATION_NAMES) {
      const handler = (call: Call, respond?: sendUnaryData<Buffer>) => void serve(version, operation, call, respond);
      server.register(
        methodOf(version, operation).path,
        handler,
        asBytes,
        asBytes,
        isStreaming(operation) ? 'serverStream' : 'unary',
      );
    }
  }

  const credentials = tls
    ? ServerCredentials.createSsl(null, [{ cert_chain: tls.cert, private_key: tls.key }])
    : ServerCredentials.createInsecure();
  const port = await promisify(server.bindAsync.bind(server))(address, credentials).catch((cause: Error) => {
    throw new Error(
      `Cannot listen for gRPC on ${address}: ${/EADDRINUSE/.test(cause.message) ? 'the port is in use' : cause.message}. Choose another with --grpc-port`,
    );
  });
  return {
    port,
    async close(drainMs, reason) {
      const timers = [
        setTimeout(() => {
          for (const controller of open) controller.abort(reason);
        }, drainMs),
        setTimeout(() => server.forceShutdown(), drainMs + 1000),
      ];
      await new Promise((resolve) => server.tryShutdown(resolve));
      for (const timer of timers) clearTimeout(timer);
    },
  };
}

/** gRPC has no path to tell agents apart by. Among several, the tenant or the metadata `a2a-agent` gives the path. */
function route({ endpoints }: Router, params: Fields, headers: HeaderMap): [string, Endpoint] {
  if (endpoints.length === 1 && endpoints[0]) return endpoints[0];
  const named = header(headers, 'a2a-agent');
  const found = endpoints.find(([path]) => path === (named ?? params.tenant));
  if (!found)
    throw new A2aError(
      'INVALID_PARAMS',
      "This server has several agents. Send the tenant of the agent's gRPC interface, or its path in the metadata a2a-agent",
    );
  if (params.tenant === found[0]) delete params.tenant;
  return found;
}
