import { closeSync, existsSync, mkdirSync, openSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type Libsql from 'libsql';
import { sleep } from '../../model/async.js';
import { type Database, SqlStore, type SqlValue, type Statement } from '../../stores/sql.js';
import { MIGRATION_MS, migrationFrom, newerSchema, SCHEMA_VERSION } from '../../stores/sql-schema.js';
import type { ChangeListener, TaskStore } from '../../stores/store.js';

/**
 * Makes a store that keeps tasks in a SQLite file, which it creates if needed. Several processes may share the file.
 *
 * @example
 * import { sqliteStore, toA2a } from 'a2a-interop';
 *
 * const store = sqliteStore('tasks.db');
 * await toA2a({ card: { name: 'Echo', description: 'Says it back' }, run: ({ text }) => text }, { store }).listen(8080);
 */
export function sqliteStore(file: string): TaskStore {
  const path = resolve(file);
  return new SqlStore(async (onChange) => {
    const Driver = (await import('libsql')).default;
    const timeout = { waitMs: LOCK_WAIT_MS };
    return whenUnlocked(() => new Sqlite(Driver, path, onChange, timeout), timeout);
  });
}

/** "A2AI" */
const APPLICATION_ID = 0x41324149;
const POLL_MS = 100;
/** How long to wait for another process's lock. SQLite's own `busy_timeout` would wait on the event loop's thread. */
const LOCK_WAIT_MS = 5000;
const LOCK_RETRY_MS = 2;

/** Counting 100,000 rows for each page of a list takes too long. The context '' counts a whole scope. */
const updateCountsSql = (row: 'new' | 'old', change: number) => `
  INSERT INTO a2a_counts SELECT context, ${row}.scope, ${row}.state, ${change}
  FROM (SELECT '' AS context UNION ALL SELECT ${row}.context) WHERE ${row}.is_reply = 0
  ON CONFLICT DO UPDATE SET tasks = tasks + ${change};
  ${change > 0 ? '' : `DELETE FROM a2a_counts WHERE context = old.context AND scope = old.scope AND tasks = 0;`}`;
const COUNTS = `
  CREATE TABLE a2a_counts (context TEXT, scope TEXT, state INTEGER, tasks INTEGER, PRIMARY KEY (context, scope, state)) WITHOUT ROWID;
  CREATE TRIGGER a2a_count_new AFTER INSERT ON a2a_tasks BEGIN ${updateCountsSql('new', 1)} END;
  CREATE TRIGGER a2a_count_gone AFTER DELETE ON a2a_tasks BEGIN ${updateCountsSql('old', -1)} END;
  CREATE TRIGGER a2a_count_changed AFTER UPDATE OF state, is_reply ON a2a_tasks
  WHEN new.state <> old.state OR new.is_reply <> old.is_reply BEGIN ${updateCountsSql('old', -1)} ${updateCountsSql('new', 1)} END;`;

interface LockTimeout {
  waitMs: number;
}

interface QueuedWrite {
  statements: Statement[];
  deadline: number;
  resolve(isDone: boolean): void;
  reject(error: unknown): void;
}

class Sqlite implements Database {
  readonly owner = crypto.randomUUID();
  readonly hasCounts = true;
  readonly #connection: Libsql.Database;
  /** A process holds a lock on a file of its own in `#ownersFolder`. The system frees it however the process ends. */
  readonly #ownLock: Libsql.Database;
  readonly #ownersFolder: string;
  readonly #statements = new Map<string, Libsql.Statement>();
  readonly #poll: NodeJS.Timeout;
  #queue: QueuedWrite[] = [];

  constructor(
    private readonly Driver: typeof Libsql,
    path: string,
    onChange: ChangeListener,
    timeout: LockTimeout,
  ) {
    // Tasks hold users' messages and webhook credentials.
    mkdirSync(dirname(path), { recursive: true });
    if (!existsSync(path)) closeSync(openSync(path, 'a', 0o600));
    this.#connection = new Driver(path);
    this.#ownersFolder = `${realpathSync(path)}-owners`;
    try {
      this.#prepareFile(path, timeout);
      this.#ownLock = this.#register();
    } catch (error) {
      this.#rollBack();
      this.#connection.close();
      throw error;
    }

    let seen = this.#dataVersion();
    this.#poll = setInterval(() => {
      const version = this.#dataVersion() ?? seen;
      if (version !== seen) onChange();
      seen = version;
    }, POLL_MS).unref();
  }

  read<Row>(sql: string, ...values: SqlValue[]): Promise<Row[]> {
    return whenUnlocked(() => this.#all<Row>(sql, values));
  }

  /** The writes of one turn of the event loop share a commit, and so a sync to disk. */
  write(statements: Statement[]): Promise<boolean> {
    if (this.#queue.length === 0) setImmediate(() => this.#commit());
    const deadline = Date.now() + LOCK_WAIT_MS;
    return new Promise((resolve, reject) => this.#queue.push({ statements, deadline, resolve, reject }));
  }

  async dead(owners: string[]): Promise<string[]> {
    return owners.filter((owner) => this.#isDead(owner));
  }

  async close(): Promise<void> {
    clearInterval(this.#poll);
    while (this.#queue.length > 0) await sleep(LOCK_RETRY_MS);
    this.#statements.clear();
    this.#connection.exec('PRAGMA wal_checkpoint(PASSIVE)');
    this.#connection.close();
    this.#ownLock.close();
    rmSync(join(this.#ownersFolder, this.owner), { force: true });
  }

  #prepareFile(path: string, timeout: LockTimeout): void {
    const connection = this.#connection;
    connection.exec('PRAGMA busy_timeout = 0');
    const readVersion = () => {
      const [row] = connection
        .prepare(
          'SELECT (SELECT count(*) FROM sqlite_schema) AS tables, * FROM pragma_user_version, pragma_application_id',
        )
        .all() as Record<string, number>[];
      const { tables = 0, user_version: version = 0, application_id: application } = row ?? {};
      if (version > SCHEMA_VERSION) throw newerSchema(version);
      if (tables > 0 && application !== APPLICATION_ID)
        throw new Error(`${path} is another program's database. It is left untouched`);
      return tables === 0 ? 0 : version;
    };
    // Whoever holds the lock on an older file may be migrating it.
    const found = readVersion();
    if (found > 0 && found < SCHEMA_VERSION) timeout.waitMs = MIGRATION_MS;
    connection.exec('PRAGMA journal_mode = WAL');
    connection.exec('PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 4000; BEGIN IMMEDIATE');
    const version = readVersion();
    if (version < SCHEMA_VERSION)
      connection.exec(
        `${migrationFrom(version, 'TEXT')} ${version === 0 ? COUNTS : ''}
         PRAGMA user_version = ${SCHEMA_VERSION}; PRAGMA application_id = ${APPLICATION_ID};`,
      );
    connection.exec('COMMIT');
  }

  /** Takes this process's lock, and clears away those of dead ones. */
  #register(): Libsql.Database {
    mkdirSync(this.#ownersFolder, { recursive: true });
    this.#connection.exec('BEGIN IMMEDIATE');
    // Under the database's write lock, so that no other process mistakes the new file for a dead process's.
    for (const name of readdirSync(this.#ownersFolder)) this.#isDead(name);
    const lock = this.#lock(this.owner);
    this.#connection.exec('COMMIT');
    return lock;
  }

  #commit(): void {
    const queue = this.#queue;
    this.#queue = [];
    try {
      // Not a prepared statement, which would stay active after SQLITE_BUSY and so block the next COMMIT.
      this.#connection.exec('BEGIN IMMEDIATE');
      const results = queue.map(({ statements }) => this.#apply(statements));
      this.#run('COMMIT');
      for (const [index, { resolve }] of queue.entries()) resolve(results[index] === true);
    } catch (error) {
      const waitsFrom = isLocked(error) ? Date.now() : Infinity;
      for (const write of queue) {
        if (write.deadline > waitsFrom) this.#queue.push(write);
        else write.reject(error);
      }
      if (this.#queue.length > 0) setTimeout(() => this.#commit(), LOCK_RETRY_MS);
      this.#rollBack();
    }
  }

  #rollBack(): void {
    try {
      if (this.#connection.open && this.#connection.inTransaction) this.#connection.exec('ROLLBACK');
    } catch {
      // The next commit fails to begin, reports that, and tries this again.
    }
  }

  #apply(statements: Statement[]): boolean {
    const mayNeedUndoing = statements.some(({ guard }, index) => guard && index > 0);
    if (mayNeedUndoing) this.#run('SAVEPOINT step');
    const isDone = statements.every(({ sql, values, guard }) => this.#run(sql, values) > 0 || !guard);
    if (mayNeedUndoing && !isDone) this.#run('ROLLBACK TO step');
    if (mayNeedUndoing) this.#run('RELEASE step');
    return isDone;
  }

  #run(sql: string, values: SqlValue[] = []): number {
    return this.#use(sql, (statement) => statement.run(values).changes);
  }

  #all<Row>(sql: string, values: SqlValue[] = []): Row[] {
    return this.#use(sql, (statement) => statement.all(values) as Row[]);
  }

  #use<Result>(sql: string, work: (statement: Libsql.Statement) => Result): Result {
    try {
      return work(this.#prepared(sql));
    } catch (error) {
      // A statement that has failed is not fit to run again.
      this.#statements.delete(sql);
      throw error;
    }
  }

  #prepared(sql: string): Libsql.Statement {
    const statement = this.#statements.get(sql) ?? this.#connection.prepare(sql.replaceAll('$', '?'));
    this.#statements.set(sql, statement);
    return statement;
  }

  /** Changes when another process commits. Nothing if it cannot be read, which the calls that read will report. */
  #dataVersion(): number | undefined {
    try {
      return this.#all<{ data_version: number }>('PRAGMA data_version')[0]?.data_version;
    } catch {
      return undefined;
    }
  }

  #lock(owner: string): Libsql.Database {
    const lock = new this.Driver(join(this.#ownersFolder, owner));
    try {
      lock.exec('PRAGMA busy_timeout = 0; PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
      return lock;
    } catch (error) {
      lock.close();
      throw error;
    }
  }

  /** It also clears away a dead owner's file. */
  #isDead(owner: string): boolean {
    const path = join(this.#ownersFolder, owner);
    try {
      if (existsSync(path)) this.#lock(owner).close();
    } catch {
      return false;
    }
    rmSync(path, { force: true });
    return true;
  }
}

async function whenUnlocked<Result>(work: () => Result, timeout?: LockTimeout): Promise<Result> {
  for (let since: number | undefined; ; await sleep(10 * LOCK_RETRY_MS)) {
    try {
      return work();
    } catch (error) {
      since ??= Date.now();
      if (!isLocked(error) || Date.now() - since > (timeout?.waitMs ?? LOCK_WAIT_MS)) throw error;
    }
  }
}

function isLocked(error: unknown): boolean {
  return String((error as { code?: unknown }).code).startsWith('SQLITE_BUSY');
}
