import { BINDINGS, codecOfWire, hasOwnPort, isBinding } from '../bindings/index.js';
import type { ClientPlatform, TransportOptions, Wire } from '../bindings/transport.js';
import type { Handler } from '../model/call.js';
import { A2aError } from '../model/errors.js';
import type { Binding } from '../model/operations.js';
import { BINDING_NAMES } from '../model/operations.js';
import type { ProtocolVersion } from '../wire/version.js';
import { findEarlierMinor, findVersion, requireVersion, VERSION_IDS, VERSIONS } from '../wire/versions.js';
import { asWebUrl, type Discovery } from './discovery.js';
import type { OriginPolicy } from './origins.js';

/** Overrides for how the client talks to an agent. These are part of `ConnectOptions`. */
export interface WireChoice {
  /** The only protocol version to use: `0.3` or `1.0`. Default: the newest that the agent offers. */
  version?: string;
  /** The only binding to use. Default: the first that the card offers, but gRPC last, and JSON-RPC first on 0.3. */
  binding?: Binding;
  /** The URL to call. Default: the URL in the card. */
  endpoint?: string;
  /** The tenant to name in each request. Default: the card's, if it has one. */
  tenant?: string;
}

export function openTransport(wire: Wire, options: TransportOptions): Handler {
  const open = BINDINGS[wire.binding].transportOn(options.platform);
  if (!open) throw noGrpc();
  return open(wire, options);
}

export function allowedVersions({ version }: WireChoice): readonly ProtocolVersion[] {
  return version === undefined ? VERSIONS : [requireVersion(version)];
}

/** The wires that the card offers and that may be used, best first. The pinned version is left to the caller. */
export function offeredWires(
  { card, cardUrl }: Discovery,
  choice: WireChoice,
  platform: ClientPlatform,
  origins: OriginPolicy,
  warn: (warning: string) => void,
): Wire[] {
  const wires: Wire[] = [];
  let refusal: unknown;
  const namesKnownVersion = card.supportedInterfaces.some(
    ({ protocolVersion, protocolBinding }) =>
      findVersion(protocolVersion) &&
      (choice.binding ? protocolBinding === choice.binding : isBinding(protocolBinding)),
  );
  for (const offered of card.supportedInterfaces) {
    const version = (namesKnownVersion ? findVersion : findEarlierMinor)(offered.protocolVersion);
    const binding = offered.protocolBinding;
    if (!version || !isBinding(binding) || (choice.binding ?? binding) !== binding) continue;
    try {
      if (!BINDINGS[binding].transportOn(platform)) throw noGrpc();
      const url = choice.endpoint
        ? origins.trust({ ...offered, url: hasOwnPort(binding) ? choice.endpoint : httpEndpoint(choice.endpoint) })
        : origins.admit(offered, cardUrl, warn);
      wires.push({ version, binding, url, tenant: choice.tenant ?? offered.tenant });
    } catch (error) {
      refusal ??= error;
    }
  }
  wires.sort((one, other) => rank(one) - rank(other));
  // A given endpoint serves one binding, so only the best one is kept.
  if (wires.length > 0) return choice.endpoint ? wires.filter(({ binding }) => binding === wires[0]?.binding) : wires;
  if (refusal) throw refusal;

  const offers = card.supportedInterfaces.map(
    ({ protocolVersion, protocolBinding }) => `${protocolVersion} ${protocolBinding}`,
  );
  const wanted = `${VERSION_IDS.join(' or ')} over ${choice.binding ?? BINDING_NAMES.join(' or ')}`;
  const knowsVersion = card.supportedInterfaces.some(
    ({ protocolVersion }) => findVersion(protocolVersion) ?? findEarlierMinor(protocolVersion),
  );
  throw new A2aError(
    knowsVersion ? 'INVALID_AGENT_CARD' : 'VERSION_NOT_SUPPORTED',
    `The card offers ${offers.join(', ')}, and nothing that is ${wanted}`,
    { httpStatus: 502 },
  );
}

function httpEndpoint(endpoint: string): string {
  const url = asWebUrl(endpoint);
  if (url) return url.href;
  throw new TypeError("The agent's endpoint must be an http(s) URL, or host:port");
}

function noGrpc(): A2aError {
  return new A2aError(
    'UNSUPPORTED_OPERATION',
    'The agent would have to be called over gRPC, which needs Node or Bun, and cannot go through the option fetch',
  );
}

/** The newest version first, then the card's order, except that wires which lose more data come last. */
function rank(wire: Wire): number {
  const losses = BINDINGS[wire.binding].roundsNumbers ? 2 : Number(codecOfWire(wire).variesByPeer === true);
  return VERSIONS.indexOf(wire.version) * 3 + losses;
}
