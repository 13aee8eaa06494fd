import { mkdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { sleep } from '../../model/async.js';
import type { UsageStore } from '../../stores/store.js';

/** A lock this old was left by a process that died. */
const STALE_LOCK_MS = 10_000;
const LOCK_RETRY_MS = 20;

/** A JSON file for each agent. Several processes may share the folder. */
export function usageFiles(given: string): UsageStore {
  const folder = resolve(given);
  const fileOf = (key: string) => join(folder, `${key}.json`);
  const read = (key: string) =>
    readFile(fileOf(key), 'utf8').catch((error) => (error.code === 'ENOENT' ? undefined : Promise.reject(error)));
  return {
    read,
    async update(key, change) {
      const file = fileOf(key);
      await mkdir(folder, { recursive: true });
      await withLock(`${file}.lock`, async () => {
        // It names callers.
        await writeFile(`${file}.draft`, change(await read(key)), { mode: 0o600, flush: true });
        await rename(`${file}.draft`, file);
      });
    },
  };
}

async function withLock(lock: string, work: () => Promise<void>): Promise<void> {
  while (!(await tryLock(lock))) {
    const held = await stat(lock).catch(() => undefined);
    if (held && Math.abs(Date.now() - held.mtimeMs) > STALE_LOCK_MS) await rm(lock, { force: true });
    else await sleep(LOCK_RETRY_MS, { background: true });
  }
  await work().finally(() => rm(lock, { force: true }));
}

function tryLock(lock: string): Promise<boolean> {
  return writeFile(lock, '', { flag: 'wx' }).then(
    () => true,
    (error) => (error.code === 'EEXIST' ? false : Promise.reject(error)),
  );
}
