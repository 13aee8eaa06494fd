import { chmodSync, mkdirSync, realpathSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { cacheFolder } from '../../src/cli/serve/cache-folder.ts';
import { scratchFolder } from '../support/cli.ts';

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

function cacheHome() {
  const home = realpathSync(scratchFolder());
  vi.stubEnv('XDG_CACHE_HOME', home);
  return home;
}

test("the cache is the user's own, and closed to others", () => {
  const folder = join(cacheHome(), 'a2a-interop/modules');
  expect([cacheFolder(), statSync(folder).mode & 0o777, cacheFolder()]).toEqual([folder, 0o700, folder]);
});

test.each([
  ['it cannot be made', (home) => writeFileSync(join(home, 'a2a-interop'), '')],
  ['others can write to it', () => chmodSync(cacheFolder(), 0o777)],
  ['others can replace it', (home) => chmodSync(home, 0o777)],
  ["it is another user's", () => vi.spyOn(process, 'geteuid').mockReturnValue(process.getuid() + 1)],
  [
    'it is a link to an open folder',
    (home) => {
      const open = scratchFolder();
      chmodSync(open, 0o1777);
      mkdirSync(join(home, 'a2a-interop'));
      symlinkSync(open, join(home, 'a2a-interop/modules'));
    },
  ],
])('there is no cache if %s', (_name, spoil) => {
  spoil(cacheHome());
  expect(cacheFolder()).toBe(false);
});
