import { errorWithTaskId } from '../../model/errors.js';
import { answerTooLarge } from './errors.js';
import type { HttpRequest } from './request.js';
import { TaskIdFinder } from './task-id.js';

/** Gathers an answer within its limits. If that fails after a message has run, the error names the task. */
export class AnswerBody {
  #chunks: Uint8Array[] = [];
  #bytes = 0;
  #reserved = 0;
  /** Set once the answer is refused, while the rest of it is skimmed for the id. */
  #refusal: unknown;
  #finder: TaskIdFinder | undefined;

  constructor(private readonly request: HttpRequest) {}

  add(chunk: Uint8Array): void {
    const { maxBytes, reservation, runsTask } = this.request;
    this.#bytes += chunk.length;
    this.#chunks.push(chunk);
    try {
      if (this.#refusal) throw this.#refusal;
      if (this.#bytes > maxBytes) throw answerTooLarge(maxBytes);
      reservation?.addAnswer(chunk.length);
      this.#reserved += chunk.length;
    } catch (error) {
      this.#refusal = this.explain(error);
      if (!runsTask || this.#finder?.id || this.#bytes > 2 * maxBytes) throw this.#refusal;
    }
  }

  /** All of it, once it has ended. */
  take(): Uint8Array[] {
    if (this.#refusal) throw this.#refusal;
    return this.#drop();
  }

  /** Gives the answer up, and gives `error` with the task's id if that has come. */
  explain(error: unknown): unknown {
    const chunks = this.#drop();
    if (!this.request.runsTask) return error;
    this.#finder ??= new TaskIdFinder();
    for (const chunk of chunks) this.#finder.write(chunk);
    return errorWithTaskId(error, this.#finder.id);
  }

  #drop(): Uint8Array[] {
    const chunks = this.#chunks;
    this.request.reservation?.addAnswer(-this.#reserved, false);
    this.#chunks = [];
    this.#reserved = 0;
    return chunks;
  }
}
