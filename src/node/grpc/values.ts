import { type Budget, BYTES_PER_VALUE } from '../../model/budget.js';
import { A2aError } from '../../model/errors.js';

/** Counts the values that are built to read or write one message, and throws past the limit. */
export class ValueCounter {
  count = 0;
  readonly #max: number;

  /** They are built in one go, so the limit is lowered to what `budget` could ever take. */
  constructor(max: number, budget: Budget | undefined) {
    this.#max = budget ? Math.min(max, Math.floor(budget.maxRequestBytes / BYTES_PER_VALUE)) : max;
  }

  get left(): number {
    return this.#max - this.count;
  }

  add(count: number): void {
    this.count += count;
    if (this.count > this.#max) throw this.tooMany();
  }

  tooMany(): A2aError {
    return new A2aError('TOO_LARGE', `The message is past the limit of ${this.#max} values`);
  }
}
