const MAX_ENTRIES = 1000;

/** Makes each key's value once. Past its limit, it forgets the oldest. */
export class BoundedCache<Value> {
  readonly #values = new Map<string, Value>();

  get(key: string, create: (key: string) => Value): Value {
    if (!this.#values.has(key)) {
      this.#values.set(key, create(key));
      if (this.#values.size > MAX_ENTRIES) this.#values.delete(this.#values.keys().next().value as string);
    }
    return this.#values.get(key) as Value;
  }
}
