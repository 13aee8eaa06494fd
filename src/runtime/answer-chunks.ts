import type { TaskIds } from '../model/events.js';
import { ANSWER_PREFIX } from '../model/parts.js';
import type { StreamResponse } from '../model/task.js';
import type { Journal } from './journal.js';

/** Turns the strings that an agent yields in one turn into the chunks of one artifact. */
export class AnswerChunks {
  /** The latest chunk, until one has been marked as the last. */
  #open: StreamResponse | undefined;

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
    const artifactId = ANSWER_PREFIX + this.firstEvent;
    this.#open = this.#open
      ? { artifactUpdate: { taskId, contextId, artifact: { artifactId, parts }, append: true } }
      : { artifactUpdate: { taskId, contextId, artifact: { artifactId, name: 'answer', parts } } };
    return this.#open;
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
