import type { ClientPlatform } from '../bindings/transport.js';
import { timeoutFor } from '../bindings/transport.js';
import type { ConnectOptions, WireSet } from '../client/index.js';
import { type CardSource, type Discovery, discover, openWires, repairedAgent } from '../client/index.js';
import type { Next } from '../model/call.js';
import { A2aError, hasCode, isAuthError } from '../model/errors.js';
import type { HeaderMap } from '../model/headers.js';
import { limitsFrom } from '../model/limits.js';
import type { Logger } from '../model/log.js';
import { stringifyJson } from '../wire/json/stringify.js';
import { type Forwarding, type ForwardingRules, forwardingFor } from './forwarding.js';

/** The agent as one reading of its card has it. */
export interface UpstreamState extends Forwarding {
  discovery: Discovery;
  wires: WireSet;
  remote: Next;
  /** The card was given only for a caller's credentials. */
  isPrivate: boolean;
}

/** A card is read anew for a caller that asks for it, or after a failure, but no more often than this. */
const FRESH_MS = 1000;
/** Calls keep it at most this old. */
const STALE_MS = 30_000;

/** Keeps up with an agent that may be down, come back, or change its card. */
export class Upstream {
  #state: UpstreamState | undefined;
  #readAt = -Infinity;
  #reading: Promise<UpstreamState> | undefined;
  #failure: unknown;
  /** What was last logged of the agent's health, so that only changes are. */
  #reported = '';

  constructor(
    private readonly source: CardSource,
    private readonly options: ConnectOptions,
    private readonly platform: ClientPlatform,
    private readonly rules: ForwardingRules,
    private readonly log: Logger,
  ) {}

  /** What is known now, with no waiting. */
  get current(): UpstreamState | undefined {
    if (this.#state && !this.#state.isPrivate && performance.now() - this.#readAt > STALE_MS)
      this.#read().catch(() => {});
    return this.#state;
  }

  /** What the agent's card says now or, while the agent is down, what it last said. `callerHeaders` may unlock it. */
  async fresh(callerHeaders?: HeaderMap): Promise<UpstreamState> {
    try {
      return await this.#recent();
    } catch (error) {
      if (!isAuthError(error)) {
        if (this.#state && !this.#state.isPrivate) return this.#state;
        // Callers are not told of the agent's inner address.
        throw hasCode(error, 'INVALID_AGENT_CARD') && (error as Error).message.includes('://')
          ? new A2aError('INVALID_AGENT_CARD', "The agent's card cannot be used. The gateway's log says why")
          : error;
      }
      const { authorization } = callerHeaders ?? {};
      if (!this.rules.passesCredentials)
        throw new A2aError('UNAVAILABLE', "The agent refuses the gateway's credentials");
      if (!authorization) throw error;
      return this.#adopt(
        await discover(
          this.source,
          { ...this.options, headers: { ...this.options.headers, authorization } },
          this.platform,
        ),
        true,
      );
    }
  }

  /** Reads the card again now. Resolves with what it says, if that differs from `state`. */
  async changedFrom(state: UpstreamState): Promise<UpstreamState | undefined> {
    const latest = await this.#read().catch(() => state);
    return latest.wires === state.wires ? undefined : latest;
  }

  isUp(): Promise<boolean> {
    return this.#recent().then(() => true, isAuthError);
  }

  #recent(): Promise<UpstreamState> {
    const isRecent = !this.#reading && performance.now() - this.#readAt < FRESH_MS;
    if (isRecent && isAuthError(this.#failure)) return Promise.reject(this.#failure);
    return isRecent && !this.#failure && this.#state ? Promise.resolve(this.#state) : this.#read();
  }

  #read(): Promise<UpstreamState> {
    this.#readAt = performance.now();
    this.#reading ??= discover(this.source, this.options, this.platform)
      .then((discovery) => this.#adopt(discovery, false))
      .then(
        (state) => {
          this.#failure = undefined;
          const wires = state.wires.all.map(({ version, binding }) => `${version.id} ${binding}`);
          this.#report('info', { name: state.discovery.card.name, wires }, 'the agent is up');
          return state;
        },
        (error) => {
          this.#failure = error;
          this.#report(
            'warn',
            { reason: (error as Error).message },
            "the agent's card cannot be read; it is tried again on each request",
          );
          throw error;
        },
      )
      .finally(() => {
        this.#reading = undefined;
      });
    return this.#reading;
  }

  /** An unchanged card keeps its wires, and with it what has been learnt of the agent's real version. */
  async #adopt(discovery: Discovery, isPrivate: boolean): Promise<UpstreamState> {
    const isSame = this.#state && stringifyJson(this.#state.discovery.json) === stringifyJson(discovery.json);
    const onWarning = (warning: string) => this.log.warn({}, warning);
    const wires =
      isSame && this.#state
        ? this.#state.wires
        : await openWires(this.source, discovery, { ...this.options, onWarning }, this.platform);
    const limits = { ...limitsFrom(this.options), waitMs: timeoutFor('sendMessage', this.options) };
    const remote = isSame && this.#state ? this.#state.remote : repairedAgent(wires, discovery.card, limits);
    // Of a signed card, only what the signature covers is believed.
    const published = this.options.trustedKeys ? [discovery.card, discovery.unknownFields] : discovery.json;
    const { forward, passBack } =
      isSame && this.#state ? this.#state : forwardingFor(discovery.card, published, this.rules);
    this.#state = { discovery, wires, remote, forward, passBack, isPrivate };
    return this.#state;
  }

  #report(level: 'info' | 'warn', fields: object, message: string): void {
    const report = stringifyJson([message, fields]);
    if (report !== this.#reported) this.log[level](fields, message);
    this.#reported = report;
  }
}
