import type { Database, Statement } from './sql.js';
import { TERMINAL } from './sql-schema.js';
import { EXPIRY_BATCH, type Fold, LOG_RETENTION_MS } from './store.js';

// What the SQL stores delete, a little at a time.

/** The most log entries that one call looks at. */
const PRUNE_LIMIT = 20_000;
/** A batch of expired tasks ends once it has this much, since deleting takes time by the byte. */
const EXPIRY_BYTES = 16 * 2 ** 20;

const IN_WINDOW = 'saved_at > $1 AND saved_at <= $2';
const SNAPSHOT_COUNT = '(SELECT snapshot_count FROM a2a_tasks WHERE id = a2a_events.task_id)';
const IS_PRUNABLE = `${IN_WINDOW} AND last_event <= ${SNAPSHOT_COUNT}
  AND NOT EXISTS (SELECT 1 FROM a2a_webhooks WHERE task_id = a2a_events.task_id AND delivered < last_event)`;

/** Walks the log by age. An entry that must stay is passed, and not looked at again until the walk starts over. */
export class LogPruner {
  #reached = 0;
  #startedAt = 0;
  #isBusy = false;

  async prune(database: Database, fold: Fold): Promise<void> {
    if (this.#isBusy) return;
    this.#isBusy = true;
    await this.#step(database, fold).finally(() => {
      this.#isBusy = false;
    });
  }

  async #step(database: Database, fold: Fold): Promise<void> {
    const now = Date.now();
    const [window] = await database.read<{ last: number | null; entries: number }>(
      `SELECT max(saved_at) AS last, count(*) AS entries FROM (
         SELECT saved_at FROM a2a_events WHERE ${IN_WINDOW} ORDER BY saved_at LIMIT ${PRUNE_LIMIT}) AS oldest`,
      this.#reached,
      now - LOG_RETENTION_MS,
    );
    if (window?.last) {
      const values = [this.#reached, Number(window.last)];
      const unfolded = await database.read<{ id: string; event_count: number }>(
        `SELECT id, event_count FROM a2a_tasks WHERE id IN (SELECT task_id FROM a2a_events WHERE ${IN_WINDOW})
         AND snapshot_count < event_count AND owner IS NULL`,
        ...values,
      );
      for (const { id, event_count: count } of unfolded) await fold(id, count);
      // Looking first keeps an idle store from writing.
      if ((await database.read(`SELECT 1 FROM a2a_events WHERE ${IS_PRUNABLE} LIMIT 1`, ...values)).length > 0)
        await database.write([{ sql: `DELETE FROM a2a_events WHERE ${IS_PRUNABLE}`, values }]);
      this.#reached = Number(window.last);
    }
    this.#startedAt ||= now;
    if (Number(window?.entries) < PRUNE_LIMIT && now - this.#startedAt >= LOG_RETENTION_MS) {
      this.#reached = 0;
      this.#startedAt = now;
    }
  }
}

/** A row of schema 1 has only the time of its status. */
const SAVED_MICROS = 'coalesce(saved_micros, updated_at * 1000)';
const IS_FINISHED = `(state IN (${TERMINAL}) OR is_reply = 1)`;
const IS_EXPIRED = `${IS_FINISHED} AND ${SAVED_MICROS} < $1
  AND NOT EXISTS (SELECT 1 FROM a2a_webhooks WHERE task_id = a2a_tasks.id AND is_open = 1)`;
const BATCH = Array.from({ length: EXPIRY_BATCH }, (_, index) => `$${index + 1}`).join(', ');

/** Made only where tasks expire, since each slows every send a little. */
const EXPIRY_INDEXES = [
  `CREATE INDEX IF NOT EXISTS a2a_tasks_over ON a2a_tasks (agent, (${SAVED_MICROS})) WHERE ${IS_FINISHED}`,
  'CREATE INDEX IF NOT EXISTS a2a_messages_by_task ON a2a_messages (task_id)',
];
const indexed = new WeakSet<Database>();

export async function findExpired(database: Database, agent: string, before: number): Promise<string[]> {
  if (!indexed.has(database)) for (const sql of EXPIRY_INDEXES) await database.write([{ sql, values: [] }]);
  indexed.add(database);
  const rows = await database.read<{ id: string; size: number }>(
    `SELECT id, octet_length(snapshot)
       + coalesce((SELECT sum(octet_length(json)) FROM a2a_pieces WHERE task_id = a2a_tasks.id), 0) AS size
     FROM a2a_tasks WHERE agent = $2 AND ${IS_EXPIRED} ORDER BY ${SAVED_MICROS} LIMIT ${EXPIRY_BATCH}`,
    before * 1000,
    agent,
  );
  const ids: string[] = [];
  let bytes = 0;
  for (const { id, size } of rows) {
    if (bytes >= EXPIRY_BYTES) break;
    ids.push(id);
    bytes += Number(size);
  }
  return ids;
}

export async function deleteExpired(database: Database, ids: string[], before: number): Promise<void> {
  // Always as many, so that one prepared statement serves.
  const values = Array.from({ length: EXPIRY_BATCH }, (_, index) => ids[index] ?? null);
  const isExpired = IS_EXPIRED.replace('$1', `$${EXPIRY_BATCH + 1}`);
  await database.write([
    { sql: `DELETE FROM a2a_tasks WHERE id IN (${BATCH}) AND ${isExpired}`, values: [...values, before * 1000] },
    ...['a2a_pieces', 'a2a_events', 'a2a_webhooks', 'a2a_messages'].map(
      (table): Statement => ({
        sql: `DELETE FROM ${table} WHERE task_id IN (${BATCH})
              AND NOT EXISTS (SELECT 1 FROM a2a_tasks WHERE a2a_tasks.id = ${table}.task_id)`,
        values,
      }),
    ),
  ]);
}
