import type { DelegationOutcome } from '../../model/delegation.js';
import { canonicalJson } from '../../model/json/canonical.js';
import { fieldOf } from '../../model/json/fields.js';
import { copyJson, isObject } from '../../model/json.js';
import type { Artifact, Message, Task } from '../../model/task.js';
import { CARRY_KEY } from '../../wire/codec.js';

// What a task's private state holds of its delegations.

/** A message without its ids, which mean nothing to another agent. */
export type MessageContent = Pick<Message, 'parts' | 'metadata' | 'extensions'>;

/** A delegation as it stands. Its outcome follows from this. */
export type Progress = Omit<DelegationOutcome, 'text' | 'parts'>;

/** An artifact that the task itself holds is given by its id, so that a file is stored once. */
type StoredProgress = Omit<Progress, 'artifacts'> & { artifacts: (Artifact | string)[] };

export interface DelegationRecord {
  /** The hash of the delegate's identity. */
  agent: string;
  /** The name on its card, by which it is known again at another address. */
  cardName?: string;
  /** Set if this is all that it takes to call the delegate. */
  url?: string;
  /** What a later turn finds it by. A consultation has none. */
  key?: string;
  /** Ends the id of each of its artifacts. Agents reuse ids, so one's artifact would replace another's. */
  suffix: string;
  taskId?: string;
  contextId?: string;
  /** The delegate's task has begun, and is not known to be over. */
  isOpen?: boolean;
  /** A consultation that waits for an answer, which may come in a later task of the conversation. */
  isParked?: boolean;
  /** The id of the message that last put its question to the caller. */
  questionId?: string;
  /** Written when the task pauses, since only a later turn needs it. */
  progress?: StoredProgress;
}

/** Whether a private state is worth parsing for them. */
export function hasRecords(privateState: string | undefined): boolean {
  return privateState?.includes('"delegations":[{') === true;
}

export function contentOf({ parts, metadata, extensions }: MessageContent): MessageContent {
  return { parts, ...(metadata && { metadata }), ...(extensions && { extensions }) };
}

export function storeProgress(progress: Progress, task: Task): StoredProgress {
  const held = artifactsById(task);
  const isHeld = (artifact: Artifact) =>
    held.has(artifact.artifactId) && canonicalJson(copyJson(held.get(artifact.artifactId))) === canonicalJson(artifact);
  return { ...progress, artifacts: progress.artifacts.map((one) => (isHeld(one) ? one.artifactId : one)) };
}

export function restoreProgress(stored: StoredProgress, task: Task): Progress {
  const held = artifactsById(task);
  const artifacts = stored.artifacts.flatMap((one) => (typeof one === 'string' ? (held.get(one) ?? []) : one));
  return copyJson({ ...stored, artifacts });
}

function artifactsById({ artifacts = [] }: Task): Map<string, Artifact> {
  return new Map(artifacts.map((artifact) => [artifact.artifactId, artifact]));
}

/** Version 0.1.0 stored a paused delegate in the task's metadata, by the hash of its name and with no key. */
export function recordFromMetadata({ metadata, status, artifacts = [] }: Task): DelegationRecord | undefined {
  if (!metadata) return undefined;
  const note = copyJson(fieldOf(metadata, CARRY_KEY));
  if (!isObject(note) || typeof note.delegate !== 'string' || typeof note.taskId !== 'string') return undefined;
  if (!status.message || note.status !== status.message.messageId) return undefined;
  const suffix = note.taskId.slice(-8);
  const shown = artifacts.map(({ artifactId }) => artifactId).filter((id) => id.endsWith(`-${suffix}`));
  return {
    agent: note.delegate,
    key: UNKNOWN_KEY,
    suffix,
    taskId: note.taskId,
    contextId: (note.contextId as string) || undefined,
    isOpen: true,
    questionId: status.message.messageId,
    progress: { state: status.state, message: copyJson(contentOf(status.message)), artifacts: shown },
  };
}

/** The key of a record from metadata, until its delegation is reached. */
export const UNKNOWN_KEY = '';
