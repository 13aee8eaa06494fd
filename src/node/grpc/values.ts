import { type Budget, BYTES_PER_VALUE } from '../../model/budget.js';
import { A2aError } from '../../model/errors.js';

const CHARGE_EVERY = 65_536;

/** Counts the values that are built to read or write one message, and throws past the limit. */
export class ValueCounter {
  #count = 0;
  #charged = 0;
  readonly #max: number;

  /**
   * The limit is lowered to what `budget` could ever take. `charge` is given the bytes that more values cost while they
   * are being built, so that it can refuse the rest.
   */
  constructor(
    max: number,
    budget: Budget | undefined,
    private readonly charge?: (bytes: number) => void,
  ) {
    this.#max = budget ? Math.min(max, Math.floor(budget.maxRequestBytes / BYTES_PER_VALUE)) : max;
  }

  get left(): number {
    return this.#max - this.#count;
  }

  add(count: number): void {
    this.#count += count;
    if (this.#count > this.#max) throw this.tooMany();
    if (this.#count - this.#charged >= CHARGE_EVERY) this.chargeRest();
  }

  chargeRest(): void {
    const values = this.#count - this.#charged;
    this.#charged = this.#count;
    if (values > 0) this.charge?.(values * BYTES_PER_VALUE);
  }

  tooMany(): A2aError {
    return new A2aError('TOO_LARGE', `The message is past the limit of ${this.#max} values`);
  }
}
