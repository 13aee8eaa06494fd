import type { Binding } from '../model/operations.js';
import type { Codec } from '../wire/codec.js';
import type { BindingDefinition } from './binding.js';
import { jsonRpcTransport } from './jsonrpc/client.js';
import { restTransport } from './rest/client.js';
import type { Wire } from './transport.js';

export const BINDINGS: Record<Binding, BindingDefinition> = {
  JSONRPC: {
    codecOf: (version) => version.jsonRpc.codec,
    transportOn: () => jsonRpcTransport,
  },
  'HTTP+JSON': {
    codecOf: (version) => version.rest.codec,
    transportOn: () => restTransport,
  },
  // Both of its sides need HTTP/2 with trailers, so they are in node/grpc/.
  GRPC: {
    codecOf: (version) => version.grpc.codec,
    roundsNumbers: true,
    transportOn: (platform) => platform.grpcTransport,
    hasOwnPort: true,
  },
};

export function isBinding(name: string): name is Binding {
  return Object.hasOwn(BINDINGS, name);
}

export function codecOfWire({ version, binding }: Pick<Wire, 'version' | 'binding'>): Codec {
  return BINDINGS[binding].codecOf(version);
}

export function hasOwnPort(binding: string): boolean {
  return isBinding(binding) && BINDINGS[binding].hasOwnPort === true;
}
