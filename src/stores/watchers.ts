import type { ChangeListener } from './store.js';

/** The listeners that `TaskStore.watch` has registered. */
export class Watchers {
  readonly #listeners = new Set<ChangeListener>();

  add(listener: ChangeListener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  readonly notify: ChangeListener = (taskId) => {
    for (const listener of this.#listeners) listener(taskId);
  };
}
