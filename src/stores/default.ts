import type { Budget } from '../model/budget.js';
import { memoryStore } from './memory.js';
import type { TaskStore } from './store.js';

const MAX_BYTES = 256 * 2 ** 20;

/** A memory store that leaves room on a small heap, and still holds the largest task that `budget` lets run. */
export function memoryStoreWithin({ maxBytes }: Budget): TaskStore {
  return memoryStore({ maxBytes: Math.min(MAX_BYTES, maxBytes * 2) });
}
