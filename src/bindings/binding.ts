import type { AgentInterface } from '../model/card.js';
import type { Codec, CodecsByBinding } from '../wire/codec.js';
import type { ProtocolVersion } from '../wire/version.js';
import type { InboundRequest } from './http/inbound.js';
import type { ClientPlatform, TransportFactory } from './transport.js';

/** Where a server that listens for gRPC can be reached. */
export interface GrpcAddress {
  port: number;
  /** Several agents are on the port. */
  isShared: boolean;
  /** The `host:port` for the card. Default: the HTTP host and `port`. */
  publicAddress?: string;
}

/** Where one agent is served. */
interface AgentAddress {
  url: string;
  /** Its path among the server's agents. */
  path: string;
  grpc: GrpcAddress | undefined;
}

/** What a client needs of one binding: a row of the table in index.ts. */
export interface BindingDefinition {
  codecOf<Of extends Codec>(version: CodecsByBinding<Of>): Of;
  /** It rounds big integers, so it is chosen last. */
  roundsNumbers?: true;
  /** The calling side, or nothing on a platform that cannot have it. */
  transportOn(platform: ClientPlatform): TransportFactory | undefined;
  /** It does not share the HTTP port, so its address is often a bare `host:port`. */
  hasOwnPort?: true;
}

/** What a server needs of it besides: a row of the table in serving.ts. */
export interface ServedBinding {
  /** Its entry in a served card, or nothing if the server does not offer it. */
  advertise(address: AgentAddress, version: ProtocolVersion): Pick<AgentInterface, 'url' | 'tenant'> | undefined;
  /** The serving side, for a binding that shares the HTTP port. */
  http?: {
    /** Whether the request is plainly this binding's, so that an application around the server should not get it. */
    recognizes(method: string, path: string, statedVersion: string | undefined): boolean;
    /** Nothing if the request is another binding's. `cardPath` is for an error to point to. */
    accept(method: string, path: string, query: string, cardPath: () => string): InboundRequest | undefined;
  };
}
