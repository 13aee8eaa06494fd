import { readJson } from '../model/json/parse.js';
import { ALREADY_CHECKED } from '../model/json/raw-text.js';
import type { ReadOptions } from '../model/json/reader.js';
import { ANSWER_PREFIX } from '../model/parts.js';
import { TaskReducer } from '../model/reducer.js';
import type { Artifact, Message, StreamResponse, Task } from '../model/task.js';
import { HEAD, HISTORY, type LogPage, type StoredTask } from '../stores/store.js';
import type { TaskSize } from './task-limits.js';

// Between the model's objects and the text that a store keeps.

/** What is stored is the model's own JSON, so no reader goes over it. */
const STORED: ReadOptions = {
  maxDepth: Infinity,
  maxValues: Infinity,
  keepsRaw: ALREADY_CHECKED,
  rawFields: new Set(['data', 'metadata', 'text', 'raw']),
};

/** The strings that an agent yields are stored as one text, which is what a caller that waited wants to read. */
export function reducerOf(task: Task): TaskReducer {
  return new TaskReducer(task, isAnswer);
}

function isAnswer(artifactId: string): boolean {
  return artifactId.startsWith(ANSWER_PREFIX);
}

/** A task, or as much of it as was selected. */
export interface TaskRecord extends TaskSize {
  task: Task;
  scope: string;
  /** How many events the task has had. */
  count: number;
  isReply: boolean;
  /** The task's JSON, if no event has come since it was written. */
  snapshot: string | undefined;
  snapshotCount: number;
  /** What the snapshot holds, if it is in pieces. */
  inPieces: { messages: number; artifacts: number } | undefined;
  /** The events since the snapshot. */
  log: StreamResponse[];
  privateState: string | undefined;
}

export function toRecord(stored: StoredTask): TaskRecord {
  const { scope, count, snapshotCount, pieces, privateState, isReply } = stored;
  let [bytes, values, protocolValues] = [0, 0, 0];
  function parse<Value>(json: string): Value {
    bytes += json.length;
    return readJson(json, STORED, (all, inPayloads) => {
      values += all;
      protocolValues += all - inPayloads;
    }) as Value;
  }

  let task = parse<Task>(stored.snapshot || (pieces.find(({ section }) => section === HEAD)?.json ?? ''));
  const log = stored.log.flatMap((events) => parse<StreamResponse[]>(events));
  const snapshot = (log.length === 0 && stored.snapshot) || undefined;
  let inPieces: TaskRecord['inPieces'];
  if (!snapshot) {
    const history = pieces.flatMap(({ section, json }) => (section === HISTORY ? parse<Message[]>(json) : []));
    const reducer = reducerOf(history.length > 0 ? { ...task, history } : task);
    const { id: taskId, contextId = '' } = task;
    for (const { section, json } of pieces) {
      if (section > HISTORY)
        reducer.apply({ artifactUpdate: { taskId, contextId, artifact: parse<Artifact>(json), append: true } });
    }
    if (!stored.snapshot) inPieces = { messages: history.length, artifacts: reducer.task.artifacts?.length ?? 0 };
    for (const event of log) reducer.apply(event);
    task = reducer.task;
  }
  return {
    task,
    scope,
    count,
    isReply,
    snapshot,
    snapshotCount,
    inPieces,
    log,
    privateState,
    bytes,
    values,
    protocolValues,
  };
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
