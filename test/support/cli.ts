import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { http } from './http.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(ROOT, 'dist/cli/main.js');

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'a2a-interop-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function writeFiles(folder, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

export const folderWith = (files) => writeFiles(scratchFolder(), files);

/** Starts a program, which is killed when the test ends. */
export function startProcess(command, args, { env, ...options } = {}) {
  const child = spawn(command, args, { ...options, env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const exited = once(child, 'close').then(([status]) => ({ status, ...output }));
  onTestFinished(() => {
    child.kill('SIGKILL');
  });
  const printed = (pattern, name = 'stdout') =>
    new Promise((resolve, reject) => {
      const look = () => pattern.test(output[name]) && resolve(pattern.exec(output[name]));
      child[name].on('data', look);
      look();
      exited.then(() => reject(new Error(`It ended without printing ${pattern}:\n${output.stdout}${output.stderr}`)));
    });
  return { child, output, exited, printed };
}

export const startCli = (args, options) => startProcess(process.execPath, [CLI, ...args], options);

export function runCli(args, { input = '', ...options } = {}) {
  const { child, exited } = startCli(args, options);
  child.stdin.on('error', () => {}).end(input);
  return exited;
}

/** Starts `gateway` or `serve` on a free port. */
export async function startServer(args, options) {
  const started = startCli(args.includes('--port') ? args : [...args, '--port', '0'], options);
  const [url] = await started.printed(/https?:\S+(?=\n)/);
  return { ...started, url };
}

export async function startWithAdmin(args) {
  const server = await startServer([...args, '--admin-port', '0', '--usage-folder', scratchFolder()]);
  const [, admin] = await server.printed(/"adminUrl":"(.*?)"/, 'stderr');
  return { ...server, admin, metrics: async () => (await http(new URL('/metrics', admin))).text };
}
