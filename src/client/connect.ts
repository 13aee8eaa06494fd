import { codecOfWire } from '../bindings/index.js';
import type { ClientPlatform, TransportOptions } from '../bindings/transport.js';
import type { CallContext, CallOptions, Handler, Interceptor, Next } from '../model/call.js';
import { createCall } from '../model/call.js';
import type { AgentCard } from '../model/card.js';
import { fixedHeaders } from '../model/credentials.js';
import { A2aError } from '../model/errors.js';
import { EventStream } from '../model/event-stream.js';
import { lowerCaseNames } from '../model/headers.js';
import type { Loose } from '../model/json.js';
import { limitsFrom } from '../model/limits.js';
import type { Binding, Operation, RequestOf, ResponseOf, StreamOperation } from '../model/operations.js';
import { isStreaming, OPERATION_NAMES } from '../model/operations.js';
import type { StreamResponse } from '../model/task.js';
import { userInterceptors, withInterceptors } from '../pipeline/compose.js';
import { historyLength } from '../pipeline/history-length.js';
import { streamOrder } from '../pipeline/stream-order.js';
import {
  agentPlatform,
  asWebUrl,
  type CardSource,
  type Discovery,
  type DiscoveryOptions,
  discover,
} from './discovery.js';
import { fileEncoding } from './file-encoding.js';
import { OriginPolicy } from './origins.js';
import { repairedAgent } from './remote.js';
import { keepSessions } from './sessions.js';
import { WireSet } from './wire-set.js';
import { allowedVersions, offeredWires, type WireChoice } from './wires.js';

/** The options of `connect`. */
export interface ConnectOptions extends DiscoveryOptions, WireChoice {
  /** Whether the agent encodes files in base64 twice on 0.3 HTTP+JSON. Default: detected from its SDK. */
  base64Twice?: boolean;
  /** Called with each request, response and stream event, for debugging. Headers are left out. */
  onTraffic?(line: string, json?: unknown): void;
  /** Functions that wrap each call. The first is the outermost. Default: none. */
  interceptors?: readonly Interceptor[];
}

/**
 * What `connect` resolves with. It has a method for each of A2A's eleven `Operations`, such as `sendMessage`, `getTask`
 * and `cancelTask`. The two streaming methods return an `EventStream`, and the others a promise.
 */
export type Connection = {
  [O in Operation]: (
    request: Loose<RequestOf<O>>,
    options?: CallOptions,
  ) => O extends StreamOperation ? EventStream<StreamResponse> : Promise<ResponseOf<O>>;
} & {
  /** The agent's card, repaired and in the JSON of 1.0. */
  readonly card: AgentCard;
  /** The version, binding and URL in use. It changes if the agent turns out not to speak what its card says. */
  readonly wire: { version: string; binding: Binding; url: string };
};

/** Finds an agent's card and chooses the best wire to it. */
export async function openConnection(
  source: CardSource,
  options: ConnectOptions,
  platform: ClientPlatform,
): Promise<Connection> {
  const interceptors = userInterceptors(options.interceptors);
  const discovery = await discover(source, options, platform);
  const wires = await openWires(source, discovery, options, platform);
  return {
    ...toOperations(clientPipeline(wires, discovery, options, interceptors)),
    card: discovery.card,
    get wire() {
      const { version, binding, url } = wires.pick();
      return { version: version.id, binding, url };
    },
  };
}

/** A remote agent, behaving the same on every wire. */
export function clientPipeline(
  wires: WireSet,
  discovery: Discovery,
  options: ConnectOptions,
  interceptors: readonly (Interceptor | undefined)[],
): Next {
  return withInterceptors(
    [fileEncoding, ...interceptors, wires.tracing(), keepSessions(), historyLength, streamOrder],
    repairedAgent(wires, discovery, { ...limitsFrom(options), waitMs: options.timeoutMs }),
  );
}

/** A method for each operation. TypeScript cannot pair a list of names with their requests, hence the casts. */
function toOperations(handler: Handler): Omit<Connection, 'card' | 'wire'> {
  const method =
    (operation: Operation) =>
    (request: object = {}, { signal, headers, query, extensions, onReply, onLoss, onRepair }: CallOptions = {}) => {
      const run = (onEvent: CallContext['onEvent'], signal: AbortSignal | undefined) =>
        handler(
          createCall(
            operation,
            request,
            { headers: lowerCaseNames(headers), query, signal, extensions, onReply, onLoss, onRepair },
            onEvent,
          ),
        );
      return isStreaming(operation)
        ? new EventStream<StreamResponse>(async (onEvent, signal) => void (await run(onEvent, signal)), signal)
        : run(undefined, signal);
    };
  return Object.fromEntries(OPERATION_NAMES.map((name) => [name, method(name)])) as Omit<Connection, 'card' | 'wire'>;
}

/** The wires that the card offers, once it is known that one of them may be used. */
export async function openWires(
  source: CardSource,
  discovery: Discovery,
  options: ConnectOptions,
  platform: ClientPlatform,
): Promise<WireSet> {
  const warned = new Set<string>();
  const warn = (warning: string) => {
    if (warned.has(warning)) return;
    warned.add(warning);
    options.onWarning?.(warning);
  };
  for (const repair of discovery.repairs) warn(`In the card, ${repair}`);

  const { headers, timeoutMs, base64Twice, onTraffic, signal } = options;
  const origins = new OriginPolicy(asWebUrl(source), options.allowOrigins, options.tls !== undefined);
  const versions = allowedVersions(options);
  const transportOptions: TransportOptions = {
    platform: agentPlatform(platform, options),
    limits: limitsFrom(options),
    headers: fixedHeaders(headers),
    timeoutMs,
    base64Twice,
    server: discovery.server,
    onTraffic,
    onWarning: warn,
    checkOrigin: origins.check,
  };
  const offered = offeredWires(discovery, options, transportOptions.platform, origins, warn);
  const wires = new WireSet(offered, versions, transportOptions, warn);

  if (!offered.some(({ version }) => versions.includes(version))) {
    await wires.verify({ signal });
    const spoken = [...new Set(offered.map(({ version }) => version.id))].join(' and ');
    if (!wires.pick().isConfirmed)
      throw new A2aError(
        'VERSION_NOT_SUPPORTED',
        `The agent speaks A2A ${spoken}, and version ${options.version} is pinned`,
        { httpStatus: 502 },
      );
  } else if (discovery.versionInDoubt || (!discovery.cardUrl && codecOfWire(wires.pick()).variesByPeer)) {
    // In the second case the answer's `Server` header is needed, to know what the agent's SDK can read.
    await wires.verify({ signal });
  }
  return wires;
}
