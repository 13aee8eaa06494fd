import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ROOT } from './cli.ts';

export async function run(cwd, command, ...args) {
  // The variables that npm gives its scripts would point a nested npm back at the checkout.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|config_local_prefix|lifecycle)|^VITEST/.test(name)),
  );
  const { stdout } = await promisify(execFile)(command, args, { cwd, env, maxBuffer: 2 ** 26 }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

/** The working tree as a new git repository, with nothing built or installed. */
export async function copyCheckout(folder) {
  const files = await run(ROOT, 'git', 'ls-files', '--cached', '--others', '--exclude-standard');
  for (const file of files.trim().split('\n'))
    if (existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(folder, file));
  await run(folder, 'git', 'init', '-q');
  await run(folder, 'git', 'add', '.');
  await run(folder, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-qm', 'Copy');
  return folder;
}

/** Packs what is built. It packs a copy, since packing builds again while other tests are running the build. */
export async function pack(folder) {
  const copy = join(folder, 'package');
  const { default: manifest } = await import('../../package.json');
  for (const name of [...manifest.files, 'README.md']) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  writeFileSync(join(copy, 'package.json'), JSON.stringify({ ...manifest, scripts: {} }));
  return join(copy, (await run(copy, 'npm', 'pack', '--silent')).trim());
}

export async function install(folder, ...packages) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'package.json'), '{ "type": "module", "private": true }');
  await run(folder, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', ...packages);
  return folder;
}
