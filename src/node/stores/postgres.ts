import { randomInt } from 'node:crypto';
import type pg from 'pg';
import { type Database, SqlStore, type SqlValue, type Statement } from '../../stores/sql.js';
import { MIGRATION_MS, migrationFrom, newerSchema, SCHEMA_VERSION } from '../../stores/sql-schema.js';
import type { ChangeListener, TaskStore } from '../../stores/store.js';
import { PostgresCallCounts } from './postgres-call-counts.js';
import { createPostgresPool } from './postgres-pool.js';
import { requireOwnSession } from './postgres-pooler.js';
import { connectWithSslMode } from './postgres-tls.js';
import { PostgresWriter, transaction } from './postgres-writer.js';

/**
 * Makes a store that keeps tasks in PostgreSQL, for any number of replicas. It needs a direct connection, or a pooler
 * in session mode.
 *
 * @example
 * import { postgresStore, toA2a } from 'a2a-interop';
 *
 * const store = postgresStore('postgres://a2a@localhost/a2a');
 * await toA2a({ card: { name: 'Echo', description: 'Says it back' }, run: ({ text }) => text }, { store }).listen(8080);
 */
export function postgresStore(connectionString: string): TaskStore {
  let opened: Postgres | undefined;
  const store = new SqlStore(async (onChange) => {
    const driver = (await import('pg')).default;
    const { client, config } = await connectWithSslMode(driver, connectionString, CONNECTION_OPTIONS);
    const database = new Postgres(driver, config, onChange);
    await database.start(client).catch(async (error) => {
      await database.close();
      throw error;
    });
    opened = database;
    return database;
  });
  async function countCall(key: string, windowMs: number) {
    // Any read opens the store.
    if (!opened) await store.peek('');
    return (opened as Postgres).countCall(key, windowMs);
  }
  return Object.assign(store, { countCall });
}

const CONNECTION_OPTIONS: pg.ClientConfig = {
  connectionTimeoutMillis: 5000,
  query_timeout: 30_000,
  keepAlive: true,
  keepAliveInitialDelayMillis: 10_000,
};
const CHANNEL = 'a2a_tasks';
/** The first key of every advisory lock that this package takes: "A2AI". The second is 0 or names an owner. */
const LOCK_SPACE = 0x41324149;
const RECONNECT_MS = 250;
/** How long an owner's lock must stay free. After the server restarts, live replicas need a moment to take theirs. */
const GRACE_MS = 3000;

class Postgres implements Database {
  readonly owner = String(randomInt(1, 2 ** 31));
  readonly hasCounts = false;
  readonly #pool: pg.Pool;
  readonly #writer: PostgresWriter;
  readonly #statementNames = new Map<string, string>();
  /** Holds the lock that shows this process to be alive, and listens for the changes of others. */
  #session: pg.Client | undefined;
  #missingSince = new Map<string, number>();
  #callCounts: PostgresCallCounts | undefined;
  #isClosed = false;

  constructor(
    private readonly driver: typeof pg,
    private readonly config: pg.ClientConfig,
    private readonly onChange: ChangeListener,
  ) {
    this.#pool = createPostgresPool(driver, config);
    this.#writer = new PostgresWriter(this.#pool, (sql, values) => this.#prepared(sql, values), onChange);
  }

  /** `first` is the connection that showed how to reach the server. */
  async start(first: pg.Client): Promise<void> {
    await requireOwnSession(first, this.#pool).finally(() => first.end());
    await transaction(this.#pool, async (client) => {
      // pg reads `query_timeout` from a query too, though its types do not say so.
      const migrate = (text: string) => client.query({ text, query_timeout: MIGRATION_MS } as pg.QueryConfig);
      await migrate(`SELECT pg_advisory_xact_lock(${LOCK_SPACE}, 0)`);
      const { rows } = await client.query("SELECT to_regclass('a2a_schema') IS NULL AS is_new");
      if (rows[0].is_new) await client.query('CREATE TABLE a2a_schema AS SELECT 0 AS version');
      const { version } = (await client.query('SELECT version FROM a2a_schema')).rows[0];
      if (version > SCHEMA_VERSION) throw newerSchema(version);
      if (version < SCHEMA_VERSION)
        await migrate(
          `${migrationFrom(version, 'TEXT COLLATE "C"')} UPDATE a2a_schema SET version = ${SCHEMA_VERSION}`,
        );
      return true;
    });
    await this.#connectSession();
  }

  async read<Row>(sql: string, ...values: SqlValue[]): Promise<Row[]> {
    return (await this.#pool.query(this.#prepared(sql, values))).rows;
  }

  write(statements: Statement[], changedTaskId?: string): Promise<boolean> {
    const notice = changedTaskId ? { channel: CHANNEL, payload: `${this.owner} ${changedTaskId}` } : undefined;
    return this.#writer.write({ statements, notice });
  }

  async dead(owners: string[]): Promise<string[]> {
    if (!this.#session || owners.length === 0) {
      this.#missingSince.clear();
      return [];
    }
    const locks = await this.read<{ owner: string }>(
      "SELECT objid::text AS owner FROM pg_locks WHERE locktype = 'advisory' AND classid = $1 AND granted",
      LOCK_SPACE,
    );
    const missing = owners.filter((owner) => !locks.some((lock) => lock.owner === owner));
    const now = Date.now();
    this.#missingSince = new Map(missing.map((owner) => [owner, this.#missingSince.get(owner) ?? now]));
    return [...this.#missingSince].filter(([, since]) => now - since >= GRACE_MS).map(([owner]) => owner);
  }

  async countCall(key: string, windowMs: number) {
    if (this.#isClosed) throw new Error('The task store is closed');
    this.#callCounts ??= new PostgresCallCounts(this.driver, this.config);
    return this.#callCounts.add(key, windowMs);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([this.#session?.end(), this.#pool.end(), this.#callCounts?.close()]);
  }

  async #connectSession(): Promise<void> {
    const session = new this.driver.Client(this.config);
    session.on('error', () => {});
    session.on('notification', ({ payload = '' }) => {
      const [owner, taskId] = payload.split(' ');
      if (owner !== this.owner) this.onChange(taskId);
    });
    try {
      await session.connect();
      // The keep-alives let the server notice a machine that has vanished, in about half a minute.
      await session.query(`
        SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
        SELECT pg_advisory_lock_shared(${LOCK_SPACE}, ${this.owner}); LISTEN ${CHANNEL}`);
      if (this.#isClosed) throw new Error('The task store is closed');
    } catch (error) {
      session.end();
      throw error;
    }
    this.#session = session;
    session.once('end', () => {
      this.#session = undefined;
      this.#missingSince.clear();
      this.#reconnect();
    });
  }

  #reconnect(): void {
    const attempt = () =>
      this.#isClosed ||
      this.#connectSession().then(
        () => this.onChange(),
        () => this.#reconnect(),
      );
    if (!this.#isClosed) setTimeout(attempt, RECONNECT_MS).unref();
  }

  #prepared(text: string, values: SqlValue[]): pg.QueryConfig {
    const name = this.#statementNames.get(text) ?? `a2a_${this.#statementNames.size}`;
    this.#statementNames.set(text, name);
    return { name, text, values };
  }
}
