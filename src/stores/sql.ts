import { isTerminal, TASK_STATES } from '../model/task.js';
import {
  type ChangeListener,
  LOG_PAGE,
  LOG_RETENTION_MS,
  type TaskChange,
  type TaskQuery,
  type TaskStore,
  Watchers,
  type Webhook,
  type WebhookKey,
} from './store.js';
import { WriteProbe } from './write-probe.js';

export type SqlValue = string | number | null;

/** SQL with `$1`, `$2` and so on. If a `guard` changes no row, its whole transaction is undone. */
export interface Statement {
  sql: string;
  values: SqlValue[];
  guard?: boolean;
  /** On a write's first statement: the row of `a2a_tasks` as it leaves it. A write with none must be safe to repeat. */
  result?: RowMatch;
}

export interface RowMatch {
  where: string;
  values: SqlValue[];
}

/** What SQLite and PostgreSQL each do in their own way. */
export interface Database {
  /** Names this process for as long as it lives. */
  readonly owner: string;
  /** Whether `a2a_counts` is kept up. */
  readonly hasCounts: boolean;
  read<Row>(sql: string, ...values: SqlValue[]): Promise<Row[]>;
  /** Runs one transaction, and tells other processes of a change to `changedTaskId`. False if a guard undid it. */
  write(statements: Statement[], changedTaskId?: string): Promise<boolean>;
  /** Those of `owners` whose processes have ended. */
  dead(owners: string[]): Promise<string[]>;
  close(): Promise<void>;
}

export const SCHEMA_VERSION = 1;

/** `text` is the type for keys, which must sort by their bytes. */
export function schema(text: string): string {
  return `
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
    CREATE INDEX a2a_webhooks_open ON a2a_webhooks (task_id) WHERE is_open = 1;`;
}

export function newerSchema(found: number): Error {
  return new Error(
    `The task store has schema version ${found}, and this release knows up to ${SCHEMA_VERSION}. It is left untouched: upgrade a2a-interop`,
  );
}

const COMPLETED = TASK_STATES.indexOf('TASK_STATE_COMPLETED');
const TERMINAL = TASK_STATES.flatMap((state, number) => (isTerminal(state) ? [number] : [])).join(', ');
/** The most log entries that one sweep drops, so that it never holds up the calls. */
const PRUNE_LIMIT = 20_000;

const INSERT_TASK = `
  INSERT INTO a2a_tasks (id, state, updated_at, event_count, owner, is_reply, snapshot_count, snapshot, agent, scope, context)
  VALUES ($1, $2, $3, $4, $5, $6, $4, $7, $8, $9, $10) ON CONFLICT DO NOTHING`;
const UPDATE_TASK =
  'UPDATE a2a_tasks SET state = $2, updated_at = $3, event_count = event_count + $4, owner = $5, is_reply = $6';
const INSERT_EVENTS = `
  INSERT INTO a2a_events (task_id, last_event, saved_at, events)
  VALUES ($1, (SELECT event_count FROM a2a_tasks WHERE id = $1), $2, $3)`;
const PUT_WEBHOOK = `
  INSERT INTO a2a_webhooks (task_id, id, config, version, delivered) VALUES ($1, $2, $3, $4, $5)
  ON CONFLICT (task_id, id) DO UPDATE SET config = $3, version = $4`;
const IS_BEHIND = 'delivered < (SELECT event_count FROM a2a_tasks WHERE a2a_tasks.id = task_id)';

/** The store on a SQL database. `open` runs at the first use, and again after it has failed. */
export class SqlStore implements TaskStore {
  readonly #watchers = new Watchers();
  readonly #probe = new WriteProbe(this);
  #opening: Promise<Database> | undefined;

  constructor(private readonly open: (onChange: ChangeListener) => Promise<Database>) {}

  async save(change: TaskChange): Promise<boolean> {
    const database = await this.#database();
    const { id, after, events, snapshot, messageKey, webhook } = change;
    const values = [
      id,
      TASK_STATES.indexOf(change.state),
      change.updatedAt,
      change.count,
      change.isRunning ? database.owner : null,
      Number(change.isReply === true),
    ];
    let sql = INSERT_TASK;
    if (after === 0) {
      values.push(snapshot ?? '', change.agent, change.scope, change.context);
    } else {
      const withSnapshot =
        snapshot === undefined ? '' : `, snapshot_count = event_count + $4, snapshot = $${values.push(snapshot)}`;
      const condition = after === 'unfinished' ? `state NOT IN (${TERMINAL})` : `event_count = $${values.push(after)}`;
      sql = `${UPDATE_TASK}${withSnapshot} WHERE id = $1 AND ${condition}`;
    }

    const statements: Statement[] = [{ sql, values, guard: true, result: resultOf(change, database.owner) }];
    if (messageKey)
      statements.push({
        sql: 'INSERT INTO a2a_messages VALUES ($1, $2) ON CONFLICT DO NOTHING',
        values: [messageKey, id],
        guard: true,
      });
    if (events !== undefined) statements.push({ sql: INSERT_EVENTS, values: [id, Date.now(), events] });
    if (webhook) statements.push(putWebhook(id, webhook));
    return database.write(statements, after === 0 ? undefined : id).catch((error) => {
      this.#probe.noteFailure(change);
      throw error;
    });
  }

  async load(id: string) {
    // One statement, so that the snapshot and the log are of the same moment.
    const [task, ...log] = await this.#read<{ scope: string; event_count: number; is_reply: number; json: string }>(
      `SELECT 0 AS place, scope, event_count, is_reply, snapshot AS json FROM a2a_tasks WHERE id = $1
       UNION ALL SELECT last_event, '', 0, 0, events FROM a2a_events
       WHERE task_id = $1 AND last_event > (SELECT snapshot_count FROM a2a_tasks WHERE id = $1) ORDER BY 1`,
      id,
    );
    return (
      task && {
        scope: task.scope,
        count: task.event_count,
        snapshot: task.json,
        log: log.map(({ json }) => json),
        isReply: task.is_reply === 1,
      }
    );
  }

  async delete(id: string) {
    const rows = ['a2a_tasks WHERE id', 'a2a_events WHERE task_id', 'a2a_webhooks WHERE task_id'];
    await (await this.#database()).write(
      rows.map((from) => ({ sql: `DELETE FROM ${from} = $1`, values: [id] })),
      id,
    );
  }

  async readLog(id: string, after: number) {
    const rows = await this.#read<{ event_count: number; last_event: number | null; events: string }>(
      `SELECT event_count, last_event, events FROM a2a_tasks LEFT JOIN a2a_events ON task_id = id AND last_event > $2
       WHERE id = $1 ORDER BY last_event LIMIT ${LOG_PAGE}`,
      id,
      after,
    );
    return (
      rows[0] && {
        count: rows[0].event_count,
        entries: rows.flatMap(({ last_event: last, events }) => (last === null ? [] : [{ last, events }])),
      }
    );
  }

  async list({ scope, context, state, updatedSince, before, limit }: TaskQuery) {
    const database = await this.#database();
    const values: SqlValue[] = [];
    const bind = (value: SqlValue) => `$${values.push(value)}`;
    // The state is spelled out, so that the planner can see which partial index applies.
    const stateNumber = state && TASK_STATES.indexOf(state);
    const ofState = state
      ? ` AND state = ${stateNumber}${stateNumber === COMPLETED ? '' : ` AND state <> ${COMPLETED}`}`
      : '';
    let where = `is_reply = 0 AND scope = ${bind(scope)}${ofState}`;
    if (context !== undefined) where += ` AND context = ${bind(context)}`;
    if (updatedSince !== undefined) where += ` AND updated_at >= ${bind(updatedSince)}`;

    const [counted] =
      database.hasCounts && updatedSince === undefined
        ? await database.read<{ total: number }>(
            `SELECT coalesce(sum(tasks), 0) AS total FROM a2a_counts WHERE context = $1 AND scope = $2${ofState}`,
            context ?? '',
            scope,
          )
        : await database.read<{ total: number }>(`SELECT count(*) AS total FROM a2a_tasks WHERE ${where}`, ...values);
    if (before) where += ` AND (updated_at, id) < (${bind(before.updatedAt)}, ${bind(before.id)})`;
    const sql = `SELECT id, updated_at FROM a2a_tasks WHERE ${where} ORDER BY updated_at DESC, id DESC LIMIT ${bind(limit)}`;
    const rows = await database.read<{ id: string; updated_at: number }>(sql, ...values);
    return {
      page: rows.map(({ id, updated_at }) => ({ id, updatedAt: Number(updated_at) })),
      total: Number(counted?.total),
    };
  }

  async findByMessage(messageKey: string) {
    return (
      await this.#read<{ task_id: string }>('SELECT task_id FROM a2a_messages WHERE message_key = $1', messageKey)
    )[0]?.task_id;
  }

  async webhooks(taskId: string) {
    return (await this.#read<WebhookRow>('SELECT * FROM a2a_webhooks WHERE task_id = $1 ORDER BY id', taskId)).map(
      toWebhook,
    );
  }

  async putWebhook(taskId: string, webhook: Webhook) {
    await (await this.#database()).write([putWebhook(taskId, webhook)]);
  }

  async deleteWebhook({ taskId, id }: WebhookKey) {
    await this.#write('DELETE FROM a2a_webhooks WHERE task_id = $1 AND id = $2', taskId, id);
  }

  async claimWebhook({ taskId, id }: WebhookKey) {
    const { owner } = await this.#database();
    const [row] = await this.#read<WebhookRow>(
      `SELECT * FROM a2a_webhooks WHERE task_id = $1 AND id = $2 AND ${IS_BEHIND}`,
      taskId,
      id,
    );
    const claim =
      'UPDATE a2a_webhooks SET owner = $3 WHERE task_id = $1 AND id = $2 AND coalesce(owner, $3) = $3 AND delivered = $4';
    const isOurs =
      row &&
      (row.owner === owner || (row.owner === null && (await this.#write(claim, taskId, id, owner, row.delivered))));
    return isOurs ? toWebhook(row) : undefined;
  }

  async advanceWebhook({ taskId, id }: WebhookKey, delivered: number, keepClaim: boolean) {
    const { owner } = await this.#database();
    const sql = `UPDATE a2a_webhooks SET delivered = $4${keepClaim ? '' : ', owner = NULL'} WHERE task_id = $1 AND id = $2 AND owner = $3`;
    await this.#write(sql, taskId, id, owner, delivered);
  }

  async sweep(agent: string, lost: string[]) {
    const database = await this.#database();
    const owners = await database.read<{ owner: string }>(
      'SELECT owner FROM a2a_tasks WHERE owner IS NOT NULL UNION SELECT owner FROM a2a_webhooks WHERE is_open = 1 AND owner IS NOT NULL',
    );
    const running = (condition: string, ...values: SqlValue[]) =>
      database.read<{ id: string; count: number }>(
        `SELECT id, event_count AS count FROM a2a_tasks WHERE owner = $1 AND ${condition}`,
        ...values,
      );
    const abandoned = (await Promise.all(lost.map((id) => running('id = $2', database.owner, id)))).flat();
    for (const owner of await database.dead(owners.map((row) => row.owner).filter((name) => name !== database.owner))) {
      for (const task of await running('agent = $2', owner, agent)) abandoned.push(task);
      await this.#write('UPDATE a2a_webhooks SET owner = NULL WHERE is_open = 1 AND owner = $1', owner);
    }
    await this.#prune();
    const undelivered = await database.read<{ task_id: string; id: string }>(
      `SELECT task_id, id FROM a2a_webhooks WHERE is_open = 1 AND (owner IS NULL OR owner = $2) AND ${IS_BEHIND}
       AND (SELECT agent FROM a2a_tasks WHERE a2a_tasks.id = task_id) = $1`,
      agent,
      database.owner,
    );
    return { abandoned, undelivered: undelivered.map(({ task_id: taskId, id }) => ({ taskId, id })) };
  }

  watch(listener: ChangeListener) {
    return this.#watchers.add(listener);
  }

  canWrite() {
    return this.#probe.canWrite();
  }

  async close() {
    const opening = this.#opening;
    this.#opening = Promise.reject(new Error('The task store is closed'));
    this.#opening.catch(() => {});
    await (await opening?.catch(() => undefined))?.close();
  }

  async #prune(): Promise<void> {
    const spentEvents = `
      SELECT task_id, last_event FROM a2a_events AS old WHERE saved_at < $1
      AND last_event <= (SELECT snapshot_count FROM a2a_tasks WHERE id = old.task_id)
      AND NOT EXISTS (SELECT 1 FROM a2a_webhooks WHERE task_id = old.task_id AND delivered < old.last_event)`;
    const spentWebhooks = `is_open = 1 AND NOT ${IS_BEHIND} AND (SELECT state FROM a2a_tasks WHERE a2a_tasks.id = task_id) IN (${TERMINAL})`;
    const before = Date.now() - LOG_RETENTION_MS;
    // Looking first keeps an idle store from writing.
    if ((await this.#read(`${spentEvents} LIMIT 1`, before)).length > 0) {
      await this.#write(
        `DELETE FROM a2a_events WHERE (task_id, last_event) IN (${spentEvents} LIMIT ${PRUNE_LIMIT})`,
        before,
      );
    }
    if ((await this.#read(`SELECT 1 FROM a2a_webhooks WHERE ${spentWebhooks} LIMIT 1`)).length > 0) {
      await this.#write(`UPDATE a2a_webhooks SET is_open = 0 WHERE ${spentWebhooks}`);
    }
  }

  #database(): Promise<Database> {
    this.#opening ??= this.open(this.#watchers.tell).catch((error) => {
      this.#opening = undefined;
      throw error;
    });
    return this.#opening;
  }

  async #read<Row>(sql: string, ...values: SqlValue[]): Promise<Row[]> {
    return (await this.#database()).read(sql, ...values);
  }

  async #write(sql: string, ...values: SqlValue[]): Promise<boolean> {
    return (await this.#database()).write([{ sql, values, guard: true }]);
  }
}

function resultOf({ id, scope, state, updatedAt, isRunning }: TaskChange, owner: string): RowMatch {
  return {
    where: "id = $1 AND scope = $2 AND state = $3 AND updated_at = $4 AND coalesce(owner, '') = $5",
    values: [id, scope, TASK_STATES.indexOf(state), updatedAt, isRunning ? owner : ''],
  };
}

type WebhookRow = Omit<Webhook, 'config'> & { config: string; owner: string | null };

function toWebhook({ id, config, version, delivered }: WebhookRow): Webhook {
  return { id, config: JSON.parse(config), version, delivered };
}

function putWebhook(taskId: string, { id, config, version, delivered }: Webhook): Statement {
  return { sql: PUT_WEBHOOK, values: [taskId, id, JSON.stringify(config), version, delivered] };
}
