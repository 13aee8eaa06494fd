import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { vi } from 'vitest';
import { listen } from '../peers/listen.js';
import { scratchFolder, startProcess } from './cli.ts';
import { http } from './http.ts';

export async function freePort() {
  const server = await listen(() => {});
  await server.close();
  return Number(new URL(server.url).port);
}

/** Starts nginx until the test ends. `makeConfig` is given a free port, and gives the inside of the `http` block. */
export async function startNginx(makeConfig) {
  const [folder, port] = [scratchFolder(), await freePort()];
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path ${name};`);
  const config = `daemon off; master_process off; pid pid; events {}
    http { access_log off; ${temporary.join(' ')} ${makeConfig(port)} }`;
  writeFileSync(join(folder, 'nginx.conf'), config);
  const nginx = startProcess('nginx', ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr']);
  const url = `http://127.0.0.1:${port}`;
  await Promise.race([
    vi.waitFor(() => http(`${url}/healthz`), 10_000),
    nginx.exited.then(({ stderr }) => Promise.reject(new Error(stderr))),
  ]);
  return { ...nginx, url };
}
