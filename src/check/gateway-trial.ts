import { isOwnVersion, type Wire } from '../bindings/transport.js';
import { type ConnectOptions, openWires } from '../client/connect.js';
import type { Discovery } from '../client/discovery.js';
import { repairedAgent } from '../client/remote.js';
import { WireSet } from '../client/wire-set.js';
import { type CallContext, createCall } from '../model/call.js';
import { type A2aError, isAuthError, toA2aError } from '../model/errors.js';
import { stringifyJson } from '../model/json/stringify.js';
import type { Repair } from '../model/repair.js';
import type { StreamResponse } from '../model/task.js';
import type { StockClient } from '../peers/stock/client.js';
import { withInterceptors } from '../pipeline/compose.js';
import { streamOrder } from '../pipeline/stream-order.js';
import { writeResponse } from '../wire/operations.js';
import { servingOf } from '../wire/serving.js';
import type { ProtocolVersion } from '../wire/version.js';
import { requireVersion } from '../wire/versions.js';
import type { GatewayUse } from './findings.js';
import type { Prober } from './prober.js';
import { classifyProbe, lacksGetTask, rejectsPlainText, takesOnlyStreams } from './probes.js';
import { faultFor } from './reading/faults.js';
import { type Outcome, outcomeOf } from './reading/outcome.js';
import { probeRequest } from './recording/recorder.js';
import { replayingPlatform } from './recording/replay.js';
import type { Run, SendOperation } from './recording/run.js';
import { REPAIR_TEXTS } from './repairs.js';
import type { GatewayRepair } from './report.js';

/**
 * Runs the gateway's own stages on the recorded answers, to learn what it would repair and which SDKs that would help.
 */
export class GatewayTrial {
  readonly #repairs = new Map<string, GatewayRepair>();
  /** Who gets the whole answer through it, by each operation that was tried. */
  readonly #served = new Map<SendOperation, StockClient[]>();
  #reachesAgent = false;

  constructor(
    private readonly discovery: Discovery,
    private readonly prober: Prober,
  ) {}

  get repairs(): GatewayRepair[] {
    return [...this.#repairs.values()];
  }

  readonly helps = ({ sdks, operation = 'sendMessage' }: GatewayUse): boolean => {
    const served = this.#served.get(operation);
    if (!served) return this.#reachesAgent;
    return sdks ? sdks.every((sdk) => served.includes(sdk)) : served.length > 0;
  };

  /** The answer that the agent meant by its recording on `wire`, or nothing if even the repair stage cannot tell. */
  async intendedOutcome(wire: Wire, operation: SendOperation): Promise<Outcome | undefined> {
    const options = { ...this.prober.options, platform: this.#platform };
    const events = await this.#send(new WireSet([wire], [wire.version], options, () => {}), operation, {});
    return events instanceof Error ? undefined : outcomeOf(events);
  }

  /** Finds the agent as a gateway with these options would, and tries each of `operations` for each SDK. */
  async run(
    url: URL,
    options: ConnectOptions,
    sdks: readonly StockClient[],
    operations: readonly SendOperation[],
  ): Promise<void> {
    const cardRepairs: string[] = [];
    const wires = await openWires(
      url,
      this.discovery,
      { ...options, onWarning: (warning) => cardRepairs.push(warning) },
      this.#platform,
    ).catch(() => undefined);
    if (!wires) return;
    await wires.verify({});
    const probe = await this.prober.getMissingTask(wires.pick());
    const isStreamOnly = takesOnlyStreams(wires.pick(), probe);
    const isLocked = classifyProbe(probe) === 'locked';
    this.#reachesAgent = isLocked || isStreamOnly || classifyProbe(probe) === 'understood' || lacksGetTask(probe);
    if (isStreamOnly) this.#note('endpoint');

    const versions = [...new Set(sdks.map(({ version }) => requireVersion(version)))];
    for (const operation of isLocked ? [] : operations) {
      const served = versions.map((version) => this.#serve(wires, version, operation, sdks));
      this.#served.set(operation, (await Promise.all(served)).flat());
    }
    if (this.helps({})) for (const message of cardRepairs) this.#repairs.set(message, { code: 'card', message });
  }

  /** Those of `sdks` that speak `version`, and read the whole answer from what the gateway would send them. */
  async #serve(wires: WireSet, version: ProtocolVersion, operation: SendOperation, sdks: readonly StockClient[]) {
    const repairs: Repair[] = [];
    const context = { version: version.id, onRepair: (repair: Repair) => void repairs.push(repair) };
    const events = await this.#send(wires, operation, context);
    const own = sdks.filter((sdk) => sdk.version === version.id);
    // Callers who have what the agent asks for would get further.
    if (events instanceof Error) return isAuthError(events) || rejectsPlainText(events) ? own : [];
    for (const repair of repairs) this.#note(repair);
    const run = asServed(events, version, operation, isOwnVersion(wires.pick(version.id), { ...context, headers: {} }));
    return own.filter((sdk) => !faultFor(sdk, run, outcomeOf(events)));
  }

  async #send(
    wires: WireSet,
    operation: SendOperation,
    context: Partial<CallContext>,
  ): Promise<StreamResponse[] | A2aError> {
    const { limits, timeoutMs } = this.prober.options;
    const remote = repairedAgent(wires, this.discovery, { ...limits, waitMs: timeoutMs });
    const handler = withInterceptors(
      [context.version ? servingOf(requireVersion(context.version)).callerAdapter : undefined, streamOrder],
      remote,
    );
    const events: StreamResponse[] = [];
    const onEvent = operation === 'sendMessage' ? undefined : (event: StreamResponse) => void events.push(event);
    // There is time for the message, and as much again for polling.
    const signal = AbortSignal.timeout(2 * timeoutMs);
    try {
      const response = await handler(createCall(operation, probeRequest(), { ...context, signal }, onEvent));
      return response ? [response] : events;
    } catch (error) {
      return toA2aError(error);
    }
  }

  #note(repair: Repair): void {
    this.#repairs.set(repair, { code: repair, message: REPAIR_TEXTS[repair] });
  }

  get #platform() {
    return replayingPlatform(this.prober.recorder, this.prober.options.platform);
  }
}

/** Events as the gateway would send them over JSON-RPC. */
function asServed(
  events: StreamResponse[],
  version: ProtocolVersion,
  operation: SendOperation,
  keepUnknown: boolean,
): Run {
  const isStream = operation === 'sendStreamingMessage';
  const texts = events.map((event) => {
    const result = writeResponse(servingOf(version).jsonRpc.codec, operation, event, {
      keepUnknown,
      streaming: isStream,
    });
    return stringifyJson({ jsonrpc: '2.0', id: 1, result });
  });
  const body = Buffer.from(texts.map((text) => (isStream ? `data: ${text}\n\n` : text)).join(''));
  const headers = { 'content-type': isStream ? 'text/event-stream' : 'application/json' };
  return {
    wire: { version, binding: 'JSONRPC', url: '' },
    isStream,
    arrivals: [],
    end: 'closed',
    requestId: 1,
    http: { status: 200, headers, body, longestSilenceMs: 0 },
  };
}
