import { sleep } from '../model/async.js';

const STORE_RETRIES_MS = [100, 400, 1000, 1500, 3000, 4000];
export const STORE_PATIENCE_MS = STORE_RETRIES_MS.reduce((sum, ms) => sum + ms);

/** Gives a store ten seconds to come back, which is enough for a database to restart. */
export async function withRetry<T>(
  work: () => Promise<T>,
  isTransient: (error: unknown) => boolean = () => true,
): Promise<T> {
  for (const ms of STORE_RETRIES_MS) {
    try {
      return await work();
    } catch (error) {
      if (!isTransient(error)) throw error;
      await sleep(ms);
    }
  }
  return work();
}
