import { readJson } from '../model/json/parse.js';
import { ALREADY_CHECKED } from '../model/json/raw-text.js';
import type { ReadOptions } from '../model/json/reader.js';
import { TaskReducer } from '../model/reducer.js';
import type { StreamResponse, Task } from '../model/task.js';
import type { LogPage, StoredTask, TaskStore } from '../stores/store.js';

// Between the model's objects and the text that a store keeps.

/** What is stored is the model's own JSON, so no reader goes over it. */
const STORED: ReadOptions = {
  maxDepth: Infinity,
  keepsRaw: ALREADY_CHECKED,
  rawFields: new Set(['data', 'metadata', 'text', 'raw']),
};

export const ANSWER_PREFIX = 'answer-';

/** The strings that an agent yields are stored as one text, which is what a caller that waited wants to read. */
export function reducerOf(task: Task): TaskReducer {
  return new TaskReducer(task, isAnswer);
}

function isAnswer(artifactId: string): boolean {
  return artifactId.startsWith(ANSWER_PREFIX);
}

export interface TaskRecord {
  task: Task;
  scope: string;
  /** How many events the task has had. */
  count: number;
  isReply: boolean;
  /** The task's JSON, if no event has come since it was written. */
  snapshot?: string;
}

export async function loadRecord(store: TaskStore, id: string): Promise<TaskRecord | undefined> {
  const stored = await store.load(id);
  return stored && toRecord(stored);
}

export function toRecord({ scope, count, snapshot, log, isReply }: StoredTask): TaskRecord {
  const task = readJson(snapshot, STORED) as Task;
  if (log.length === 0) return { task, scope, count, isReply, snapshot };
  const reducer = reducerOf(task);
  for (const events of log) for (const event of parseEvents(events)) reducer.apply(event);
  return { task: reducer.task, scope, count, isReply };
}

/** The page's events after number `after`, or nothing if the log no longer has the next one. */
export function eventsAfter({ count, entries }: LogPage, after: number): StreamResponse[] | undefined {
  const events = entries.flatMap((entry) => parseEvents(entry.events));
  const before = (entries.at(-1)?.last ?? count) - events.length;
  return before > after ? undefined : events.slice(after - before);
}

function parseEvents(json: string): StreamResponse[] {
  return readJson(json, STORED) as StreamResponse[];
}
