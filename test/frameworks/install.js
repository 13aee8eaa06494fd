import { copyFileSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { installPython as installStockPython, unlessCurrent } from '../interop/install.js';
import { run } from '../support/install.ts';

export const HERE = fileURLToPath(new URL('.', import.meta.url));
export const CACHE = join(HERE, '../../.a2a-interop/frameworks');

const UV = 'uv==0.14.0';
/** Each .txt is made from its .in by `uv pip compile --no-header --no-annotate --python-version 3.11`. */
const REQUIREMENTS = join(HERE, 'python/requirements');

/** The frameworks' requirements conflict, so each has an environment. uv makes them several times faster than pip. */
async function installPythonFrameworks() {
  const python = await run(HERE, 'python3', '--version');
  const tools = join(CACHE, 'uv');
  await unlessCurrent(tools, [UV], () => run(HERE, 'python3', '-m', 'pip', 'install', '--target', tools, UV));
  const uv = (...args) => run(HERE, join(tools, 'bin/uv'), '--cache-dir', join(CACHE, 'uv-cache'), ...args);
  const install = (file) => {
    const venv = join(CACHE, basename(file, '.txt'));
    const requirements = join(REQUIREMENTS, file);
    return unlessCurrent(venv, [venv, python, readFileSync(requirements, 'utf8')], async () => {
      await uv('venv', '--no-python-downloads', '--python', 'python3', venv);
      await uv('pip', 'sync', '--python', venv, requirements);
    });
  };
  const files = readdirSync(REQUIREMENTS).filter((file) => file.endsWith('.txt'));
  await Promise.all(files.map(install));
}

/** Mastra needs Node 22, which comes with it as the `node` package. */
function installMastra() {
  const folder = join(CACHE, 'mastra');
  const files = ['package.json', 'package-lock.json'];
  const inputs = files.map((name) => readFileSync(join(HERE, 'mastra', name), 'utf8'));
  return unlessCurrent(folder, inputs, async () => {
    mkdirSync(folder, { recursive: true });
    for (const name of files) copyFileSync(join(HERE, 'mastra', name), join(folder, name));
    await run(folder, 'npm', 'ci', '--prefer-offline', '--no-audit', '--no-fund');
  });
}

/** Installs the frameworks and the stock Python clients, unless they are up to date. */
export async function setup() {
  await Promise.all([installPythonFrameworks(), installMastra(), installStockPython('0.3'), installStockPython('1.0')]);
}
