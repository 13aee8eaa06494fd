import type { TransportOptions } from '../bindings/transport.js';
import type { AgentCard } from '../model/card.js';
import { A2aError } from '../model/errors.js';
import { limitsFrom } from '../model/limits.js';
import {
  type A2aService,
  type Binding,
  type CallContext,
  type Operation,
  type RequestOf,
  serviceFrom,
} from '../model/service.js';
import { asWebUrl, type CardSource, type Discovery, type DiscoveryOptions, discover } from './discovery.js';
import { OriginPolicy } from './origins.js';
import { Remote } from './remote.js';
import { WireSet } from './wire-set.js';
import { allowedVersions, isSecondShape, type WireChoice, wiresOf } from './wires.js';

export interface ConnectOptions extends DiscoveryOptions, WireChoice {
  /** Whether the agent encodes 0.3 HTTP+JSON files in base64 twice. Default: if its `Server` header says Python. */
  base64Twice?: boolean;
  /** Told of each repair to the card, and of each way in which the agent differs from it. */
  onWarning?(warning: string): void;
  /** Told of each request, answer and event, without headers. */
  onTraffic?: TransportOptions['onTraffic'];
}

/** A remote agent's eleven operations, in the shapes of 1.0, whatever it speaks. */
export type Connection = {
  [O in Operation]: (request: RequestOf<O>, context?: CallContext) => ReturnType<A2aService[O]>;
} & {
  /** The agent's card, repaired and in the shape of 1.0. */
  readonly card: AgentCard;
  /** The wire in use. It changes if the agent turns out to speak another than its card says. */
  readonly wire: { version: string; binding: Binding; url: string };
};

/** Finds an agent's card and chooses the best wire to it. */
export async function connect(source: CardSource, options: ConnectOptions = {}): Promise<Connection> {
  const discovery = await discover(source, options);
  const remote = await openRemote(source, discovery, options);
  return {
    ...serviceFrom<CallContext | undefined>({
      unary: (operation, request, context = {}) => remote.unary(operation, request ?? {}, context),
      stream: (operation, request, context = {}) => remote.stream(operation, request, context),
    }),
    card: discovery.card,
    get wire() {
      const { version, binding, url } = remote.wires.pick();
      return { version: version.id, binding, url };
    },
  };
}

export async function openRemote(source: CardSource, discovery: Discovery, options: ConnectOptions): Promise<Remote> {
  const warned = new Set<string>();
  const warn = (warning: string) => void (warned.has(warning) || (warned.add(warning) && options.onWarning?.(warning)));
  for (const repair of discovery.repairs) warn(`In the card, ${repair}`);

  const { headers, timeoutMs, base64Twice, signal } = options;
  const origins = new OriginPolicy(asWebUrl(source), options.allowOrigins);
  const versions = allowedVersions(options);
  const offered = wiresOf(discovery, options, origins, warn);
  const transportOptions = {
    limits: limitsFrom(options),
    headers,
    timeoutMs,
    base64Twice,
    server: discovery.server,
    onTraffic: options.onTraffic,
    checkOrigin: origins.check,
  };
  const wires = new WireSet(offered, versions, transportOptions, warn);

  const wire = wires.pick();
  if (!offered.some(({ version }) => versions.includes(version))) {
    await wires.verify({ signal });
    const spoken = [...new Set(offered.map(({ version }) => version.id))].join(' and ');
    if (!wires.pick().isConfirmed)
      throw new A2aError(
        'VERSION_NOT_SUPPORTED',
        `The agent speaks A2A ${spoken}, and version ${options.version} is pinned`,
        { httpStatus: 502 },
      );
  } else if (discovery.versionInDoubt || (!discovery.cardUrl && isSecondShape(wire))) {
    // In the second case the answer's `Server` header is needed, to know how the agent wants files encoded.
    await wires.verify({ signal });
  }
  return new Remote(wires);
}
