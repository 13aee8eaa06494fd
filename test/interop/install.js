import { execFile } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const HERE = fileURLToPath(new URL('.', import.meta.url));
export const CACHE = join(HERE, '../../.a2a-interop/interop');

export async function run(command, args, cwd) {
  const { stdout } = await promisify(execFile)(command, args, { cwd }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

async function installPython(version) {
  const venv = join(CACHE, `python-${version}`);
  const requirements = join(HERE, `python/requirements-${version}.txt`);
  const stamp = join(venv, 'installed.txt');
  // A venv holds absolute paths, so a copy made elsewhere is stale too.
  const wanted = [venv, await run('python3', ['--version']), readFileSync(requirements, 'utf8')].join('\n');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return;
  await run('python3', ['-m', 'venv', '--clear', venv]);
  await run(join(venv, 'bin/python'), ['-m', 'pip', 'install', '--no-compile', '-r', requirements]);
  writeFileSync(stamp, wanted);
}

const buildGo = (major) =>
  run('go', ['build', '-buildvcs=false', '-o', join(CACHE, `go-${major}`), '.'], join(HERE, 'go', major));

/** Makes the Python environments and the Go programs, unless they are up to date. */
export async function setup() {
  await Promise.all([installPython('0.3'), installPython('1.0'), buildGo('v0'), buildGo('v2')]);
}
