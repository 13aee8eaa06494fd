import { closeSync, openSync } from 'node:fs';
import { canonicalJson } from 'a2a-interop/wire';
import Database from 'libsql';
import { type FullSubtrees, leafHash, nodeHash } from './merkle.ts';
import type { Entry } from './statements.ts';

const FORMAT = 1;

const appendOnly = (table: string) =>
  ['UPDATE', 'DELETE']
    .map(
      (change) =>
        `CREATE TRIGGER ${table}_${change} BEFORE ${change} ON ${table} BEGIN SELECT RAISE(ABORT, 'The ledger is append-only'); END;`,
    )
    .join('');
const SCHEMA = `
  CREATE TABLE entries (position INTEGER PRIMARY KEY, record TEXT, sequence INTEGER, total_bytes INTEGER, entry TEXT, content TEXT, UNIQUE (record, sequence));
  CREATE TABLE subtrees (width INTEGER, start INTEGER, hash TEXT, PRIMARY KEY (width, start)) WITHOUT ROWID;
  ${appendOnly('entries')} ${appendOnly('subtrees')}
  PRAGMA user_version = ${FORMAT};`;

/** Entries and their Merkle tree in SQLite. Several processes may share the file. */
export class Ledger {
  readonly #database: Database.Database;
  readonly #statements = new Map<string, Database.Statement>();

  constructor(file: string) {
    closeSync(openSync(file, 'a', 0o600));
    this.#database = new Database(file);
    this.#database.exec('PRAGMA busy_timeout = 10000; PRAGMA synchronous = FULL');
    switchToWal(this.#database);
    this.writing(() => {
      const [[format] = []] = this.#query<[number]>('PRAGMA user_version');
      if (format === 0) this.#database.exec(SCHEMA);
      else if (format !== FORMAT) throw new Error(`${file} is in format ${format}, which needs a newer notary`);
    });
  }

  /** Runs `work` as the only writer. What it appends is on the disk when this returns. */
  writing<Result>(work: () => Result): Result {
    this.#database.exec('BEGIN IMMEDIATE');
    try {
      const result = work();
      this.#database.exec('COMMIT');
      return result;
    } catch (error) {
      this.#statements.clear();
      if (this.#database.inTransaction) this.#database.exec('ROLLBACK');
      throw error;
    }
  }

  get size(): number {
    return this.#query<[number]>('SELECT coalesce(max(position) + 1, 0) FROM entries')[0]?.[0] ?? 0;
  }

  readonly subtrees: FullSubtrees = (start, width) => {
    const [[hash] = []] = this.#query<[string]>(
      'SELECT hash FROM subtrees WHERE width = ? AND start = ?',
      width,
      start,
    );
    if (!hash) throw new Error('The ledger is damaged: a hash is missing');
    return hash;
  };

  /** `totalBytes` is the size of the record's contents with this one. */
  append(entry: Entry, content: string, totalBytes: number): void {
    const { index, recordId, sequence } = entry;
    const leaf = canonicalJson(entry);
    this.#prepared('INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)').run([
      index,
      recordId,
      sequence,
      totalBytes,
      leaf,
      content,
    ]);
    // Keeping each subtree that this leaf completes makes every proof logarithmic.
    for (let width = 1, hash = leafHash(leaf); ; width *= 2) {
      const start = index + 1 - width;
      this.#prepared('INSERT INTO subtrees VALUES (?, ?, ?)').run([width, start, hash]);
      if (start % (width * 2) === 0) return;
      hash = nodeHash(this.subtrees(start - width, width), hash);
    }
  }

  latestOf(recordId: string): { entry: Entry; totalBytes: number } | undefined {
    const [row] = this.#query<[string, number]>(
      'SELECT entry, total_bytes FROM entries WHERE record = ? ORDER BY sequence DESC LIMIT 1',
      recordId,
    );
    return row && { entry: JSON.parse(row[0]), totalBytes: row[1] };
  }

  /** A record's entries among the ledger's first `size`. */
  entriesOf(recordId: string, size: number): { entry: Entry; content: unknown }[] {
    return this.#query<[string, string]>(
      'SELECT entry, content FROM entries WHERE record = ? AND position < ? ORDER BY sequence',
      recordId,
      size,
    ).map(([entry, content]) => ({ entry: JSON.parse(entry), content: JSON.parse(content) }));
  }

  #query<Row extends unknown[]>(sql: string, ...values: (string | number)[]): Row[] {
    return this.#prepared(sql).raw().all(values) as Row[];
  }

  #prepared(sql: string): Database.Statement {
    const statement = this.#statements.get(sql) ?? this.#database.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }
}

/** When two processes switch a new file at once, SQLite fails one of them without waiting for `busy_timeout`. */
function switchToWal(database: Database.Database): void {
  for (const deadline = Date.now() + 5000; ; ) {
    try {
      database.exec('PRAGMA journal_mode = WAL');
      return;
    } catch (error) {
      if ((error as { code?: string }).code !== 'SQLITE_BUSY' || Date.now() > deadline) throw error;
    }
  }
}
