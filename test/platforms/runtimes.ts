import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, beforeEach, inject } from 'vitest';
import { listen } from '../peers/listen.js';
import { CHROMIUM } from '../support/browser.ts';
import { http } from '../support/http.ts';
import { ENV, executable, RELEASES } from './install.js';

// A program's default export takes the test's settings and gives a fetch handler. Each runtime calls it at the top level.

export const APP = inject('app');

/** One file from `contents`, whose imports are those of the application. */
export async function bundle(contents, options) {
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: APP },
    bundle: true,
    write: false,
    format: 'esm',
    logLevel: 'silent',
    ...options,
  });
  return outputFiles[0].text;
}

/** Runs `command` among `files`, until it is closed. It must print its port as JSON. */
async function serve(files, command, ...args) {
  const cwd = mkdtempSync(join(APP, 'run-'));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  const child = spawn(command, args, { cwd, env: { ...process.env, ...ENV, NO_COLOR: '1' } });
  let output = '';
  const url = await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        output += text;
        const port = /"port":(\d+)}/.exec(output)?.[1];
        if (port) resolve(`http://127.0.0.1:${port}`);
      });
    }
    once(child, 'close').then(() => reject(new Error(`It ended before it listened:\n${output}`)), reject);
  });
  return {
    url,
    output: () => output,
    post: async (path, body) => (await http(url + path, { body })).text,
    close: () => child.kill('SIGKILL'),
  };
}

const workerd = (release, date, flags) => ({
  name: release.replace('@', ' '),
  isWorker: true,
  start(program, settings) {
    return this.serveModule(
      `import { waitUntil } from 'cloudflare:workers';
       import program from './${program}';
       export default { fetch: program({ ...${JSON.stringify(settings)}, waitUntil }) };`,
    );
  },
  async serveModule(source) {
    const worker = await bundle(
      source,
      // As wrangler bundles.
      { conditions: ['workerd', 'worker', 'browser'], external: ['cloudflare:workers'], target: 'es2024' },
    );
    const config = `using Workerd = import "/workerd/workerd.capnp";
      const config :Workerd.Config = (
        services = [
          (name = "main", worker = (
            modules = [(name = "worker.js", esModule = embed "worker.js")],
            compatibilityDate = "${date}",
            compatibilityFlags = ${JSON.stringify(flags)},
          )),
          (name = "internet", network = (allow = ["local"])),
        ],
        sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")],
      );`;
    const files = { 'worker.js': worker, 'config.capnp': config };
    return serve(files, executable(release), 'serve', 'config.capnp', '--control-fd=1');
  },
});

/** A runtime that resolves the package itself. `listening` is code that serves `handle` and gives the port. */
const unbundled = (command, listening) => (program, settings) => {
  const main = `import program from '../${program}';
    const handle = program(${JSON.stringify(settings)});
    console.log(JSON.stringify({ port: ${listening} }));`;
  return serve({ 'main.js': main }, ...command, 'main.js');
};

export const BUN_COMMAND = [executable(RELEASES.bun), '--no-install'];

export const SERVERS = [
  // Recent dates switch Node compatibility on by themselves.
  workerd(RELEASES.workerd, '2026-12-01', ['no_nodejs_compat', 'no_nodejs_compat_v2']),
  workerd(RELEASES.olderWorkerd, '2026-01-01', []),
  {
    name: 'Bun',
    isLikeNode: true,
    start: unbundled(BUN_COMMAND, "Bun.serve({ hostname: '127.0.0.1', port: 0, fetch: handle }).port"),
  },
  {
    name: 'Deno',
    start: unbundled(
      [executable(RELEASES.deno), 'run', '--allow-net=127.0.0.1,localhost', '--allow-read', '--allow-env'],
      "Deno.serve({ hostname: '127.0.0.1', port: 0, onListen() {} }, handle).addr.port",
    ),
  },
];

/** It cannot host, but runs a handler for the test as a server would. */
export const BROWSER = {
  name: 'Chromium',
  isMissing: !CHROMIUM,
  async start(program, settings) {
    const script = await bundle(
      `import program from './${program}'; globalThis.handle = program(${JSON.stringify(settings)});`,
    );
    const site = await listen(({ url }, response) =>
      url === '/main.js'
        ? response.setHeader('content-type', 'text/javascript').end(script)
        : response.setHeader('content-type', 'text/html').end('<script type="module" src="/main.js"></script>'),
    );
    const browser = await chromium.launch({ executablePath: CHROMIUM, args: ['--disable-gpu', '--disable-quic'] });
    const page = await browser.newPage();
    let output = '';
    page.on('pageerror', (error) => {
      output += `${error.stack}\n`;
    });
    await page.goto(site.url);
    return {
      output: () => output,
      post: (path, body) =>
        page.evaluate(
          async ([path, body]) => (await globalThis.handle(new Request(path, { method: 'POST', body }))).text(),
          [path, JSON.stringify(body)],
        ),
      close: () => Promise.all([browser.close(), site.close()]),
    };
  },
};

export const NODE = {
  name: 'Node',
  isLikeNode: true,
  start: unbundled(
    [process.execPath],
    `await new Promise(async (resolve) => {
       const server = (await import('node:http')).createServer(async (body, response) => {
         const request = new Request('http://127.0.0.1' + body.url, { method: 'POST', body, duplex: 'half' });
         response.end(await (await handle(request)).text());
       });
       server.listen(0, '127.0.0.1', () => resolve(server.address().port));
     })`,
  ),
};

/** Runs `program` for the tests of a suite. A test that fails shows what the runtime printed meanwhile. */
export function running(runtime, program, settings = () => ({})) {
  const started = {};
  beforeAll(async () => {
    Object.assign(started, await runtime.start(program, settings()));
  });
  afterAll(() => started.close?.());
  beforeEach(({ onTestFailed }) => {
    const { length } = started.output();
    onTestFailed(() => {
      if (started.output().length > length) console.error(started.output().slice(length));
    });
  });
  return started;
}
