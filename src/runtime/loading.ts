import { BYTES_PER_VALUE, type Reservation } from '../model/budget.js';
import type { Selection, TaskStore, TaskSummary } from '../stores/store.js';
import { type TaskRecord, toRecord } from './records.js';

// Reading tasks within the server's budget. Room is reserved by a task's stored size, before it is read.

/** A task's ids, status and metadata. */
export const HEAD_ONLY: Selection = { historyLength: 0, artifacts: false, privateState: false };

/** What an answer shows of a task. */
export function forAnswer(historyLength: number | undefined, artifacts = true): Selection {
  return { historyLength, artifacts, privateState: false };
}

/** Called with a task's size before it is read, and again once it is parsed. It throws to refuse the task. */
export type Admit = (cost: { bytes: number; values: number }) => void;

/** Counts a task against a call, on top of `besides`. It throws a 503 if there is no room. */
export function reserveIn(reservation: Reservation | undefined, besides = 0): Admit {
  return ({ bytes, values }) =>
    reservation?.hold(Math.max(reservation.held, besides + bytes + values * BYTES_PER_VALUE));
}

export async function loadRecord(
  store: TaskStore,
  task: string | TaskSummary,
  selection: Selection,
  admit: Admit,
): Promise<TaskRecord | undefined> {
  const summary = typeof task === 'string' ? await store.peek(task) : task;
  if (!summary) return undefined;
  // A small task has come with its summary, but its private state has not.
  const isAtHand = summary.snapshot !== undefined && selection.privateState === false;
  if (!isAtHand) admit({ bytes: await store.measure(summary.id, selection), values: 0 });
  const record = isAtHand ? recordOf(summary) : await readRecord(store, summary.id, selection);
  if (record) admit(record);
  return record;
}

/** For a task whose room is reserved already. */
export async function readRecord(store: TaskStore, id: string, selection: Selection): Promise<TaskRecord | undefined> {
  const stored = await store.load(id, selection);
  return stored && toRecord(stored);
}

/** For a summary that has the task's snapshot. */
export function recordOf({ scope, count, isReply, snapshot = '' }: TaskSummary): TaskRecord {
  return toRecord({ scope, count, isReply, snapshot, snapshotCount: count, pieces: [], log: [] });
}
