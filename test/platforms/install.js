import { cpSync, existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT } from '../support/cli.ts';
import { install, pack, run } from '../support/install.ts';

const CACHE = join(ROOT, '.a2a-interop/platforms');

export const RELEASES = {
  workerd: 'workerd@1.20261217.1',
  // This one refuses an AbortController at the top level, and any use of one that another request made.
  olderWorkerd: 'workerd@1.20260114.0',
  bun: 'bun@1.5.0',
  deno: 'deno@2.9.6',
};

export const executable = (release) => join(CACHE, release, 'node_modules/.bin', release.split('@')[0]);

/** No runtime looks for updates, reports crashes or writes to the home folder. */
export const ENV = {
  DO_NOT_TRACK: '1',
  DENO_NO_UPDATE_CHECK: '1',
  DENO_DIR: join(CACHE, 'deno-cache'),
  BUN_RUNTIME_TRANSPILER_CACHE_PATH: '0',
};

async function installRuntime(release) {
  const folder = join(CACHE, release);
  const stamp = join(folder, 'installed.txt');
  if (existsSync(stamp)) return;
  await install(folder, release);
  writeFileSync(stamp, await run(folder, executable(release), '--version'));
}

/** Installs the runtimes, unless they are there, and the packed package in an application that has the programs. */
export async function setup({ provide }) {
  Object.assign(process.env, ENV);
  await Promise.all(Object.values(RELEASES).map(installRuntime));
  // Outside the checkout, so that nothing resolves to its node_modules.
  const folder = mkdtempSync(join(tmpdir(), 'a2a-interop-'));
  const tarball = await pack(folder);
  const app = await install(join(folder, 'app'), tarball);
  cpSync(join(ROOT, 'test/platforms/programs'), app, { recursive: true });
  provide('tarball', tarball);
  provide('app', app);
  return () => rmSync(folder, { recursive: true });
}
