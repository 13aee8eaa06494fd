import { mergeFields } from './json/fields.js';
import { appendParts } from './parts.js';
import type { Artifact, Message, Part, StreamResponse, Task, TaskArtifactUpdateEvent } from './task.js';

/** Past this many parts, a snapshot copies them only if they are looked at. */
const EAGER_PARTS = 64;

/** Folds a stream's events into its task, each in time that does not grow with the chunks before it. */
export class TaskReducer {
  /** The task as it stands. It changes in place; `snapshot` gives one that does not. */
  task: Task;
  #artifactIndexes: Map<string, number> | undefined;
  #messageIds: Set<string> | undefined;

  /** `joinsText` names the artifacts whose text chunks become one part. */
  constructor(
    task: Task,
    private readonly joinsText?: (artifactId: string) => boolean,
  ) {
    this.task = mutableCopy(task);
  }

  apply({ task, message, statusUpdate, artifactUpdate }: StreamResponse): void {
    if (artifactUpdate) {
      this.#applyArtifact(artifactUpdate);
    } else if (statusUpdate) {
      this.task.status = statusUpdate.status;
      if (statusUpdate.status.message) this.#remember(statusUpdate.status.message);
      if (statusUpdate.metadata) this.task.metadata = mergeFields(this.task.metadata, statusUpdate.metadata);
    } else if (task) {
      this.#replace(task);
    } else if (message) {
      this.#remember(message);
    }
  }

  /** Adds a message to the history, unless it is there. */
  #remember(message: Message): void {
    this.task.history ??= [];
    this.#messageIds ??= new Set(this.task.history.map(({ messageId }) => messageId));
    if (message.messageId && this.#messageIds.has(message.messageId)) return;
    this.#messageIds.add(message.messageId);
    this.task.history.push(message);
  }

  snapshot(): Task {
    const { artifacts, history } = this.task;
    const task = { ...this.task };
    if (artifacts) task.artifacts = artifacts.map((artifact) => this.#snapshotOf(artifact));
    if (history) task.history = [...history];
    return task;
  }

  #snapshotOf(artifact: Artifact): Artifact {
    const { parts } = artifact;
    if (parts.length <= EAGER_PARTS || this.joinsText?.(artifact.artifactId)) return { ...artifact, parts: [...parts] };
    return withLazyParts(artifact);
  }

  /** An agent may leave out history and artifacts that it has already sent. */
  #replace(task: Task): void {
    const { artifacts, history = [] } = this.task;
    const latest = mutableCopy(task);
    if (artifacts && !latest.artifacts?.length) latest.artifacts = artifacts;
    const sent = new Set(latest.history?.map(({ messageId }) => messageId));
    const isComplete = history.every(({ messageId }) => sent.has(messageId));
    this.task = isComplete ? latest : { ...latest, history };
    this.#artifactIndexes = this.#messageIds = undefined;
    if (!isComplete) for (const message of latest.history ?? []) this.#remember(message);
  }

  #applyArtifact({ artifact, append }: TaskArtifactUpdateEvent): void {
    this.task.artifacts ??= [];
    const { artifacts } = this.task;
    this.#artifactIndexes ??= new Map(artifacts.map(({ artifactId }, index) => [artifactId, index]));
    const index = this.#artifactIndexes.get(artifact.artifactId) ?? artifacts.length;
    const existing = artifacts[index];
    if (!existing || !append) {
      this.#artifactIndexes.set(artifact.artifactId, index);
      artifacts[index] = { ...artifact, parts: [...artifact.parts] };
      return;
    }

    if (this.joinsText?.(artifact.artifactId)) appendParts(existing.parts, artifact.parts);
    else for (const part of artifact.parts) existing.parts.push(part);
    if (artifact.name) existing.name = artifact.name;
    if (artifact.description) existing.description = artifact.description;
    if (artifact.extensions?.length) existing.extensions = artifact.extensions;
    if (artifact.metadata) existing.metadata = mergeFields(existing.metadata, artifact.metadata);
  }
}

const READ_PARTS = Symbol('read the parts');
type LazyArtifact = Artifact & { [READ_PARTS]: () => Part[] };

/** One descriptor for all snapshots, which keeps them as cheap to make as plain objects. */
const LAZY_PARTS: PropertyDescriptor & ThisType<LazyArtifact> = {
  enumerable: true,
  configurable: true,
  get() {
    return this[READ_PARTS]();
  },
  set(value) {
    Object.defineProperty(this, 'parts', { value, writable: true });
  },
};

/** The reducer's list stays in a closure, where freezing or proxying the snapshot cannot reach it. */
function withLazyParts({ parts, ...fields }: Artifact): Artifact {
  const { length } = parts;
  let copy: Part[] | undefined;
  // Parts are only ever appended, so the first `length` stay as they are.
  Object.defineProperty(fields, READ_PARTS, { value: () => (copy ??= parts.slice(0, length)) });
  return Object.defineProperty(fields, 'parts', LAZY_PARTS) as Artifact;
}

/** A copy whose lists the reducer may change. */
function mutableCopy(task: Task): Task {
  const copy = Object.assign({}, task);
  if (task.artifacts) copy.artifacts = task.artifacts.map((artifact) => ({ ...artifact, parts: [...artifact.parts] }));
  if (task.history) copy.history = [...task.history];
  return copy;
}
