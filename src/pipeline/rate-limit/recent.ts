/** A map that keeps at most `max` entries, and at least the half that were set last. */
export class RecentMap<Value> {
  #young = new Map<string, Value>();
  #old = new Map<string, Value>();

  constructor(
    private readonly max: number,
    private readonly onEvict?: (key: string) => void,
  ) {}

  get(key: string): Value | undefined {
    return this.#young.get(key) ?? this.#old.get(key);
  }

  set(key: string, value: Value): void {
    this.#old.delete(key);
    this.#young.set(key, value);
    if (this.#young.size < this.max / 2) return;
    for (const evicted of this.#old.keys()) this.onEvict?.(evicted);
    this.#old = this.#young;
    this.#young = new Map();
  }

  delete(key: string): void {
    this.#young.delete(key);
    this.#old.delete(key);
  }
}
