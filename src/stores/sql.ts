import { TASK_STATES } from '../model/task.js';
import { addPieces, loadTask, measureTask, peekTask, readLogPage } from './sql-content.js';
import { COMPLETED, IS_BEHIND, TERMINAL, UPDATE_DUE } from './sql-schema.js';
import { deleteExpired, findExpired, LogPruner } from './sql-upkeep.js';
import { sqlUsage } from './sql-usage.js';
import type {
  ChangeListener,
  Fold,
  Selection,
  TaskChange,
  TaskQuery,
  TaskStore,
  Webhook,
  WebhookKey,
} from './store.js';
import { Watchers } from './watchers.js';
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

const INSERT_TASK = `
  INSERT INTO a2a_tasks (id, state, updated_at, event_count, owner, is_reply, saved_micros, snapshot_count, snapshot, agent, scope, context)
  VALUES ($1, $2, $3, $4, $5, $6, $7, $4, $8, $9, $10, $11) ON CONFLICT DO NOTHING`;
const UPDATE_TASK = `
  UPDATE a2a_tasks SET state = $2, updated_at = $3, event_count = event_count + $4, owner = $5, is_reply = $6,
  saved_micros = coalesce($7, saved_micros)`;
const INSERT_EVENTS = `
  INSERT INTO a2a_events (task_id, last_event, saved_at, events)
  VALUES ($1, (SELECT event_count FROM a2a_tasks WHERE id = $1), $2, $3)`;
const PUT_WEBHOOK = `
  INSERT INTO a2a_webhooks (task_id, id, config, version, delivered) VALUES ($1, $2, $3, $4, $5)
  ON CONFLICT (task_id, id) DO UPDATE SET config = $3, version = $4`;
/** The latest of each kind, each by its own index. Rows of schema 1 have no `saved_micros`. */
const LATEST = `
  SELECT id FROM (${[0, 1]
    .map(
      (isReply) => `SELECT * FROM (
        SELECT id, updated_at, coalesce(saved_micros, 0) AS saved FROM a2a_tasks
        WHERE context = $1 AND scope = $2 AND is_reply = ${isReply} ORDER BY updated_at DESC, saved DESC LIMIT $3) AS kind`,
    )
    .join(' UNION ALL ')}) AS kinds ORDER BY updated_at DESC, saved DESC LIMIT $3`;

/** The store on a SQL database. `open` runs at the first use, and again after it has failed. */
export class SqlStore implements TaskStore {
  readonly usage = sqlUsage(() => this.#database());
  readonly #pruner = new LogPruner();
  #micros = 0;
  readonly #watchers = new Watchers();
  readonly #probe = new WriteProbe(this);
  #opening: Promise<Database> | undefined;
  #isClosed = false;

  constructor(private readonly open: (onChange: ChangeListener) => Promise<Database>) {}

  async save(change: TaskChange): Promise<boolean> {
    const database = await this.#database();
    const { id, after, events, snapshot, snapshotAfter, messageKey, webhook } = change;
    // No two steps get the same time, so it orders those of one millisecond.
    this.#micros = Math.max(Date.now() * 1000, this.#micros + 1);
    const values = [
      id,
      TASK_STATES.indexOf(change.state),
      change.updatedAt,
      change.count,
      change.isRunning ? database.owner : null,
      Number(change.isReply === true),
      change.count > 0 ? this.#micros : null,
    ];
    let sql = INSERT_TASK;
    if (after === 0) {
      values.push(snapshot ?? '', change.agent, change.scope, change.context);
    } else {
      const withSnapshot =
        snapshot === undefined ? '' : `, snapshot_count = event_count + $4, snapshot = $${values.push(snapshot)}`;
      const condition = after === 'unfinished' ? `state NOT IN (${TERMINAL})` : `event_count = $${values.push(after)}`;
      sql = `${UPDATE_TASK}${withSnapshot} WHERE id = $1 AND ${condition}`;
      if (snapshotAfter !== undefined) sql += ` AND snapshot_count = $${values.push(snapshotAfter)}`;
    }

    const statements: Statement[] = [{ sql, values, guard: true, result: resultOf(change, database.owner) }];
    if (messageKey)
      statements.push({
        sql: 'INSERT INTO a2a_messages VALUES ($1, $2) ON CONFLICT DO NOTHING',
        values: [messageKey, id],
        guard: true,
      });
    addPieces(statements, change);
    if (events !== undefined) statements.push({ sql: INSERT_EVENTS, values: [id, Date.now(), events] });
    if (webhook) statements.push(putWebhook(id, webhook));
    if (webhook || (after !== 0 && events !== undefined)) statements.push(updateDue(id));
    return database.write(statements, after === 0 ? undefined : id).catch((error) => {
      this.#probe.noteFailure(change);
      throw error;
    });
  }

  async peek(id: string) {
    return peekTask(await this.#database(), id);
  }

  async measure(id: string, selection: Selection = {}) {
    return measureTask(await this.#database(), id, selection);
  }

  async load(id: string, selection: Selection = {}) {
    return loadTask(await this.#database(), id, selection);
  }

  async delete(id: string) {
    const rows = [
      'a2a_tasks WHERE id',
      'a2a_pieces WHERE task_id',
      'a2a_events WHERE task_id',
      'a2a_webhooks WHERE task_id',
    ];
    await (await this.#database()).write(
      rows.map((from) => ({ sql: `DELETE FROM ${from} = $1`, values: [id] })),
      id,
    );
  }

  async readLog(id: string, after: number) {
    return readLogPage(await this.#database(), id, after);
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

  async latest(scope: string, context: string, limit: number) {
    return (await this.#read<{ id: string }>(LATEST, context, scope, limit)).map(({ id }) => id);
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
    // With the task's row locked, a step either is counted here or sees the webhook.
    const lock = { sql: 'UPDATE a2a_tasks SET owner = owner WHERE id = $1', values: [taskId], guard: true };
    await (await this.#database()).write([lock, putWebhook(taskId, webhook), updateDue(taskId)]);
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
    const sql = `UPDATE a2a_webhooks SET delivered = $4, is_open = CASE WHEN $4 < due THEN 1 ELSE 0 END
      ${keepClaim ? '' : ', owner = NULL'} WHERE task_id = $1 AND id = $2 AND owner = $3`;
    await this.#write(sql, taskId, id, owner, delivered);
  }

  async prune(fold: Fold) {
    return this.#pruner.prune(await this.#database(), fold);
  }

  async findExpired(agent: string, before: number) {
    return findExpired(await this.#database(), agent, before);
  }

  async deleteExpired(ids: string[], before: number) {
    return deleteExpired(await this.#database(), ids, before);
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
    this.#isClosed = true;
    this.#opening = Promise.reject(new Error('The task store is closed'));
    this.#opening.catch(() => {});
    await (await opening?.catch(() => undefined))?.close();
  }

  #database(): Promise<Database> {
    this.#opening ??= this.open(this.#watchers.notify).catch((error) => {
      if (!this.#isClosed) this.#opening = undefined;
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

function updateDue(taskId: string): Statement {
  return { sql: `${UPDATE_DUE} WHERE task_id = $1`, values: [taskId] };
}

function putWebhook(taskId: string, { id, config, version, delivered }: Webhook): Statement {
  return { sql: PUT_WEBHOOK, values: [taskId, id, JSON.stringify(config), version, delivered] };
}
