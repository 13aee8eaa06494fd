import type { Loss } from '../../model/loss.js';

// An agent that cuts text by length may cut an emoji's surrogate pair in two. JSON carries each half, and UTF-8 neither,
// so the first half is moved to where the second is. The shapes here are alike in every version's protobuf.

interface Part {
  text?: string;
}

interface Artifact {
  artifactId?: string;
  parts?: Part[];
}

interface StreamEvent {
  task?: { status?: { state?: string }; artifacts?: Artifact[] };
  artifactUpdate?: { artifact?: Artifact; append?: boolean; lastChunk?: boolean };
}

/** The most artifacts of one stream whose halves are held. */
const MAX_HALVES = 100;

const endsInHalf = (part: Part | undefined) =>
  ((part?.text?.charCodeAt(part.text.length - 1) ?? 0) & 0xfc00) === 0xd800;
const halfOf = (part: Part) => String(part.text).slice(-1);
const withoutHalf = (part: Part): Part => ({ ...part, text: String(part.text).slice(0, -1) });

/** The parts, with each pair that neighbours share made whole. */
export function joinSplitPairs(given: Part[]): Part[] {
  let parts = given;
  for (let index = 1; index < parts.length; index++) {
    const [before, part] = [parts[index - 1] as Part, parts[index] as Part];
    if (part.text === undefined || !endsInHalf(before)) continue;
    if (parts === given) parts = [...given];
    parts[index - 1] = withoutHalf(before);
    parts[index] = { ...part, text: halfOf(before) + part.text };
  }
  return parts;
}

/** Joins surrogate pairs that are split across the chunks of one stream. It does not mutate the events. */
export class ChunkJoiner {
  /** By artifact. */
  #halves: Map<string | undefined, string> | undefined;

  constructor(private readonly onLoss: (loss: Loss) => void) {}

  join(json: unknown): unknown {
    const event = json as StreamEvent;
    const { task, artifactUpdate: update } = event;
    if (task?.artifacts && task.status?.state === 'TASK_STATE_WORKING')
      return { ...event, task: { ...task, artifacts: task.artifacts.map((artifact) => this.#holdHalf(artifact)) } };
    if (!update?.artifact) return event;
    const whole = this.#addHalf(update.artifact, update.append);
    const artifact = update.lastChunk ? whole : this.#holdHalf(whole);
    return artifact === update.artifact ? event : { ...event, artifactUpdate: { ...update, artifact } };
  }

  /** A half whose other half never came is left out. */
  end(): void {
    for (const _half of this.#halves ?? []) this.onLoss('lone-surrogate');
  }

  #addHalf(artifact: Artifact, isAppended: boolean | undefined): Artifact {
    const half = this.#halves?.get(artifact.artifactId);
    if (half === undefined) return artifact;
    this.#halves?.delete(artifact.artifactId);
    if (!isAppended) return artifact;
    const { parts = [] } = artifact;
    const [first, ...rest] = parts;
    return {
      ...artifact,
      parts: first?.text === undefined ? [{ text: half }, ...parts] : [{ ...first, text: half + first.text }, ...rest],
    };
  }

  #holdHalf(artifact: Artifact): Artifact {
    const { parts = [] } = artifact;
    const last = parts.at(-1);
    if (!last || !endsInHalf(last) || this.#halves?.size === MAX_HALVES) return artifact;
    this.#halves = (this.#halves ?? new Map()).set(artifact.artifactId, halfOf(last));
    return { ...artifact, parts: parts.with(-1, withoutHalf(last)) };
  }
}
