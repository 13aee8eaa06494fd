import { codecOfWire } from '../bindings/index.js';
import type { TransportOptions, Wire } from '../bindings/transport.js';
import type { CallOptions, Handler, Interceptor } from '../model/call.js';
import { A2aError, hasCode } from '../model/errors.js';
import { withInterceptors } from '../pipeline/compose.js';
import type { ProtocolVersion } from '../wire/version.js';
import { openTransport } from './wires.js';

export interface OpenWire extends Wire {
  transport: Handler;
  /** The transport, behaving as the model expects. */
  agent: Handler;
  /** The agent has shown that it speaks this wire. */
  isConfirmed: boolean;
}

/** By the spec, a request that gets one of these did not run. */
export function wasNotUnderstood(error: unknown): boolean {
  return hasCode(error, 'METHOD_NOT_FOUND', 'VERSION_NOT_SUPPORTED');
}

/** The wires to one agent. A card may misstate the version, so the agent's answers take precedence over it. */
export class WireSet {
  #wires: [OpenWire, ...OpenWire[]];

  /** `offered` is best first, and not empty. */
  constructor(
    offered: Wire[],
    private readonly versions: readonly ProtocolVersion[],
    private readonly options: TransportOptions,
    private readonly warn: (warning: string) => void,
  ) {
    const allowed = offered.filter(({ version }) => versions.includes(version));
    // If the card offers no allowed version, the card may be wrong.
    const wires =
      allowed.length > 0 ? allowed : offered.map((wire) => ({ ...wire, version: versions[0] ?? wire.version }));
    this.#wires = wires.map((wire) => this.#open(wire)) as [OpenWire, ...OpenWire[]];
  }

  get all(): readonly OpenWire[] {
    return this.#wires;
  }

  /** Gives each call to the agent a span, where the platform can. */
  tracing(): Interceptor | undefined {
    return this.options.platform.traceCalls?.((call) => this.pick(call.version));
  }

  /** A relayed caller gets its own version where the agent has it, unless that dialect loses more than translating. */
  pick(callerVersion?: string): OpenWire {
    return (
      this.#wires.find((wire) => wire.version.id === callerVersion && !codecOfWire(wire).variesByPeer) ?? this.#wires[0]
    );
  }

  /** Finds out now what the agent speaks. Resolves with false if it is known to speak none of the allowed versions. */
  async verify(context: CallOptions, wire = this.pick()): Promise<boolean> {
    if (wire.isConfirmed || (await this.#speaks(wire, context)) !== false) return true;
    return (await this.#replace(wire, context)) !== undefined;
  }

  /**
   * After `error` on `wire`, another wire on which to repeat the request. There is one only if the agent does not
   * speak `wire` at all, and so cannot have run it.
   */
  async afterFailure(wire: OpenWire, error: unknown, context: CallOptions): Promise<OpenWire | undefined> {
    const isDefinite = wasNotUnderstood(error);
    const isSuspect = !wire.isConfirmed && hasCode(error, 'INVALID_REQUEST', 'INVALID_PARAMS', 'UNSUPPORTED_OPERATION');
    if (!(isDefinite || isSuspect) || (await this.#speaks(wire, context)) !== false) return undefined;
    // An agent with no GetTask refuses the probe in every version.
    return (await this.#replace(wire, context)) ?? (isDefinite ? this.#othersThan(wire)[0] : undefined);
  }

  /** Records that `wire` works, in place of `failed`. */
  adopt(wire: OpenWire, failed: OpenWire): void {
    wire.isConfirmed = true;
    if (!this.#wires.includes(failed)) return;
    this.warn(
      `The agent does not speak ${failed.version.id} over ${failed.binding} as its card says, so ${wire.version.id} over ${wire.binding} is used`,
    );
    this.#wires = [wire, ...this.#wires.filter((other) => other !== failed && other !== wire)];
  }

  async #replace(failed: OpenWire, context: CallOptions): Promise<OpenWire | undefined> {
    for (const other of this.#othersThan(failed)) {
      if (!(await this.#speaks(other, context))) continue;
      this.adopt(other, failed);
      return other;
    }
    return undefined;
  }

  /** The same address in the other versions, then the card's other wires. */
  #othersThan(failed: OpenWire): OpenWire[] {
    const twins = this.versions
      .filter((version) => version !== failed.version)
      .map(
        (version) =>
          this.#wires.find(
            (wire) => wire.version === version && wire.binding === failed.binding && wire.url === failed.url,
          ) ?? this.#open({ ...failed, version }),
      );
    return [...new Set([...twins, ...this.#wires])].filter((wire) => wire !== failed);
  }

  /** Asks for a task that cannot exist, which changes nothing. Resolves with nothing if the answer does not tell. */
  async #speaks(
    wire: OpenWire,
    { signal, headers = {}, query, extensions }: CallOptions,
  ): Promise<boolean | undefined> {
    const request = { id: crypto.randomUUID(), tenant: wire.tenant };
    const error = await wire.transport({ operation: 'getTask', request, signal, headers, query, extensions }).then(
      () => undefined,
      (failure: unknown) => failure,
    );
    if (error !== undefined && (!(error instanceof A2aError) || error.httpStatus !== undefined)) return undefined;
    wire.isConfirmed = !wasNotUnderstood(error) && !hasCode(error, 'INVALID_REQUEST');
    return wire.isConfirmed;
  }

  #open({ version, binding, url, tenant }: Wire): OpenWire {
    const wire = { version, binding, url, tenant };
    const transport = openTransport(wire, this.options);
    return { ...wire, transport, agent: withInterceptors([version.agentAdapter], transport), isConfirmed: false };
  }
}
