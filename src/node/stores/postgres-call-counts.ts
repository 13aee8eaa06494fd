import type pg from 'pg';
import type { RateLimiterPostgres } from 'rate-limiter-flexible';
import type { CallCount } from '../../stores/store.js';
import { createPostgresPool } from './postgres-pool.js';

const TABLE = 'a2a_rate_limits';
/** The library's own columns. Unlogged, so that a count waits for no disk; a crash only starts each window afresh. */
const CREATE_TABLE = `DO $$ BEGIN
  IF to_regclass('${TABLE}') IS NULL THEN
    CREATE UNLOGGED TABLE ${TABLE} (key varchar(255) PRIMARY KEY, points integer NOT NULL DEFAULT 0, expire bigint);
  END IF;
EXCEPTION WHEN duplicate_table OR duplicate_object OR unique_violation THEN NULL; END $$`;
const CLEAR_EVERY_MS = 60_000;

/** The rate limit's counts. They have connections of their own, so that they and the tasks never wait for each other. */
export class PostgresCallCounts {
  readonly #pool: pg.Pool;
  #limiter: Promise<RateLimiterPostgres> | undefined;
  #clearAt = 0;

  constructor(driver: typeof pg, config: pg.ClientConfig) {
    this.#pool = createPostgresPool(driver, { ...config, max: 3, min: 1, query_timeout: 5000 });
  }

  async add(key: string, windowMs: number): Promise<CallCount> {
    this.#limiter ??= this.#open();
    try {
      const count = await (await this.#limiter).penalty(key, 1, { customDuration: windowMs / 1000 });
      this.#clearExpired();
      return { calls: count.consumedPoints, msLeft: count.msBeforeNext };
    } catch (error) {
      // The table may be what is missing.
      this.#limiter = undefined;
      throw error;
    }
  }

  close(): Promise<void> {
    return this.#pool.end();
  }

  async #open(): Promise<RateLimiterPostgres> {
    const { default: Limiter } = await import('rate-limiter-flexible/lib/RateLimiterPostgres.js');
    await this.#pool.query(CREATE_TABLE);
    return new Limiter({
      storeClient: this.#pool,
      storeType: 'pool',
      tableName: TABLE,
      tableCreated: true,
      // Its own timer cannot be stopped, and keeps each row for an hour.
      clearExpiredByTimeout: false,
      keyPrefix: '',
      points: 1,
      duration: 1,
    });
  }

  #clearExpired(): void {
    const now = Date.now();
    if (now < this.#clearAt) return;
    this.#clearAt = now + CLEAR_EVERY_MS;
    this.#pool.query(`DELETE FROM ${TABLE} WHERE expire < $1`, [now]).catch(() => {});
  }
}
