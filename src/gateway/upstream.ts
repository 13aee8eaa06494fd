import type { ClientPlatform } from '../bindings/transport.js';
import { timeoutFor } from '../bindings/transport.js';
import type { ConnectOptions, WireSet } from '../client/index.js';
import {
  type CardSource,
  type Discovery,
  discover,
  openWires,
  repairedAgent,
  verifyDiscovery,
} from '../client/index.js';
import { settlesWithin } from '../model/async.js';
import type { Next } from '../model/call.js';
import { A2aError, hasCode, isAuthError, toA2aError } from '../model/errors.js';
import { stringifyJson } from '../model/json/stringify.js';
import { limitsFrom } from '../model/limits.js';
import type { Logger } from '../model/log.js';
import { withInterceptors } from '../pipeline/compose.js';
import type { AgentDescription } from '../server/index.js';
import { extensionMethods } from './extension-methods.js';
import { type Forwarding, type ForwardingRules, forwardingFor } from './forwarding.js';
import { credentialsRefused } from './own-credentials.js';

/** What the gateway knows of an agent from one fetch of its card. */
export interface UpstreamState extends Forwarding {
  discovery: Discovery;
  wires: WireSet;
  remote: Next;
  /** The card was given only for a caller's credentials. */
  isPrivate: boolean;
}

/** A card is read anew for a caller that asks for it, or after a failure, but no more often than this. */
const FRESH_MS = 1000;
/** A call refreshes a card that is older than this, in the background. */
const STALE_MS = 30_000;
/** If a cached card exists, a refresh is waited for only this long from its start. */
const BRIEF_WAIT_MS = 500;

/** Caches and refreshes the card of an agent that may be down, come back, or change. */
export class Upstream {
  #state: UpstreamState | undefined;
  #readAt = -Infinity;
  #reading: Promise<UpstreamState> | undefined;
  #readingSince = 0;
  #failure: unknown;
  #failingSince = 0;
  /** The agent wants credentials for its card, and has not served it since it said so. */
  isLocked = false;
  /** What was last logged of the agent's health, so that only changes are. */
  #reported = '';

  constructor(
    private readonly source: CardSource,
    private readonly options: ConnectOptions,
    private readonly platform: ClientPlatform,
    private readonly rules: ForwardingRules,
    private readonly log: Logger,
    /** A caller's credentials for a private card. What is learnt with them must serve that caller alone. */
    private readonly authorization?: string,
  ) {}

  /** What is known now, with no waiting. */
  get current(): UpstreamState | undefined {
    if (this.#state && performance.now() - this.#readAt > STALE_MS) this.#read().catch(() => {});
    return this.#state;
  }

  /** What the agent's card says now or, while the agent is down or slow, what it last said. */
  async fresh(): Promise<UpstreamState> {
    try {
      const recent = this.#recent();
      if (this.#state && !this.isLocked && !(await this.#settlesSoon(recent))) return this.#state;
      return await recent;
    } catch (error) {
      if (!isAuthError(error)) {
        if (this.#state && (this.authorization || !this.isLocked)) return this.#state;
        // Callers are not told of the agent's inner address.
        throw hasCode(error, 'INVALID_AGENT_CARD') && (error as Error).message.includes('://')
          ? new A2aError('INVALID_AGENT_CARD', "The agent's card cannot be used. The gateway's log says why")
          : error;
      }
      throw this.rules.passesCredentials ? error : credentialsRefused(error as A2aError);
    }
  }

  /** Reads the card again now. Resolves with what it says, if that differs from `state`. */
  async changedFrom(state: UpstreamState): Promise<UpstreamState | undefined> {
    const reading = this.#read().catch(() => state);
    const latest = (await this.#settlesSoon(reading)) ? await reading : state;
    return latest.wires === state.wires ? undefined : latest;
  }

  /** Reads the card unless it was just read, and waits briefly for that. It never rejects. */
  async readIfDue(): Promise<void> {
    await this.#settlesSoon(this.#recent().catch(() => {}));
  }

  /** What the status page says of the agent. It starts no reading. */
  describe(): Omit<AgentDescription, 'failedTasks'> {
    const state = this.#state;
    const wire = state?.wires.pick();
    const given = wire?.url ?? (typeof this.source === 'string' || this.source instanceof URL ? this.source : '');
    const isExpected = isAuthError(this.#failure) && this.rules.passesCredentials;
    const hasFailed = state && this.#failure && !isExpected;
    return {
      name: state?.discovery.card.name,
      // A query or a user name may hold a key.
      address:
        String(given)
          .replace(/[?#].*/s, '')
          .replace(/\/\/[^/]*@/, '//') || undefined,
      wires: wire && `${wire.version.id} ${wire.binding}`,
      cardFailure: hasFailed ? { error: toA2aError(this.#failure), since: this.#failingSince } : undefined,
    };
  }

  /** Whether `work` settles before the card fetch in progress, if any, is `BRIEF_WAIT_MS` old. */
  async #settlesSoon(work: Promise<unknown>): Promise<boolean> {
    return !this.#reading || settlesWithin(work, this.#readingSince + BRIEF_WAIT_MS - performance.now());
  }

  #recent(): Promise<UpstreamState> {
    const isRecent = !this.#reading && performance.now() - this.#readAt < FRESH_MS;
    if (isRecent && isAuthError(this.#failure)) return Promise.reject(this.#failure);
    return isRecent && !this.#failure && this.#state ? Promise.resolve(this.#state) : this.#read();
  }

  #read(): Promise<UpstreamState> {
    this.#readAt = performance.now();
    const { options, authorization } = this;
    const headers = authorization ? { ...options.headers, authorization } : options.headers;
    if (!this.#reading) this.#readingSince = this.#readAt;
    this.#reading ??= discover(this.source, { ...options, headers, onWarning: this.#warn }, this.platform)
      .then((discovery) => this.#adopt(discovery))
      .then(
        (state) => {
          this.#failure = undefined;
          this.isLocked = false;
          const wires = state.wires.all.map(({ version, binding }) => `${version.id} ${binding}`);
          this.#report('info', { name: state.discovery.card.name, wires }, 'the agent is up');
          return state;
        },
        async (error) => {
          if (hasCode(error, 'INVALID_AGENT_CARD')) await this.#dropIfUntrusted();
          if (!this.#failure) this.#failingSince = Date.now();
          this.#failure = error;
          this.isLocked ||= isAuthError(error);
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

  /** The last card stands in for one that cannot be used, but not once its key is no longer trusted. */
  async #dropIfUntrusted(): Promise<void> {
    try {
      if (this.#state) await verifyDiscovery(this.#state.discovery, this.options, this.platform);
    } catch {
      this.#state = undefined;
    }
  }

  /** An unchanged card keeps its wires, and with it what has been learnt of the agent's real version. */
  async #adopt(discovery: Discovery): Promise<UpstreamState> {
    const earlier = this.#state;
    const isSame = earlier && stringifyJson(earlier.discovery.json) === stringifyJson(discovery.json);
    this.#state = isSame ? { ...earlier, discovery } : await this.#createState(discovery);
    return this.#state;
  }

  async #createState(discovery: Discovery): Promise<UpstreamState> {
    const wires = await openWires(this.source, discovery, { ...this.options, onWarning: this.#warn }, this.platform);
    const limits = { ...limitsFrom(this.options), waitMs: timeoutFor('sendMessage', this.options) };
    const remote = withInterceptors(
      [wires.tracing(), extensionMethods(wires)],
      repairedAgent(wires, discovery, limits),
    );
    // Of a signed card, only what the signature covers is believed.
    const published = this.options.trustedKeys ? [discovery.card, discovery.unknownFields] : discovery.json;
    const forwarding = forwardingFor(discovery.card, published, this.rules);
    return { ...forwarding, discovery, wires, remote, isPrivate: this.authorization !== undefined };
  }

  readonly #warn = (warning: string) => this.log.warn({}, warning);

  #report(level: 'info' | 'warn', fields: object, message: string): void {
    if (this.authorization) return;
    const report = stringifyJson([message, fields]);
    if (report !== this.#reported) this.log[level](fields, message);
    this.#reported = report;
  }
}
