import { type AgentOutput, artifact } from '../../model/agent.js';
import { sha256 } from '../../model/hash.js';
import { textToBase64, toFilePart } from './parts.js';
import type { AdkEvent, AdkRunner, SessionKey } from './types.js';

/** Sends the files that a run saves with ADK's artifact service. An event has only their names and versions. */
export class SavedFiles {
  readonly #versions = new Map<string, number>();

  constructor(
    private readonly runner: AdkRunner,
    private readonly session: SessionKey,
    private readonly isSent: (filename: string) => boolean = () => true,
  ) {}

  get hasAny(): boolean {
    return this.#versions.size > 0;
  }

  async *take({ actions, author }: AdkEvent): AsyncGenerator<AgentOutput> {
    for (const [filename, version] of Object.entries(actions?.artifactDelta ?? {})) {
      // All the chunks of a response have the same actions.
      if (this.#versions.get(filename) === version || !this.isSent(filename)) continue;
      const saved = await this.runner.artifactService?.loadArtifact({ ...this.session, filename, version });
      // The agent has deleted it since.
      if (!saved) continue;
      this.#versions.set(filename, version);
      const part = toFilePart(saved) ?? { raw: textToBase64(saved.text ?? ''), mediaType: 'text/plain' };
      // The id is the same for each version, so the task keeps the latest.
      const artifactId = `file-${sha256(filename)}`;
      yield artifact({ ...part, filename }, { artifactId, name: filename, metadata: { adk_author: author } });
    }
  }
}
