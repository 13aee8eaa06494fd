import type pg from 'pg';
import { sleep } from '../../model/async.js';
import { STORE_PATIENCE_MS } from '../../stores/retry.js';
import type { RowMatch, SqlValue, Statement } from '../../stores/sql.js';

const RETRY_MS = 200;
const SETTLE_MS = 1000;
/** No process has this name, so a sweep ends the tasks that it owns. */
const NO_OWNER = 'nobody';
/** The time limit frees the rows that a machine had locked when it vanished. */
const BEGIN = `BEGIN; SET LOCAL idle_in_transaction_session_timeout = '30s';
  SELECT txid_current() % 4294967296 AS xid, pg_backend_pid() AS pid`;

export interface Write {
  statements: Statement[];
  /** The NOTIFY to send when it commits. */
  notice?: { channel: string; payload: string };
}

interface Attempts extends Write {
  /** Whether any of it has been sent. */
  hasBegun: boolean;
  /** Whether a commit has been sent. */
  mayBeSaved: boolean;
  transactions: { xid: string; pid: number }[];
}

/**
 * Runs writes, and finds out what became of one whose connection broke. It does so by repeating the write, which waits
 * for the first attempt's locks. If a guard then refuses, the write's `result` shows whether it was we who got there first.
 * `pg_xact_status` cannot say that: after a crash, the id of a lost transaction is given to another.
 */
export class PostgresWriter {
  constructor(
    private readonly pool: pg.Pool,
    private readonly prepared: (sql: string, values: SqlValue[]) => pg.QueryConfig,
    /** A write that was reported as failed may have been saved after all. */
    private readonly onLateChange: () => void,
  ) {}

  async write({ statements, notice }: Write): Promise<boolean> {
    const attempts: Attempts = { statements, notice, hasBegun: false, mayBeSaved: false, transactions: [] };
    try {
      return await this.#attempt(attempts);
    } catch (error) {
      if (!attempts.hasBegun || isRejectedByServer(error)) throw error;
    }
    for (const deadline = Date.now() + STORE_PATIENCE_MS; ; await sleep(RETRY_MS)) {
      try {
        await this.#terminateEarlierAttempts(attempts);
        return (await this.#attempt(attempts)) || (await this.#wasSaved(attempts));
      } catch (error) {
        if (Date.now() < deadline && !this.pool.ending) continue;
        if (attempts.mayBeSaved) this.#disown(attempts);
        throw error;
      }
    }
  }

  #attempt(attempts: Attempts): Promise<boolean> {
    const { statements, notice } = attempts;
    return withClient(this.pool, async (client) => {
      attempts.hasBegun = true;
      attempts.mayBeSaved ||= isSingleStatement(attempts);
      if (isSingleStatement(attempts)) return this.#run(client, statements);
      // A notice is held until the commit, so it need not have a round trip of its own.
      const notify = notice ? `, pg_notify('${notice.channel}', ${client.escapeLiteral(notice.payload)})` : '';
      const results = (await client.query(BEGIN + notify)) as unknown as pg.QueryResult[];
      attempts.transactions.push(results.at(-1)?.rows[0]);
      const isDone = await this.#run(client, statements);
      attempts.mayBeSaved ||= isDone;
      await client.query(isDone ? 'COMMIT' : 'ROLLBACK');
      return isDone;
    });
  }

  async #run(client: pg.PoolClient, statements: Statement[]): Promise<boolean> {
    for (const { sql, values, guard } of statements) {
      const { rowCount } = await client.query(this.prepared(sql, values));
      if (guard && rowCount === 0) return false;
    }
    return true;
  }

  /** The server may not know that a connection has broken, and then keeps its transaction open. */
  async #terminateEarlierAttempts({ transactions }: Attempts): Promise<void> {
    if (transactions.length === 0) return;
    await this.pool.query(
      `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
       WHERE pid || ' ' || backend_xid::text = ANY($1) AND state LIKE 'idle in transaction%'`,
      [transactions.map(({ pid, xid }) => `${pid} ${xid}`)],
    );
  }

  async #wasSaved(attempts: Attempts): Promise<boolean> {
    const row = writtenRow(attempts);
    if (!row) return false;
    return (await this.pool.query(`SELECT 1 FROM a2a_tasks WHERE ${row.where}`, row.values)).rowCount === 1;
  }

  /** The caller has given up, so if the write turns out to have left a task running, nobody is running it. */
  async #disown(attempts: Attempts): Promise<void> {
    const row = writtenRow(attempts);
    while (row && !this.pool.ending) {
      try {
        await this.#terminateEarlierAttempts(attempts);
        // This changes nothing. It only waits for an attempt that is still being committed.
        await transaction(this.pool, (client) => this.#run(client, attempts.statements.slice(0, 1)).then(() => false));
        const sql = `UPDATE a2a_tasks SET owner = '${NO_OWNER}' WHERE owner IS NOT NULL AND ${row.where}`;
        await this.pool.query(sql, row.values);
        return this.onLateChange();
      } catch {
        await sleep(SETTLE_MS, { background: true });
      }
    }
  }
}

/** Commits if `work` resolves with true. */
export function transaction(pool: pg.Pool, work: (client: pg.PoolClient) => Promise<boolean>): Promise<boolean> {
  return withClient(pool, async (client) => {
    await client.query('BEGIN');
    const isDone = await work(client);
    await client.query(isDone ? 'COMMIT' : 'ROLLBACK');
    return isDone;
  });
}

async function withClient<Result>(pool: pg.Pool, work: (client: pg.PoolClient) => Promise<Result>): Promise<Result> {
  const client = await pool.connect();
  try {
    const result = await work(client);
    client.release();
    return result;
  } catch (error) {
    // Dropping the connection undoes the transaction, whatever state it is in.
    client.release(true);
    throw error;
  }
}

/** One statement commits by itself, in one round trip. */
function isSingleStatement({ statements, notice }: Write): boolean {
  return statements.length === 1 && !notice;
}

/** Two claims of one task can write the same values. `xmin` names the transaction that wrote the row. */
function writtenRow(attempts: Attempts): RowMatch | undefined {
  const row = attempts.statements[0]?.result;
  if (!row || isSingleStatement(attempts)) return row;
  return {
    where: `${row.where} AND xmin::text = ANY(string_to_array($${row.values.length + 1}, ' '))`,
    values: [...row.values, attempts.transactions.map(({ xid }) => xid).join(' ')],
  };
}

/**
 * The server rejected the statement, so nothing was saved. SQLSTATE class 08 is how a pooler reports a broken
 * connection.
 */
function isRejectedByServer(error: unknown): boolean {
  const { severity, code } = error as pg.DatabaseError;
  return severity === 'ERROR' && !code?.startsWith('08');
}
