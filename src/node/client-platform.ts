import type { SecureContext } from 'node:tls';
import type { HttpClient } from '../bindings/http/request.js';
import type { ClientPlatform, TransportOptions, Wire } from '../bindings/transport.js';
import type { Handler } from '../model/call.js';
import type { CredentialOptions } from '../model/credentials.js';
import { readCardFile } from './card-file.js';
import { CredentialHeaders } from './credentials/headers.js';
import { secureContextSource } from './credentials/tls.js';
import { undiciClient } from './http/client.js';
import { traceCalls } from './tracing/lazy.js';
import '#bundle-support';
import { readFile } from 'node:fs/promises';

/** gRPC is slow to load, so only a call over it does that. */
function grpcTransport(wire: Wire, options: TransportOptions, context?: () => SecureContext): Handler {
  let transport: Handler | undefined;
  return async (call) => {
    if (!transport) {
      const { GrpcTransport } = await import('./grpc/client.js');
      transport ??= new GrpcTransport(wire, options, context).handle;
    }
    return transport(call);
  };
}

function withCredentials(platform: ClientPlatform, options: CredentialOptions): ClientPlatform {
  const { tls, onWarning } = options;
  const source = tls && secureContextSource(tls);
  const context = source && (() => source(onWarning));
  const headers = new CredentialHeaders(options);
  const httpClient: HttpClient = context ? (request) => undiciClient(request, context()) : platform.httpClient;
  return {
    ...platform,
    httpClient: headers.aroundHttp(httpClient),
    grpcTransport:
      platform.grpcTransport && ((wire, settings) => headers.aroundGrpc(grpcTransport(wire, settings, context))),
    keysClient: tls?.ca
      ? (request) => undiciClient(request, secureContextSource({ ca: tls.ca }, true)(onWarning))
      : undefined,
  };
}

export const NODE_CLIENT_PLATFORM: ClientPlatform = {
  httpClient: undiciClient,
  grpcTransport,
  readFile,
  readCardFile,
  withCredentials,
  traceCalls,
};
