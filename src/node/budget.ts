import { Budget } from '../model/budget.js';

/** A byte in flight is copied as it is decoded, saved and answered. */
const HEAP_PER_BYTE = 8;
const HEAP_PER_TASK = 128 * 1024;
const HEAP_PER_OPEN_CALL = 64 * 1024;
/** Bun's heap has no limit, and what it reports as one follows its use. */
const BUN_HEAP_BYTES = 2 ** 31;

let shared: Budget | undefined;

/** The one budget of all the servers in this process, from the limit on its heap. */
export function processBudget(): Budget {
  if (shared) return shared;
  const heap = process.versions.bun
    ? BUN_HEAP_BYTES
    : process.getBuiltinModule('node:v8').getHeapStatistics().heap_size_limit;
  shared = new Budget(
    Math.floor(heap / HEAP_PER_BYTE),
    Math.floor(heap / HEAP_PER_TASK),
    Math.floor(heap / HEAP_PER_OPEN_CALL),
  );
  return shared;
}
