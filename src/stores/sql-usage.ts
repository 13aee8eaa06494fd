import type { Database } from './sql.js';
import type { UsageStore } from './store.js';

const MAX_TRIES = 10;

async function readRow(database: Database, key: string) {
  const sql = 'SELECT revision, json FROM a2a_usage WHERE agent = $1';
  return (await database.read<{ revision: string; json: string }>(sql, key))[0];
}

/** A row for each agent, which a write replaces only if nobody else has since it was read. */
export function sqlUsage(open: () => Promise<Database>): UsageStore {
  return {
    read: async (key) => (await readRow(await open(), key))?.json,
    async update(key, change) {
      const database = await open();
      const revision = crypto.randomUUID();
      for (let tries = 0; tries < MAX_TRIES; tries++) {
        const row = await readRow(database, key);
        // A write that is repeated after a broken connection is refused if the first attempt was saved.
        if (row?.revision === revision) return;
        const values = [key, revision, change(row?.json), ...(row ? [row.revision] : [])];
        const sql = row
          ? 'UPDATE a2a_usage SET revision = $2, json = $3 WHERE agent = $1 AND revision = $4'
          : 'INSERT INTO a2a_usage VALUES ($1, $2, $3) ON CONFLICT DO NOTHING';
        if (await database.write([{ sql, values, guard: true }])) return;
      }
      throw new Error('Other processes kept changing the counts');
    },
  };
}
