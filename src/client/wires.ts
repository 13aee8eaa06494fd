import { jsonRpcTransport } from '../bindings/jsonrpc/client.js';
import { restTransport } from '../bindings/rest/client.js';
import type { Transport, TransportOptions, Wire } from '../bindings/transport.js';
import { A2aError } from '../model/errors.js';
import type { Binding } from '../model/service.js';
import type { ProtocolVersion } from '../wire/codec.js';
import { findVersion, requireVersion, VERSION_IDS, VERSIONS } from '../wire/versions.js';
import type { Discovery } from './discovery.js';
import type { OriginPolicy } from './origins.js';

const TRANSPORTS: Partial<Record<string, (wire: Wire, options: TransportOptions) => Transport>> = {
  JSONRPC: jsonRpcTransport,
  'HTTP+JSON': restTransport,
};

export interface WireChoice {
  /** Speak this version and no other. */
  version?: string;
  /** Use this binding and no other. */
  binding?: Binding;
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
      wires.push({ version, binding, url: origins.admit(offered, cardUrl, warn), tenant: offered.tenant });
    } catch (error) {
      refusal ??= error;
    }
  }
  if (wires.length > 0) return wires.sort((one, other) => rank(one) - rank(other));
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

/** The newest version first, then the card's order, except that a binding with a poorer shape than JSON-RPC's waits. */
function rank({ version, binding }: Wire): number {
  const isPoorer = binding !== 'JSONRPC' && version.rest.codec !== version.jsonRpc.codec;
  return VERSIONS.indexOf(version) * 2 + Number(isPoorer);
}
