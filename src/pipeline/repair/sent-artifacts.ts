import type { Repair } from '../../model/repair.js';
import type { Part, StreamResponse, Task, TaskArtifactUpdateEvent } from '../../model/task.js';
import { textOf } from '../../model/task.js';

/** Enough of a text to tell if another begins with it, in memory that does not grow with it. */
class TextDigest {
  length = 0;
  #hash = 0;
  /** The end of the text. Hashing it waits, since most texts are never asked about. */
  #unhashed = '';

  add(text: string): void {
    this.#unhashed += text;
    this.length += text.length;
    if (this.#unhashed.length > MAX_UNHASHED_CHARS) {
      this.#hash = hashOnward(this.#hash, this.#unhashed, this.#unhashed.length);
      this.#unhashed = '';
    }
  }

  isPrefixOf(text: string): boolean {
    const hashed = this.length - this.#unhashed.length;
    return (
      text.length >= this.length &&
      text.startsWith(this.#unhashed, hashed) &&
      hashOnward(0, text, hashed) === this.#hash
    );
  }
}

const MAX_UNHASHED_CHARS = 2048;
/** A stream with more artifacts than this has the rest passed on as they come. */
const MAX_ARTIFACTS = 10_000;

/** FNV-1a. It guards against accidents only: an agent that wants to spoil its own answer can. */
function hashOnward(start: number, text: string, end: number): number {
  let hash = start;
  for (let at = 0; at < end; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash;
}

interface SentArtifact {
  text: TextDigest;
  /** How many of its parts are not text. */
  otherParts: number;
  /** How many chunks this turn has sent of it. */
  chunks: number;
  isClosed?: boolean | undefined;
}

/** What a stream has said of each artifact, so that nothing is said twice and nothing is appended to nothing. */
export class SentArtifacts {
  /** Whether the reader has every artifact that the task has. Until then, an unknown one may have begun earlier. */
  knowsAll = false;
  readonly #artifacts = new Map<string, SentArtifact>();

  constructor(private readonly onRepair?: (repair: Repair) => void) {}

  /** Notes the task with which a stream begins. `isStale` if its artifacts are those of earlier turns. */
  begin({ artifacts = [] }: Task, isStale = false): void {
    this.knowsAll = true;
    for (const { artifactId, parts } of artifacts) this.#record(artifactId, parts, undefined).chunks = isStale ? 0 : 1;
  }

  /** The update to pass on: the same one, or a repaired copy. */
  admit(update: TaskArtifactUpdateEvent): TaskArtifactUpdateEvent {
    const { artifact, append, lastChunk } = update;
    const sent = this.#artifacts.get(artifact.artifactId);
    if (append) {
      if (sent || !this.knowsAll || this.#artifacts.size === MAX_ARTIFACTS) {
        if (sent) this.#record(artifact.artifactId, artifact.parts, sent).isClosed = lastChunk;
        return update;
      }
      this.onRepair?.('first-chunk-appends');
      return this.admit({ ...update, append: false });
    }

    // A replacement that only repeats the text so far, or adds to it, reads the same as appending the rest.
    const isText = sent?.otherParts === 0 && sent.chunks > 0 && sent.text.length > 0;
    const added = isText ? partsAfter(artifact.parts, sent.text) : undefined;
    // More after the last chunk is a new version of the artifact.
    const rest = sent?.isClosed && added?.length ? undefined : added;
    this.#record(artifact.artifactId, rest ?? artifact.parts, rest && sent).isClosed = lastChunk;
    if (!rest) return update;
    this.onRepair?.('repeated-text');
    const parts = rest.length > 0 ? rest : [{ text: '' }];
    return { ...update, artifact: { ...artifact, parts }, append: true };
  }

  /** The updates that bring the reader up to a snapshot of the task. */
  catchUp({ id: taskId, contextId = '', artifacts = [] }: Task, isOver: boolean): StreamResponse[] {
    return artifacts.flatMap((artifact) => {
      const sent = this.#artifacts.get(artifact.artifactId);
      const others = artifact.parts.filter(({ text }) => text === undefined).length;
      // Files and data are not compared, so an artifact that has nothing else is sent again in case they changed.
      const isSame =
        sent?.otherParts === others && sent.text.length > 0 && this.isWholeText(artifact.artifactId, artifact.parts);
      if (isSame || artifact.parts.length === 0) return [];
      return [{ artifactUpdate: this.admit({ taskId, contextId, artifact, ...(isOver && { lastChunk: true }) }) }];
    });
  }

  /** Whether `parts` have just the text that was sent of this artifact, or of any. */
  isWholeText(artifactId: string | undefined, parts: Part[]): boolean {
    const text = textOf({ parts }, '');
    const among = artifactId === undefined ? [...this.#artifacts.values()] : [this.#artifacts.get(artifactId)];
    return among.some((sent) => sent?.text.length === text.length && sent.text.isPrefixOf(text));
  }

  /** Whether `parts` begin with all that was sent of the artifact in `minChunks` or more chunks. */
  isRepeatedBy(artifactId: string, parts: Part[], minChunks: number): boolean {
    const sent = this.#artifacts.get(artifactId);
    return (
      sent !== undefined &&
      sent.chunks >= minChunks &&
      sent.text.length > 0 &&
      sent.text.isPrefixOf(textOf({ parts }, ''))
    );
  }

  #record(artifactId: string, parts: Part[], earlier: SentArtifact | undefined): SentArtifact {
    const sent = earlier ?? { text: new TextDigest(), otherParts: 0, chunks: 0 };
    if (!earlier && (this.#artifacts.size < MAX_ARTIFACTS || this.#artifacts.has(artifactId)))
      this.#artifacts.set(artifactId, sent);
    sent.chunks++;
    for (const { text } of parts) {
      if (text === undefined) sent.otherParts++;
      else sent.text.add(text);
    }
    return sent;
  }
}

/** What `parts` hold after the text that was sent, or nothing if they do not begin with it. */
function partsAfter(parts: Part[], sent: TextDigest): Part[] | undefined {
  const end = parts.findIndex(({ text }) => text === undefined);
  if (!sent.isPrefixOf(textOf({ parts: end === -1 ? parts : parts.slice(0, end) }, ''))) return undefined;
  let skip = sent.length;
  return parts.flatMap((part) => {
    if (skip === 0 || part.text === undefined) return [part];
    const text = part.text.slice(skip);
    skip -= part.text.length - text.length;
    return text === '' ? [] : [{ ...part, text }];
  });
}
