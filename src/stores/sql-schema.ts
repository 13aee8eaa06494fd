import { isTerminal, TASK_STATES } from '../model/task.js';

export const COMPLETED = TASK_STATES.indexOf('TASK_STATE_COMPLETED');
export const TERMINAL = TASK_STATES.flatMap((state, number) => (isTerminal(state) ? [number] : [])).join(', ');

/** In a statement on `a2a_webhooks`, how many events the webhook's task has had. */
const TASK_COUNT = 'coalesce((SELECT event_count FROM a2a_tasks WHERE a2a_tasks.id = task_id), 0)';
export const IS_BEHIND = `delivered < ${TASK_COUNT}`;
/**
 * A webhook is open while it has undelivered events. The count is copied into its row, so that the row's lock settles
 * any race.
 */
export const UPDATE_DUE = `UPDATE a2a_webhooks SET due = ${TASK_COUNT}, is_open = CASE WHEN ${IS_BEHIND} THEN 1 ELSE 0 END`;

/** Each brings the schema up one version. None rewrites a task. `text` is the type for keys, which must sort by their bytes. */
const MIGRATIONS: ((text: string) => string)[] = [
  (text) => `
    CREATE TABLE a2a_tasks (
      id ${text} PRIMARY KEY, agent ${text} NOT NULL, scope ${text} NOT NULL, context ${text} NOT NULL,
      state INTEGER NOT NULL, updated_at BIGINT NOT NULL, event_count INTEGER NOT NULL, owner ${text},
      is_reply INTEGER NOT NULL, snapshot_count INTEGER NOT NULL, snapshot TEXT NOT NULL);
    CREATE INDEX a2a_tasks_by_time ON a2a_tasks (scope, updated_at, id, state) WHERE is_reply = 0;
    CREATE INDEX a2a_tasks_by_context ON a2a_tasks (context, scope, updated_at, id, state) WHERE is_reply = 0;
    CREATE INDEX a2a_tasks_unusual ON a2a_tasks (scope, state, updated_at, id) WHERE is_reply = 0 AND state <> ${COMPLETED};
    CREATE INDEX a2a_tasks_running ON a2a_tasks (owner) WHERE owner IS NOT NULL;
    CREATE TABLE a2a_events (
      task_id ${text} NOT NULL, last_event INTEGER NOT NULL, saved_at BIGINT NOT NULL, events TEXT NOT NULL,
      PRIMARY KEY (task_id, last_event));
    CREATE INDEX a2a_events_by_time ON a2a_events (saved_at);
    CREATE TABLE a2a_messages (message_key ${text} PRIMARY KEY, task_id ${text} NOT NULL);
    CREATE TABLE a2a_webhooks (
      task_id ${text} NOT NULL, id ${text} NOT NULL, config TEXT NOT NULL, version TEXT NOT NULL,
      delivered INTEGER NOT NULL, owner ${text}, is_open INTEGER NOT NULL DEFAULT 1, PRIMARY KEY (task_id, id));
    CREATE INDEX a2a_webhooks_open ON a2a_webhooks (task_id) WHERE is_open = 1;`,
  (text) => `
    ALTER TABLE a2a_tasks ADD COLUMN saved_micros BIGINT;
    CREATE INDEX a2a_tasks_replies ON a2a_tasks (context, scope, updated_at) WHERE is_reply = 1;
    CREATE TABLE a2a_pieces (
      task_id ${text} NOT NULL, section INTEGER NOT NULL, place INTEGER NOT NULL, json TEXT NOT NULL,
      PRIMARY KEY (task_id, section, place));
    CREATE TABLE a2a_usage (agent ${text} PRIMARY KEY, revision TEXT NOT NULL, json TEXT NOT NULL);
    ALTER TABLE a2a_webhooks ADD COLUMN due INTEGER NOT NULL DEFAULT 0;
    ${UPDATE_DUE} WHERE is_open = 1;`,
];

export const SCHEMA_VERSION = MIGRATIONS.length;
/** How long a migration may take, and others wait for it. It scans the tasks once, to build an index. */
export const MIGRATION_MS = 30 * 60_000;

/** Brings a database of `version` up to date. An empty one has version 0. */
export function migrationFrom(version: number, text: string): string {
  return MIGRATIONS.slice(version)
    .map((migration) => migration(text))
    .join('');
}

export function newerSchema(found: number): Error {
  return new Error(
    `The task store has schema version ${found}, and this release knows up to ${SCHEMA_VERSION}. It is left untouched: upgrade a2a-interop`,
  );
}
