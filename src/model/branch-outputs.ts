import type { AgentOutput } from './agent.js';
import { ANSWER_PREFIX, hasText } from './parts.js';
import type { Part } from './task.js';

type ArtifactOutput = Extract<AgentOutput, { artifactUpdate: object }>;

/** Gives the chunks of one branch of `all` artifacts of their own. Left without ids, those of all branches would mix. */
export class BranchOutputs {
  /** The artifact that the branch's strings are streaming into. */
  #answerId: string | undefined;
  #lastArtifactId: string | undefined;

  *take(output: AgentOutput): Generator<AgentOutput> {
    if (typeof output === 'string') return yield output && this.#chunk(output, false);
    const update = (output as ArtifactOutput | undefined)?.artifactUpdate;
    if (!update?.artifact) return yield output;
    const { artifact, append } = update;
    // Strings that follow this text must be read after it.
    if (!append && Array.isArray(artifact.parts) && hasText(artifact.parts as Part[])) yield* this.close();
    const artifactId = artifact.artifactId || (append && this.#lastArtifactId) || crypto.randomUUID();
    this.#lastArtifactId = artifactId;
    yield artifact.artifactId ? output : { artifactUpdate: { ...update, artifact: { ...artifact, artifactId } } };
  }

  *close(): Generator<AgentOutput> {
    if (this.#answerId) yield this.#chunk('', true);
    this.#answerId = undefined;
  }

  #chunk(text: string, lastChunk: boolean): AgentOutput {
    const append = this.#answerId !== undefined;
    this.#answerId ??= ANSWER_PREFIX + crypto.randomUUID();
    this.#lastArtifactId = this.#answerId;
    const artifact = { artifactId: this.#answerId, name: append ? undefined : 'answer', parts: [{ text }] };
    return { artifactUpdate: { artifact, append, lastChunk } };
  }
}
