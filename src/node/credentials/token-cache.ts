import { type A2aError, ownError } from '../../model/errors.js';
import type { Warn } from './files.js';

export interface Token {
  value: string;
  /** Absent if the token server does not say. */
  lifetimeMs: number | undefined;
}

const MIN_LIFETIME_MS = 1000;
const UNKNOWN_LIFETIME_RENEWAL_MS = 5 * 60_000;
/** A token must still be valid when it arrives. */
const MAX_MARGIN_MS = 5000;
const FIRST_RETRY_MS = 1000;
const MAX_RETRY_MS = 10_000;
/** An agent may refuse every token. After this many renewals for a 401, there is one in each interval. */
const RENEWAL_BURST = 5;
const RENEWAL_INTERVAL_MS = 10_000;

/** One client's token. At most one request for it is under way, and failed ones are spaced out. */
export class TokenCache {
  #token: { value: string; renewAt: number; expiresAt: number } | undefined;
  #pending: Promise<string> | undefined;
  #failure: { error: A2aError; waitMs: number; retryAt: number } | undefined;
  /** A token bucket for renewals after a 401: each one moves this time on by `RENEWAL_INTERVAL_MS`. */
  #renewalBucketFullAt = 0;

  /** `request` rejects only with an `A2aError`. */
  constructor(private readonly request: (warn: Warn) => Promise<Token>) {}

  /** A valid token. From half its lifetime on, it is renewed in the background. */
  get(warn: Warn): string | Promise<string> {
    const token = this.#token;
    const now = Date.now();
    if (!token || now >= token.expiresAt) return this.#renew(warn);
    if (now >= token.renewAt && !this.#pending && !this.#recentFailure)
      this.#renew(warn).catch(({ message }) => warn?.(`${message}. The last token is used until it expires`));
    return token.value;
  }

  /** The token to try after the agent has refused one. It is the same if there is no other to be had yet. */
  replace(refused: string, warn: Warn): string | Promise<string> {
    if (this.#token?.value !== refused) return this.get(warn);
    if (!this.#pending && !this.#recentFailure) {
      const now = Date.now();
      if (this.#renewalBucketFullAt - now > (RENEWAL_BURST - 1) * RENEWAL_INTERVAL_MS) return refused;
      this.#renewalBucketFullAt = Math.max(this.#renewalBucketFullAt, now) + RENEWAL_INTERVAL_MS;
    }
    return this.#renew(warn);
  }

  get #recentFailure(): A2aError | undefined {
    return this.#failure && Date.now() < this.#failure.retryAt ? this.#failure.error : undefined;
  }

  #renew(warn: Warn): Promise<string> {
    const failure = this.#recentFailure;
    if (failure) return Promise.reject(failure);
    this.#pending ??= this.#fetch(warn).finally(() => {
      this.#pending = undefined;
    });
    return this.#pending;
  }

  async #fetch(warn: Warn): Promise<string> {
    try {
      const { value, lifetimeMs } = await this.request(warn);
      const lifetime = Math.max(lifetimeMs ?? Infinity, MIN_LIFETIME_MS);
      const now = Date.now();
      this.#token = {
        value,
        renewAt: now + (lifetimeMs === undefined ? UNKNOWN_LIFETIME_RENEWAL_MS : lifetime / 2),
        expiresAt: now + lifetime - Math.min(lifetime / 10, MAX_MARGIN_MS),
      };
      this.#failure = undefined;
      return value;
    } catch (cause) {
      const { message, httpStatus } = cause as A2aError;
      const waitMs = this.#failure ? Math.min(this.#failure.waitMs * 2, MAX_RETRY_MS) : FIRST_RETRY_MS;
      const headers = { 'retry-after': String(waitMs / 1000) };
      const error = ownError('UNAVAILABLE', message, { httpStatus, headers });
      this.#failure = { error, waitMs, retryAt: Date.now() + waitMs };
      throw error;
    }
  }
}
