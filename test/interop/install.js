import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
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

export async function installPython(version) {
  const venv = join(CACHE, `python-${version}`);
  const requirements = join(HERE, `python/requirements-${version}.txt`);
  // A venv holds absolute paths, so a copy made elsewhere is stale too.
  const inputs = [venv, await run('python3', ['--version']), readFileSync(requirements, 'utf8')];
  await unlessCurrent(venv, inputs, async () => {
    await run('python3', ['-m', 'venv', venv]);
    await run(join(venv, 'bin/python'), ['-m', 'pip', 'install', '--no-compile', '-r', requirements]);
  });
}

const buildGo = (major) =>
  run('go', ['build', '-buildvcs=false', '-o', join(CACHE, `go-${major}`), '.'], join(HERE, 'go', major));

/** Calls `make` to fill `folder` anew, unless it was last made from the same `inputs`. */
export async function unlessCurrent(folder, inputs, make) {
  const stamp = join(folder, 'installed.txt');
  const wanted = inputs.join('\n');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return;
  rmSync(folder, { recursive: true, force: true });
  await make();
  writeFileSync(stamp, wanted);
}

async function buildJava() {
  const source = join(HERE, 'java');
  const [lib, classes] = [join(CACHE, 'java/lib'), join(CACHE, 'java/classes')];
  const read = (name) => readFileSync(join(source, name), 'utf8');
  await unlessCurrent(lib, [read('pom.xml')], () =>
    run(
      'mvn',
      [
        '--batch-mode',
        '--quiet',
        `-Dmaven.repo.local=${join(CACHE, 'maven')}`,
        'org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies',
        '-DincludeScope=runtime',
        `-DoutputDirectory=${lib}`,
      ],
      source,
    ),
  );
  const files = readdirSync(source).filter((name) => name.endsWith('.java'));
  await unlessCurrent(classes, ['pom.xml', ...files].map(read), () =>
    run('javac', ['-proc:none', '-Xlint:all,-path', '-Werror', '-cp', join(lib, '*'), '-d', classes, ...files], source),
  );
}

/** Makes the Python environments and the Go and Java programs, unless they are up to date. */
export async function setup() {
  await Promise.all([installPython('0.3'), installPython('1.0'), buildGo('v0'), buildGo('v2'), buildJava()]);
}
