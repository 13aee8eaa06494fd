import type pg from 'pg';

export function createPostgresPool(driver: typeof pg, config: pg.PoolConfig): pg.Pool {
  // A broken connection fails the query that uses it. Without listeners it would also end the process.
  return new driver.Pool(config).on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
}
