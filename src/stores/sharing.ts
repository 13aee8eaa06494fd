import type { TaskStore } from './store.js';

const storeUsers = new WeakMap<TaskStore, number>();

/**
 * Counts a reference to the store. The function that it returns releases that, and closes the store after the last one.
 */
export function retainStore(store: TaskStore): () => Promise<void> {
  storeUsers.set(store, (storeUsers.get(store) ?? 0) + 1);
  return async () => {
    const users = (storeUsers.get(store) ?? 1) - 1;
    storeUsers.set(store, users);
    if (users === 0) await store.close();
  };
}
