import type { HeaderMap } from '../model/headers.js';
import { getHeader } from '../model/headers.js';
import type { Upstream, UpstreamState } from './upstream.js';

const MAX_PRIVATE_CARDS = 1000;

/** The agent as each caller reaches it. A private card may name a customer's own endpoint and tenant. */
export class Upstreams {
  /** Goes by the card that needs no caller's credentials. */
  readonly shared: Upstream;
  /** By `Authorization`, the least recently used first. */
  readonly #private = new Map<string, Upstream>();

  constructor(
    private readonly open: (authorization?: string) => Upstream,
    private readonly passesCredentials: boolean,
  ) {
    this.shared = open();
  }

  /** The one that is known for a caller with these headers, with no waiting. */
  of(headers: HeaderMap | undefined): Upstream {
    const authorization = this.#keyOf(headers);
    const known = authorization && this.#private.get(authorization);
    return known ? this.#keep(authorization, known) : this.shared;
  }

  /** What the agent's card says now to a caller with these headers. */
  async fresh(headers: HeaderMap | undefined): Promise<UpstreamState> {
    // A caller whose own card is known need not wait long to learn whether the card has become public.
    const shared =
      this.of(headers) === this.shared
        ? await this.shared.fresh().catch((error) => {
            if (!this.#keyOf(headers)) throw error;
          })
        : void (await this.shared.readIfDue());
    const authorization = this.#keyOf(headers);
    if (!authorization) return shared ?? this.shared.fresh();
    const upstream = this.#private.get(authorization) ?? this.open(authorization);
    const state = await upstream.fresh();
    // Only now, so that made-up credentials cannot push out real ones.
    this.#keep(authorization, upstream);
    return state;
  }

  #keyOf(headers: HeaderMap | undefined): string | undefined {
    return this.shared.isLocked && this.passesCredentials && headers ? getHeader(headers, 'authorization') : undefined;
  }

  #keep(authorization: string, upstream: Upstream): Upstream {
    this.#private.delete(authorization);
    this.#private.set(authorization, upstream);
    const [oldest = ''] = this.#private.keys();
    if (this.#private.size > MAX_PRIVATE_CARDS) this.#private.delete(oldest);
    return upstream;
  }
}
