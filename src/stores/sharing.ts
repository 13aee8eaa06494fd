import type { TaskStore } from './store.js';

const storeUsers = new WeakMap<TaskStore, number>();

/** Gives the means to let go of the store, which closes it if no other agent has it. */
export function retainStore(store: TaskStore): () => Promise<void> {
  storeUsers.set(store, (storeUsers.get(store) ?? 0) + 1);
  return async () => {
    const users = (storeUsers.get(store) ?? 1) - 1;
    storeUsers.set(store, users);
    if (users === 0) await store.close();
  };
}
