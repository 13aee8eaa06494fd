import type { Binding } from '../model/operations.js';
import { servingOf } from '../wire/serving.js';
import type { ServedBinding } from './binding.js';
import { isJsonRpcRequest, JsonRpcRequest } from './jsonrpc/server.js';
import { isRestRequest, RestRequest } from './rest/server.js';

/** Apart from index.ts, so that a client in a browser has none of it. */
export const SERVED_BINDINGS: Record<Binding, ServedBinding> = {
  JSONRPC: {
    advertise: ({ url }) => ({ url }),
    http: {
      recognizes: isJsonRpcRequest,
      accept: (method, path) => (isJsonRpcRequest(method, path) ? new JsonRpcRequest() : undefined),
    },
  },
  'HTTP+JSON': {
    advertise: ({ url }) => ({ url: url.replace(/\/+$/, '') }),
    // It accepts what is left, since it words the errors for unknown routes.
    http: { recognizes: isRestRequest, accept: (...request) => new RestRequest(...request) },
  },
  GRPC: {
    advertise({ url, path, grpc }, version) {
      // Among several agents on one port, only a tenant can say which is meant.
      if (!grpc || (grpc.isShared && !servingOf(version).grpcService.messages.SendMessageRequest?.tenant))
        return undefined;
      const address = grpc.publicAddress ?? `${new URL(url).hostname}:${grpc.port}`;
      return { url: address, tenant: grpc.isShared ? path : undefined };
    },
  },
};
