import type pg from 'pg';

/** Other traffic through a pooler can hide it for one round. */
const ROUNDS = 3;

/**
 * Throws if `client` has no server session of its own, which advisory locks and LISTEN need:
 * https://www.pgbouncer.org/features.html#sql-feature-map-for-pooling-modes
 */
export async function requireOwnSession(client: pg.Client, pool: pg.Pool): Promise<void> {
  const own = await backendOf(client);
  // A pooler makes up the process id that it greets a client with.
  if (own === (client as { processID?: number }).processID) return;
  const other = await pool.connect();
  try {
    for (let round = 0; round < ROUNDS; round++) {
      if ((await backendOf(other)) === own) throw poolerError();
      // An open transaction keeps one of the pooler's sessions busy, so that it must find another for `client`.
      await other.query('BEGIN');
      if ((await backendOf(other)) === own || (await backendOf(client)) !== own) throw poolerError();
      await other.query('ROLLBACK');
    }
  } finally {
    other.release(true);
  }
}

async function backendOf(client: pg.ClientBase): Promise<number> {
  return (await client.query('SELECT pg_backend_pid() AS pid')).rows[0].pid;
}

function poolerError(): Error {
  return new Error(
    'PostgreSQL is behind a pooler in transaction or statement mode, where locks and LISTEN do not work. Connect directly, or use session mode (in PgBouncer, pool_mode = session)',
  );
}
