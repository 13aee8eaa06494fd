import { type ConnectOptions, openRemote } from '../client/connect.js';
import { type CardSource, type Discovery, discover } from '../client/discovery.js';
import type { Remote } from '../client/remote.js';
import { A2aError, hasCode } from '../model/errors.js';
import type { Logger } from '../model/log.js';
import type { HeaderMap } from '../model/service.js';
import { stringifyJson } from '../wire/json.js';
import { type Forward, forwardingFor } from './forwarding.js';

/** The agent as one reading of its card has it. */
export interface Known {
  discovery: Discovery;
  remote: Remote;
  forward: Forward;
  /** The card was given only for a caller's credentials. */
  isPrivate: boolean;
}

/** A card is read anew for a caller that asks for it, or after a failure, but no more often than this. */
const FRESH_MS = 1000;
/** Calls keep it at most this old. */
const STALE_MS = 30_000;

/** Keeps up with an agent that may be down, come back, or change its card. */
export class Upstream {
  #known: Known | undefined;
  #readAt = -Infinity;
  #reading: Promise<Known> | undefined;
  #failure: unknown;
  /** What was last logged of the agent's health, so that only changes are. */
  #reported = '';

  constructor(
    private readonly source: CardSource,
    private readonly options: ConnectOptions,
    private readonly passesCredentials: boolean,
    private readonly log: Logger,
  ) {}

  /** What is known now, with no waiting. */
  get current(): Known | undefined {
    if (this.#known && !this.#known.isPrivate && performance.now() - this.#readAt > STALE_MS)
      this.#read().catch(() => {});
    return this.#known;
  }

  /** What the agent's card says now or, while the agent is down, what it last said. `callerHeaders` may unlock it. */
  async fresh(callerHeaders?: HeaderMap): Promise<Known> {
    try {
      return await this.#recent();
    } catch (error) {
      if (!wantsCredentials(error)) {
        if (this.#known && !this.#known.isPrivate) return this.#known;
        // Callers are not told of the agent's inner address.
        throw hasCode(error, 'INVALID_AGENT_CARD') && (error as Error).message.includes('://')
          ? new A2aError('INVALID_AGENT_CARD', "The agent's card cannot be used. The gateway's log says why")
          : error;
      }
      const { authorization } = callerHeaders ?? {};
      if (!this.passesCredentials) throw new A2aError('UNAVAILABLE', "The agent refuses the gateway's credentials");
      if (!authorization) throw error;
      return this.#adopt(
        await discover(this.source, { ...this.options, headers: { ...this.options.headers, authorization } }),
        true,
      );
    }
  }

  /** Reads the card again now. Resolves with what it says, if that differs from `known`. */
  async changedFrom(known: Known): Promise<Known | undefined> {
    const latest = await this.#read().catch(() => known);
    return latest.remote === known.remote ? undefined : latest;
  }

  isUp(): Promise<boolean> {
    return this.#recent().then(() => true, wantsCredentials);
  }

  #recent(): Promise<Known> {
    const isRecent = !this.#reading && performance.now() - this.#readAt < FRESH_MS;
    if (isRecent && wantsCredentials(this.#failure)) return Promise.reject(this.#failure);
    return isRecent && !this.#failure && this.#known ? Promise.resolve(this.#known) : this.#read();
  }

  #read(): Promise<Known> {
    this.#readAt = performance.now();
    this.#reading ??= discover(this.source, this.options)
      .then((discovery) => this.#adopt(discovery, false))
      .then(
        (known) => {
          this.#failure = undefined;
          const wires = known.remote.wires.all.map(({ version, binding }) => `${version.id} ${binding}`);
          this.#report('info', { name: known.discovery.card.name, wires }, 'the agent is up');
          return known;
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

  /** An unchanged card keeps its remote, and with it what has been learnt of the agent's real version. */
  async #adopt(discovery: Discovery, isPrivate: boolean): Promise<Known> {
    const isSame = this.#known && stringifyJson(this.#known.discovery.json) === stringifyJson(discovery.json);
    const onWarning = (warning: string) => this.log.warn({}, warning);
    const remote =
      isSame && this.#known
        ? this.#known.remote
        : await openRemote(this.source, discovery, { ...this.options, onWarning });
    this.#known = { discovery, remote, forward: forwardingFor(discovery.card, this.passesCredentials), isPrivate };
    return this.#known;
  }

  #report(level: 'info' | 'warn', fields: object, message: string): void {
    const report = stringifyJson([message, fields]);
    if (report !== this.#reported) this.log[level](fields, message);
    this.#reported = report;
  }
}

function wantsCredentials(error: unknown): boolean {
  return hasCode(error, 'UNAUTHENTICATED', 'PERMISSION_DENIED');
}
