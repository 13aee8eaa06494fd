import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { HERE } from './install.js';

const CLI = join(HERE, '../../dist/cli/main.js');
const FLAGS = ['--port', '0', '--grpc-port', '0', '--allow-webhook-host', '127.0.0.1'];

/** Starts `gateway` or `serve` on every binding, for longer than one test. */
export async function startProduct(args, env, flags = FLAGS) {
  const cwd = mkdtempSync(join(tmpdir(), 'a2a-interop-'));
  const child = spawn(process.execPath, [CLI, ...args, ...flags], { cwd, env: { ...process.env, ...env } });
  let log = '';
  child.stderr.on('data', (text) => {
    log += text;
  });
  const ended = once(child, 'close').then(() => rmSync(cwd, { recursive: true }));
  const [url] = (await Promise.race([once(createInterface(child.stdout), 'line'), ended])) ?? [];
  if (!url) throw new Error(`${args[0]} did not start: ${log}`);
  return {
    url,
    close() {
      child.kill('SIGKILL');
      return ended;
    },
  };
}
