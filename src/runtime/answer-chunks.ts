import type { TaskIds } from '../model/events.js';
import { ANSWER_PREFIX, hasText } from '../model/parts.js';
import type { StreamResponse } from '../model/task.js';
import type { Journal } from './journal.js';

/** Turns the strings that an agent yields in one turn into the chunks of an artifact. */
export class AnswerChunks {
  /** The latest chunk, until one has been marked as the last. */
  #open: StreamResponse | undefined;
  /** Ends the artifact's id, if the turn has had another before it. */
  #suffix = '';

  /** `firstEvent` is the number of the turn's first event, which makes the artifact's id unique in its task. */
  constructor(
    private readonly ids: TaskIds,
    private readonly firstEvent: number,
  ) {}

  get isOpen(): boolean {
    return this.#open !== undefined;
  }

  next(text: string): StreamResponse {
    const { taskId, contextId } = this.ids;
    const parts = [{ text }];
    const artifactId = ANSWER_PREFIX + this.firstEvent + this.#suffix;
    this.#open = this.#open
      ? { artifactUpdate: { taskId, contextId, artifact: { artifactId, parts }, append: true } }
      : { artifactUpdate: { taskId, contextId, artifact: { artifactId, name: 'answer', parts } } };
    return this.#open;
  }

  /** Strings that follow the text of a delegate, or of a branch of `all`, must be read after it, so they start a new artifact. */
  splitAt({ artifactUpdate }: StreamResponse, journal: Journal, hasDelegated: boolean): void {
    if (!this.#open || !artifactUpdate || artifactUpdate.append || !hasText(artifactUpdate.artifact.parts)) return;
    if (!hasDelegated && !artifactUpdate.artifact.artifactId.startsWith(ANSWER_PREFIX)) return;
    this.close(journal);
    this.#suffix = `.${journal.count}`;
  }

  /** Sets `lastChunk` on the latest chunk or, if that has been sent already, on an empty one after it. */
  close(journal: Journal): void {
    if (!this.#open) return;
    const isUnsaved = journal.isUnsaved(this.#open);
    const last = isUnsaved ? this.#open : this.next('');
    Object.assign(last.artifactUpdate ?? {}, { lastChunk: true });
    if (!isUnsaved) journal.note(last);
    this.#open = undefined;
  }
}
