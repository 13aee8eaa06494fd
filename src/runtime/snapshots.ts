import { sizeOf } from '../model/json/raw.js';
import { joinPieces, stringifyJson, toPieces } from '../model/json/stringify.js';
import type { Artifact, Message, StreamResponse, Task, TaskArtifactUpdateEvent } from '../model/task.js';
import { HEAD, HISTORY, type Piece, SMALL_TASK_BYTES, type TaskChange } from '../stores/store.js';
import { reducerOf, type TaskRecord } from './records.js';

/** Every read of a task takes in the events since its snapshot, so a turn writes a new one after this much. */
const MAX_LOG_CHARS = 128 * 1024;

export type SnapshotChange = Pick<TaskChange, 'snapshot' | 'pieces' | 'snapshotAfter'>;

/** Writes a task's snapshots: whole while it is small, and from then on only what has changed, in pieces. */
export class SnapshotWriter {
  /** The latest snapshot, if it was of the whole task. */
  whole: string | undefined;
  #snapshotCount: number | undefined;
  #loggedChars = 0;
  /** How many messages and artifacts the pieces hold. Nothing while the task is small. */
  #held: { messages: number; artifacts: number } | undefined;
  #isHeadStale = true;
  #updates: TaskArtifactUpdateEvent[] = [];
  #sections: Map<string, number> | undefined;

  /** `earlier` must have been loaded whole. */
  constructor(earlier?: TaskRecord) {
    if (!earlier) return;
    this.#snapshotCount = earlier.snapshotCount;
    this.#held = earlier.inPieces;
    this.note(earlier.log, 0);
  }

  get isDue(): boolean {
    return this.#loggedChars > MAX_LOG_CHARS;
  }

  /** These events, of about `chars`, have been applied to the task. */
  note(events: StreamResponse[], chars: number): void {
    this.#loggedChars += chars;
    if (!this.#held) return;
    for (const { statusUpdate, artifactUpdate } of events) {
      if (statusUpdate) this.#isHeadStale = true;
      if (artifactUpdate) this.#updates.push(artifactUpdate);
    }
  }

  /** What to save so that the snapshot is `task`, which has had `count` events. */
  take(task: Task, count: number): SnapshotChange {
    const snapshotAfter = this.#snapshotCount;
    this.whole = this.#held || this.isDue ? undefined : jsonIfSmall(task);
    this.#snapshotCount = count;
    this.#loggedChars = 0;
    if (this.whole) return { snapshot: this.whole, pieces: undefined, snapshotAfter };

    const { history = [], artifacts = [], ...head } = task;
    const held = this.#held ?? { messages: 0, artifacts: 0 };
    const pieces = [...historyPieces(history, held.messages), ...this.#changedArtifacts(task, held.artifacts, count)];
    for (let section = held.artifacts; section < artifacts.length; section++)
      pieces.push({ section, place: count, json: stringifyJson(artifacts[section]) });
    if (this.#isHeadStale) pieces.push({ section: HEAD, place: 0, json: stringifyJson(head), replaces: true });
    this.#held = { messages: history.length, artifacts: artifacts.length };
    this.#isHeadStale = false;
    this.#updates = [];
    return { snapshot: '', pieces, snapshotAfter };
  }

  /** For each of the first `held` artifacts that has changed: what was appended to it, or what replaced it. */
  #changedArtifacts({ id, status, artifacts = [] }: Task, held: number, place: number): Piece[] {
    if (this.#updates.length === 0) return [];
    this.#sections ??= new Map();
    const sections = this.#sections;
    for (let section = sections.size; section < held; section++)
      sections.set((artifacts[section] as Artifact).artifactId, section);
    const changes = reducerOf({ id, status });
    const replaced = new Set<string>();
    for (const artifactUpdate of this.#updates) {
      const { artifactId } = artifactUpdate.artifact;
      if (!sections.has(artifactId)) continue;
      if (!artifactUpdate.append) replaced.add(artifactId);
      changes.apply({ artifactUpdate });
    }
    return (changes.task.artifacts ?? []).map((artifact) => ({
      section: sections.get(artifact.artifactId) as number,
      place,
      json: stringifyJson(artifact),
      replaces: replaced.has(artifact.artifactId),
    }));
  }
}

function jsonIfSmall(task: Task): string | undefined {
  const texts = toPieces(task);
  const size = texts.reduce((total, text) => total + (sizeOf(text) ?? 0), 0);
  return size <= SMALL_TASK_BYTES ? joinPieces(texts) : undefined;
}

/** The messages after the first `held`. Short ones share a piece. */
function historyPieces(history: Message[], held: number): Piece[] {
  const pieces: Piece[] = [];
  let list = '';
  for (let index = held; index <= history.length; index++) {
    const json = index < history.length ? stringifyJson(history[index]) : undefined;
    if (list && (json === undefined || list.length + json.length > SMALL_TASK_BYTES)) {
      pieces.push({ section: HISTORY, place: index, json: `[${list}]` });
      list = '';
    }
    if (json) list += list ? `,${json}` : json;
  }
  return pieces;
}
