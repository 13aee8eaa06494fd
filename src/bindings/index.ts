import type { Binding } from '../model/operations.js';
import type { Codec } from '../wire/codec.js';
import type { BindingDefinition } from './binding.js';
import { jsonRpcTransport } from './jsonrpc/client.js';
import { isJsonRpcRequest, JsonRpcRequest } from './jsonrpc/server.js';
import { restTransport } from './rest/client.js';
import { isRestRequest, RestRequest } from './rest/server.js';
import type { Wire } from './transport.js';

export const BINDINGS: Record<Binding, BindingDefinition> = {
  JSONRPC: {
    codecOf: (version) => version.jsonRpc.codec,
    transportOn: () => jsonRpcTransport,
    advertise: ({ url }) => ({ url }),
    http: {
      recognizes: isJsonRpcRequest,
      accept: (method, path) => (isJsonRpcRequest(method, path) ? new JsonRpcRequest() : undefined),
    },
  },
  'HTTP+JSON': {
    codecOf: (version) => version.rest.codec,
    transportOn: () => restTransport,
    advertise: ({ url }) => ({ url: url.replace(/\/+$/, '') }),
    // It accepts what is left, since it words the errors for unknown routes.
    http: { recognizes: isRestRequest, accept: (method, path, query) => new RestRequest(method, path, query) },
  },
  // Both of its sides need HTTP/2 with trailers, so they are in node/grpc/.
  GRPC: {
    codecOf: (version) => version.grpc.codec,
    roundsNumbers: true,
    transportOn: (platform) => platform.grpcTransport,
    advertise({ url, path, grpc }, version) {
      // Among several agents on one port, only a tenant can say which is meant.
      if (!grpc || (grpc.isShared && !version.grpc.service.messages.SendMessageRequest?.tenant)) return undefined;
      const address = grpc.publicAddress ?? `${new URL(url).hostname}:${grpc.port}`;
      return { url: address, tenant: grpc.isShared ? path : undefined };
    },
  },
};

export function isBinding(name: string): name is Binding {
  return Object.hasOwn(BINDINGS, name);
}

export function codecOfWire({ version, binding }: Pick<Wire, 'version' | 'binding'>): Codec {
  return BINDINGS[binding].codecOf(version);
}

/** A binding that does not share the HTTP port has an address of its own, often a bare `host:port`. */
export function hasOwnPort(binding: string): boolean {
  return isBinding(binding) && BINDINGS[binding].http === undefined;
}
