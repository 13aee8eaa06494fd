import { closeSync, existsSync, mkdirSync, openSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type Libsql from 'libsql';
import { type Database, SqlStore, type SqlValue, type Statement } from '../../stores/sql.js';
import { MIGRATION_MS, migrationFrom, newerSchema, SCHEMA_VERSION } from '../../stores/sql-schema.js';
import type { ChangeListener, TaskStore } from '../../stores/store.js';

/** Keeps tasks in a SQLite file, which is made if need be. Several processes may share it. */
export function sqliteStore(file: string): TaskStore {
  const path = resolve(file);
  return new SqlStore(async (onChange) => new Sqlite((await import('libsql')).default, path, onChange));
}

/** "A2AI" */
const APPLICATION_ID = 0x41324149;
const POLL_MS = 100;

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

interface QueuedWrite {
  statements: Statement[];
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
  ) {
    // Tasks hold users' messages and webhook credentials.
    mkdirSync(dirname(path), { recursive: true });
    if (!existsSync(path)) closeSync(openSync(path, 'a', 0o600));
    this.#connection = new Driver(path);
    try {
      this.#prepareFile(path);
    } catch (error) {
      this.#connection.close();
      throw error;
    }

    this.#ownersFolder = `${realpathSync(path)}-owners`;
    mkdirSync(this.#ownersFolder, { recursive: true });
    this.#connection.exec('BEGIN IMMEDIATE');
    // Under the database's write lock, so that no other process can take a file just made for a dead one's.
    for (const name of readdirSync(this.#ownersFolder)) this.#isDead(name);
    this.#ownLock = this.#lock(this.owner);
    this.#connection.exec('COMMIT');

    let seen = this.#pragma('data_version');
    this.#poll = setInterval(() => {
      const version = this.#pragma('data_version');
      if (version !== seen) onChange();
      seen = version;
    }, POLL_MS).unref();
  }

  async read<Row>(sql: string, ...values: SqlValue[]): Promise<Row[]> {
    return this.#prepared(sql).all(values) as Row[];
  }

  /** The writes of one turn of the event loop share a commit, and so a sync to disk. */
  write(statements: Statement[]): Promise<boolean> {
    if (this.#queue.length === 0) setImmediate(() => this.#commit());
    return new Promise((resolve, reject) => this.#queue.push({ statements, resolve, reject }));
  }

  async dead(owners: string[]): Promise<string[]> {
    return owners.filter((owner) => this.#isDead(owner));
  }

  async close(): Promise<void> {
    clearInterval(this.#poll);
    this.#commit();
    this.#statements.clear();
    this.#connection.exec('PRAGMA wal_checkpoint(PASSIVE)');
    this.#connection.close();
    this.#ownLock.close();
    rmSync(join(this.#ownersFolder, this.owner), { force: true });
  }

  #prepareFile(path: string): void {
    const connection = this.#connection;
    connection.exec('PRAGMA busy_timeout = 5000');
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
    const isOld = readVersion() < SCHEMA_VERSION;
    switchToWal(connection);
    // Another process may be migrating it.
    if (isOld) connection.exec(`PRAGMA busy_timeout = ${MIGRATION_MS}`);
    connection.exec('PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 4000; BEGIN IMMEDIATE');
    connection.exec('PRAGMA busy_timeout = 5000');
    const version = readVersion();
    if (version < SCHEMA_VERSION)
      connection.exec(
        `${migrationFrom(version, 'TEXT')} ${version === 0 ? COUNTS : ''}
         PRAGMA user_version = ${SCHEMA_VERSION}; PRAGMA application_id = ${APPLICATION_ID};`,
      );
    connection.exec('COMMIT');
  }

  #commit(): void {
    const queue = this.#queue;
    if (queue.length === 0) return;
    this.#queue = [];
    try {
      this.#run('BEGIN IMMEDIATE');
      const results = queue.map(({ statements }) => this.#apply(statements));
      this.#run('COMMIT');
      for (const [index, { resolve }] of queue.entries()) resolve(results[index] === true);
    } catch (error) {
      for (const { reject } of queue) reject(error);
      // A statement that has failed is not fit to run again.
      this.#statements.clear();
      if (this.#connection.open && this.#connection.inTransaction) this.#connection.exec('ROLLBACK');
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
    return this.#prepared(sql).run(values).changes;
  }

  #prepared(sql: string): Libsql.Statement {
    const statement = this.#statements.get(sql) ?? this.#connection.prepare(sql.replaceAll('$', '?'));
    this.#statements.set(sql, statement);
    return statement;
  }

  #pragma(name: string): unknown {
    return (this.#prepared(`PRAGMA ${name}`).all()[0] as Record<string, unknown>)[name];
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

/** When two processes switch a new file at once, SQLite fails one of them without waiting for `busy_timeout`. */
function switchToWal(database: Libsql.Database): void {
  for (const deadline = Date.now() + 5000; ; ) {
    try {
      database.exec('PRAGMA journal_mode = WAL');
      return;
    } catch (error) {
      if ((error as { code?: string }).code !== 'SQLITE_BUSY' || Date.now() > deadline) throw error;
    }
  }
}
