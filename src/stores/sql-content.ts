import { TASK_STATES, type TaskState } from '../model/task.js';
import type { Database, SqlValue, Statement } from './sql.js';
import {
  HISTORY,
  LOG_PAGE,
  LOG_PAGE_BYTES,
  type LogPage,
  type Piece,
  type Selection,
  SMALL_TASK_BYTES,
  type StoredTask,
  type TaskChange,
  type TaskSummary,
} from './store.js';

// A task's text in SQL. Both databases know a value's `octet_length` without reading it.

/** The section of `a2a_pieces` that holds the private state. */
const PRIVATE = -3;
// These two only label the rows of a query.
const SNAPSHOT = -4;
const LOG = -5;
const PIECES_PER_INSERT = 32;

const IS_SMALL = `snapshot_count = event_count AND octet_length(snapshot) BETWEEN 1 AND ${SMALL_TASK_BYTES}`;
const PEEK = `
  SELECT scope, state, event_count, is_reply, CASE WHEN ${IS_SMALL} THEN snapshot END AS snapshot
  FROM a2a_tasks WHERE id = $1`;
const READ_LOG = `
  SELECT event_count, last_event, events FROM a2a_tasks LEFT JOIN a2a_events
  ON task_id = id AND last_event > $2 AND last_event <= (
    SELECT max(last_event) FROM (
      SELECT last_event, size, sum(size) OVER (ORDER BY last_event) AS total FROM (
        SELECT last_event, octet_length(events) AS size FROM a2a_events
        WHERE task_id = $1 AND last_event > $2 ORDER BY last_event LIMIT ${LOG_PAGE}) AS sizes) AS totals
    WHERE total = size OR total <= ${LOG_PAGE_BYTES})
  WHERE id = $1`;

interface TaskRow {
  scope: string;
  state: number;
  event_count: number;
  is_reply: number;
}

export async function peekTask(database: Database, id: string): Promise<TaskSummary | undefined> {
  const [row] = await database.read<TaskRow & { snapshot: string | null }>(PEEK, id);
  if (!row) return undefined;
  const { scope, event_count: count, snapshot } = row;
  const state = TASK_STATES[row.state] as TaskState;
  return { id, scope, state, count, isReply: row.is_reply === 1, snapshot: snapshot ?? undefined };
}

export async function measureTask(database: Database, id: string, selection: Selection): Promise<number> {
  const { sources, values } = sourcesOf(id, selection);
  const sizes = sources.map(({ json, from }) => `coalesce((SELECT sum(octet_length(${json})) ${from}), 0)`);
  const [row] = await database.read<{ size: number }>(`SELECT ${sizes.join(' + ')} AS size`, ...values);
  return Number(row?.size);
}

/** One statement, so that all of it is of the same moment. */
export async function loadTask(database: Database, id: string, selection: Selection): Promise<StoredTask | undefined> {
  const { sources, values } = sourcesOf(id, selection);
  const selects = sources.map(
    ({ section, place, json, from }, index) =>
      `SELECT ${section} AS section, ${place} AS place, ${json} AS json,
       ${index === 0 ? 'scope, event_count, is_reply' : 'NULL, NULL, NULL'} ${from}`,
  );
  const rows = await database.read<TaskRow & Piece>(selects.join(' UNION ALL '), ...values);
  const task = rows.find(({ section }) => section === SNAPSHOT);
  if (!task) return undefined;
  // A database would copy each text to sort it.
  rows.sort((one, other) => one.section - other.section || one.place - other.place);
  return {
    scope: task.scope,
    count: task.event_count,
    snapshotCount: task.place,
    snapshot: task.json,
    pieces: rows.filter(({ section }) => section > PRIVATE),
    log: rows.filter(({ section }) => section === LOG).map(({ json }) => json),
    privateState: rows.find(({ section }) => section === PRIVATE)?.json,
    isReply: task.is_reply === 1,
  };
}

export async function readLogPage(database: Database, id: string, after: number): Promise<LogPage | undefined> {
  const rows = await database.read<{ event_count: number; last_event: number | null; events: string }>(
    READ_LOG,
    id,
    after,
  );
  const entries = rows.flatMap(({ last_event: last, events }) => (last === null ? [] : [{ last, events }]));
  return rows[0] && { count: rows[0].event_count, entries: entries.sort((one, other) => one.last - other.last) };
}

/** Adds the statements that write a step's pieces and its private state. */
export function addPieces(statements: Statement[], { id, after, pieces = [], privateState }: TaskChange): void {
  const all =
    privateState === undefined
      ? pieces
      : [...pieces, { section: PRIVATE, place: 0, json: privateState, replaces: true }];
  for (const { section, replaces } of all) {
    if (replaces && after !== 0)
      statements.push({ sql: 'DELETE FROM a2a_pieces WHERE task_id = $1 AND section = $2', values: [id, section] });
  }
  for (let start = 0; start < all.length; start += PIECES_PER_INSERT) {
    const values: SqlValue[] = [id];
    const rows = all
      .slice(start, start + PIECES_PER_INSERT)
      .map(
        ({ section, place, json }) => `($1, $${values.push(section)}, $${values.push(place)}, $${values.push(json)})`,
      );
    statements.push({ sql: `INSERT INTO a2a_pieces VALUES ${rows.join(', ')}`, values });
  }
}

/** Where the selected text lies. The task's own row is the first. */
function sourcesOf(id: string, { historyLength, artifacts = true, privateState = true }: Selection) {
  const values: SqlValue[] = [id];
  const sources = [
    { section: `${SNAPSHOT}`, place: 'snapshot_count', json: 'snapshot', from: 'FROM a2a_tasks WHERE id = $1' },
    {
      section: `${LOG}`,
      place: 'last_event',
      json: 'events',
      from: 'FROM a2a_events WHERE task_id = $1 AND last_event > (SELECT snapshot_count FROM a2a_tasks WHERE id = $1)',
    },
  ];
  const add = (condition: string) =>
    sources.push({
      section: 'section',
      place: 'place',
      json: 'json',
      from: `FROM a2a_pieces WHERE task_id = $1 AND ${condition}`,
    });
  add(`section > ${privateState ? PRIVATE - 1 : PRIVATE} AND section < ${HISTORY}`);
  if (historyLength === undefined) {
    add(`section = ${HISTORY}`);
  } else if (historyLength > 0) {
    const messages = `SELECT max(place) FROM a2a_pieces WHERE task_id = $1 AND section = ${HISTORY}`;
    add(`section = ${HISTORY} AND place > (${messages}) - $${values.push(historyLength)}`);
  }
  if (artifacts) add(`section > ${HISTORY}`);
  return { sources, values };
}
