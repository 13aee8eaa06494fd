import { jsonRpcTransport } from '../bindings/jsonrpc/client.js';
import { restTransport } from '../bindings/rest/client.js';
import type { Transport, TransportOptions, Wire } from '../bindings/transport.js';
import { A2aError } from '../model/errors.js';
import { EventStream } from '../model/event-stream.js';
import type { Binding } from '../model/service.js';
import type { ProtocolVersion } from '../wire/codec.js';
import { findVersion, requireVersion, VERSION_IDS, VERSIONS } from '../wire/versions.js';
import type { Discovery } from './discovery.js';
import type { OriginPolicy } from './origins.js';

const TRANSPORTS: Partial<Record<string, (wire: Wire, options: TransportOptions) => Transport>> = {
  JSONRPC: jsonRpcTransport,
  'HTTP+JSON': restTransport,
  GRPC: lazyGrpcTransport,
};

/** gRPC is slow to load, so only a call over it does that. */
function lazyGrpcTransport(wire: Wire, options: TransportOptions): Transport {
  let loading: Promise<Transport> | undefined;
  const load = () =>
    (loading ??= import('../bindings/grpc/client.js').then(({ GrpcTransport }) => new GrpcTransport(wire, options)));
  return {
    unary: async (operation, request, context) => (await load()).unary(operation, request, context),
    stream: (operation, request, context) =>
      new EventStream(
        async (emit, signal) => (await load()).stream(operation, request, context).pipe(emit, signal),
        context.signal,
      ),
  };
}

export interface WireChoice {
  /** Speak this version and no other. */
  version?: string;
  /** Use this binding and no other. */
  binding?: Binding;
  /** Call this address in place of the card's. */
  endpoint?: string;
  /** Call as this tenant, in place of the card's. */
  tenant?: string;
}

export function openTransport(wire: Wire, options: TransportOptions): Transport {
  return (TRANSPORTS[wire.binding] as NonNullable<(typeof TRANSPORTS)[string]>)(wire, options);
}

export function allowedVersions({ version }: WireChoice): readonly ProtocolVersion[] {
  return version === undefined ? VERSIONS : [requireVersion(version)];
}

/** The wires that the card offers and that may be used, best first. The pinned version is left to the caller. */
export function wiresOf(
  { card, cardUrl }: Discovery,
  choice: WireChoice,
  origins: OriginPolicy,
  warn: (warning: string) => void,
): Wire[] {
  const wires: Wire[] = [];
  let refusal: unknown;
  for (const offered of card.supportedInterfaces) {
    const version = findVersion(offered.protocolVersion);
    const binding = offered.protocolBinding as Binding;
    if (!version || !Object.hasOwn(TRANSPORTS, binding) || (choice.binding ?? binding) !== binding) continue;
    try {
      const url = choice.endpoint
        ? origins.trust({ ...offered, url: choice.endpoint })
        : origins.admit(offered, cardUrl, warn);
      wires.push({ version, binding, url, tenant: choice.tenant ?? offered.tenant });
    } catch (error) {
      refusal ??= error;
    }
  }
  wires.sort((one, other) => rank(one) - rank(other));
  // One address is one binding's.
  if (wires.length > 0) return choice.endpoint ? wires.filter(({ binding }) => binding === wires[0]?.binding) : wires;
  if (refusal) throw refusal;

  const offers = card.supportedInterfaces.map(
    ({ protocolVersion, protocolBinding }) => `${protocolVersion} ${protocolBinding}`,
  );
  const wanted = `${VERSION_IDS.join(' or ')} over ${choice.binding ?? Object.keys(TRANSPORTS).join(' or ')}`;
  const knowsVersion = card.supportedInterfaces.some(({ protocolVersion }) => findVersion(protocolVersion));
  throw new A2aError(
    knowsVersion ? 'INVALID_AGENT_CARD' : 'VERSION_NOT_SUPPORTED',
    `The card offers ${offers.join(', ')}, and nothing that is ${wanted}`,
    { httpStatus: 502 },
  );
}

/** Whether the wire has its version's poorer shape. */
export function isSecondShape({ version, binding }: Wire): boolean {
  return version.hasSecondShape && binding !== 'JSONRPC';
}

/** The newest version first, then the card's order, except that what loses more waits: gRPC has no big integers. */
function rank(wire: Wire): number {
  return VERSIONS.indexOf(wire.version) * 3 + (wire.binding === 'GRPC' ? 2 : Number(isSecondShape(wire)));
}
