import type { ClientPlatform, TransportFactory } from '../bindings/transport.js';
import type { Handler } from '../model/call.js';
import { readCardFile } from './card-file.js';
import { undiciClient } from './http/client.js';
import { traceCalls } from './tracing/lazy.js';
import '#bundle-support';
import { readFile } from 'node:fs/promises';

/** gRPC is slow to load, so only a call over it does that. */
const grpcTransport: TransportFactory = (wire, options) => {
  let transport: Handler | undefined;
  return async (call) => {
    if (!transport) {
      const { GrpcTransport } = await import('./grpc/client.js');
      transport ??= new GrpcTransport(wire, options).handle;
    }
    return transport(call);
  };
};

export const NODE_CLIENT_PLATFORM: ClientPlatform = {
  httpClient: undiciClient,
  grpcTransport,
  readFile,
  readCardFile,
  traceCalls,
};
