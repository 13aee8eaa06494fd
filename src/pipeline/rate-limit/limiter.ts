import { sleep } from '../../model/async.js';
import type { Client } from '../../model/call-record.js';
import type { Caller } from '../../model/caller.js';
import type { SecurityScheme } from '../../model/card.js';
import { A2aError, hasCode } from '../../model/errors.js';
import { getHeader } from '../../model/headers.js';
import type { Logger } from '../../model/log.js';
import type { CallHead, HeadInterceptor } from '../compose.js';
import { CallCounts, type CountingStore, MAX_KEYS } from './counts.js';
import { networkOf } from './network.js';
import type { Rate } from './rate.js';
import { RecentMap } from './recent.js';

/** Once an address has failed too often, its untried credentials are checked this far apart. */
const GUESS_INTERVAL_MS = 50;
const MAX_GUESS_WAIT_MS = 1000;

/** One server's rate limit. Its counts outlive the pipelines that it gives interceptors to. */
export class RateLimiter {
  readonly #counts: CallCounts;
  /** Hashes of the credentials that have passed. */
  readonly #proven = new RecentMap<true>(MAX_KEYS);
  readonly #nextGuessAt = new RecentMap<number>(MAX_KEYS);
  #hasWarned = false;

  constructor(
    readonly rate: Rate,
    store: CountingStore | undefined,
    private readonly hash: (text: string) => string,
    private readonly log: Logger,
  ) {
    this.#counts = new CallCounts(rate, store, log);
  }

  /**
   * Refuses a caller's calls beyond the rate. The same id in another `realm` is another caller.
   * `identify` names a caller whom authentication has not.
   */
  limitCalls(realm: string, identify?: (call: CallHead) => Promise<Caller | undefined>): HeadInterceptor {
    return async (call, next) => {
      const caller = call.caller ?? (await identify?.(call).catch(() => undefined));
      const key = caller
        ? `caller ${this.hash(JSON.stringify([realm, caller.issuer, caller.id]))}`
        : `address ${this.#networkOf(call.client)}`;
      const waitMs = await this.#counts.add(key);
      if (waitMs > 0) throw rateLimited(`Rate limit exceeded: each caller may make ${this.rate.text}`, waitMs);
      return next(call);
    };
  }

  /**
   * `authentication`, with its failures counted by address and apart from any caller's calls. To shut out an address
   * that fails too often would shut out the real callers who share it, so its guesses are slowed instead.
   */
  limitFailures(authentication: HeadInterceptor, schemes: Record<string, SecurityScheme> = {}): HeadInterceptor {
    const named = Object.values(schemes).flatMap(({ apiKeySecurityScheme }) => apiKeySecurityScheme ?? []);
    const credentialsOf = ({ headers, query }: CallHead) => [
      ...['authorization', 'x-api-key', 'cookie'].map((name) => getHeader(headers, name)),
      ...named.map(({ location, name }) =>
        location === 'query' ? new URLSearchParams(query).get(name) : getHeader(headers, name.toLowerCase()),
      ),
    ];
    return async (call, next) => {
      const credentials = this.hash(JSON.stringify(credentialsOf(call)));
      const keyOfAddress = () => `failures ${this.#networkOf(call.client)}`;
      if (!this.#proven.get(credentials)) await this.#awaitTurn(keyOfAddress(), call.signal);
      let hasPassed = false;
      try {
        return await authentication(call, (authenticated) => {
          hasPassed = true;
          this.#proven.set(credentials, true);
          return next(authenticated);
        });
      } catch (error) {
        if (hasPassed || hasCode(error, 'UNAVAILABLE')) throw error;
        this.#proven.delete(credentials);
        const waitMs = await this.#counts.add(keyOfAddress());
        throw waitMs > 0 ? tooManyFailures(waitMs) : error;
      }
    };
  }

  async #awaitTurn(key: string, signal: AbortSignal | undefined): Promise<void> {
    const waitMs = await this.#counts.waitOf(key);
    if (waitMs === 0) return;
    const now = Date.now();
    const turn = Math.max(now, this.#nextGuessAt.get(key) ?? 0);
    if (turn - now > MAX_GUESS_WAIT_MS) throw tooManyFailures(waitMs);
    this.#nextGuessAt.set(key, turn + GUESS_INTERVAL_MS);
    if (turn > now) await sleep(turn - now, { signal });
  }

  #networkOf(client: Client): string {
    const address = client.address();
    if (address) return networkOf(address);
    if (!this.#hasWarned)
      this.log.warn({}, 'callers with no known address share one rate limit. Behind a proxy, set trustProxy');
    this.#hasWarned = true;
    return 'unknown';
  }
}

function tooManyFailures(waitMs: number): A2aError {
  return rateLimited('Rate limit exceeded: too many calls from this address had missing or wrong credentials', waitMs);
}

/** https://www.rfc-editor.org/rfc/rfc6585#section-4 */
function rateLimited(reason: string, waitMs: number): A2aError {
  const seconds = String(Math.ceil(waitMs / 1000));
  return new A2aError('RATE_LIMITED', `${reason}. Try again in ${seconds} s`, { headers: { 'retry-after': seconds } });
}
