// SDK 1.3.0 on Express, with its 0.3 compatibility on. Usage: [SQLite file]
import { execFileSync } from 'node:child_process';
import { AgentCard } from 'a2a-sdk-1';
import { DefaultRequestHandler, InMemoryTaskStore } from 'a2a-sdk-1/server';
import { DatabaseTaskStore } from 'a2a-sdk-1/server/database';
import { Kysely, SqliteDialect } from 'kysely';
import Sqlite from 'libsql';
import { path } from '../lib/processes.js';
import { CARD, executor10 } from './executors.js';
import { serveOnEveryWire } from './sdk-1-transports.js';

/** On the same driver as ours, and as durable: a write-ahead log, synced at each commit. */
function databaseStore(file) {
  const database = new Sqlite(file);
  database.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL');
  database.exec(
    execFileSync(
      process.execPath,
      [path('node_modules/a2a-sdk-1/dist/cli/a2a_db.js'), 'upgrade', '--sql', '--dialect', 'sqlite'],
      { encoding: 'utf8' },
    ),
  );
  const prepare = (sql) => {
    const statement = database.prepare(sql);
    return {
      reader: /^select/i.test(sql),
      all: (values) => statement.all(values),
      run: (values) => statement.run(values),
    };
  };
  return new DatabaseTaskStore(new Kysely({ dialect: new SqliteDialect({ database: { prepare } }) }));
}

await serveOnEveryWire((supportedInterfaces) => {
  const capabilities = { streaming: true, pushNotifications: true, extendedAgentCard: true };
  const card = AgentCard.fromJSON({ ...CARD, supportedInterfaces, capabilities });
  const store = process.argv[2] ? databaseStore(process.argv[2]) : new InMemoryTaskStore();
  return new DefaultRequestHandler(card, store, executor10, undefined, undefined, undefined, async () => card);
});
