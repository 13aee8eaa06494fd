import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { createPathsMatcher, parseTsconfig } from 'get-tsconfig';

const DECLARATIONS = /\.d\.[cm]?ts$/;

/**
 * The tsconfig for jiti to take `paths` from. One that leads to a `.d.ts` file only gives a package its types, and jiti
 * would run that file in place of the package. It reads `paths` only from a file, so it then gets a copy without those.
 */
export function runnableTsconfig(path: string): string {
  const config = parseTsconfig(path);
  const { paths = {}, baseUrl } = config.compilerOptions ?? {};
  if (!Object.values(paths).some((targets) => targets.some((target) => DECLARATIONS.test(target)))) return path;

  // Matched against itself, a pattern gives its targets as absolute paths.
  const match = createPathsMatcher({ path, config });
  const runnable = Object.keys(paths).map((key) => [key, match?.(key).filter((to) => !DECLARATIONS.test(to))]);
  const compilerOptions = { paths: Object.fromEntries(runnable), baseUrl: baseUrl && resolve(dirname(path), baseUrl) };
  const folder = mkdtempSync(join(tmpdir(), 'a2a-interop-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  const copy = join(folder, 'tsconfig.json');
  writeFileSync(copy, JSON.stringify({ compilerOptions }));
  return copy;
}
