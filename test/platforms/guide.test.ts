import { mkdtempSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { chromium } from 'playwright-core';
import { expect, test } from 'vitest';
import { blocksOf, PAGES, read } from '../docs/pages.ts';
import { listen } from '../peers/listen.js';
import { CHROMIUM } from '../support/browser.ts';
import { folderWith, ROOT, runCli, startProcess, startServer, writeFiles } from '../support/cli.ts';
import { closing } from '../support/mock-agent.ts';
import { ENV, executable, RELEASES } from './install.js';
import { APP, SERVERS } from './runtimes.ts';

const GUIDE = 'docs/guides/runtimes.md';
const ANSWER = 'You said: hello';
const PROGRAMS = {
  deno: executable(RELEASES.deno),
  bun: executable(RELEASES.bun),
  'npx esbuild': join(ROOT, 'node_modules/.bin/esbuild'),
};

/** A folder of the application with the guide's files, in which `from` is replaced. */
function project(from = 'port: 8080', to = 'port: 0') {
  const files = blocksOf(GUIDE).flatMap(({ file, code }) => (file ? [[file, code.replace(from, to)]] : []));
  return writeFiles(mkdtempSync(join(APP, 'guide-')), Object.fromEntries(files));
}

/** Starts the guide's command that gives `file` to `program`. */
function startCommand(program, file, cwd) {
  const [, args] = new RegExp(`^${program} (.*${file}.*)`, 'm').exec(read(GUIDE));
  return startProcess(PROGRAMS[program], args.split(' '), { cwd, env: { ...ENV, NO_COLOR: '1' } });
}

const expectAnswer = async (url) =>
  expect(await runCli(['send', url, 'hello'])).toMatchObject({ status: 0, stdout: `${ANSWER}\n` });

test('these tests run every example that test/examples leaves out', () => {
  const left = PAGES.filter((page) => !/tutorial|\/api\//.test(page))
    .flatMap(blocksOf)
    .filter(({ language, code }) => /^[jt]s$/.test(language) && /\b(Deno|Bun|document)\./.test(code));
  expect(left.map(({ page, file }) => [page, file])).toEqual(
    ['deno-server.ts', 'bun-server.ts', 'page.ts'].map((file) => [GUIDE, file]),
  );
});

test.each(SERVERS.filter(({ isWorker }) => isWorker))('the Worker answers on $name', async (runtime) => {
  const worker = await runtime.serveModule(`export { default } from './${basename(project())}/worker.ts';`);
  await expectAnswer(closing(worker).url);
});

test.each([
  ['deno', 'stderr'],
  ['bun', 'stdout'],
])('the server for %s answers', async (program, stream) => {
  const { printed } = startCommand(program, `${program}-server.ts`, project());
  const [, url] = await printed(/Listening on (\S+)\s/, stream);
  await expectAnswer(url);
});

test("the server for Deno passes Deno's own type check", async () => {
  const { exited } = startProcess(PROGRAMS.deno, ['check', 'deno-server.ts'], { cwd: project(), env: ENV });
  expect(await exited).toMatchObject({ status: 0 });
});

test.skipIf(!CHROMIUM)('the page shows the answer of an agent on another origin', async () => {
  let script;
  const site = closing(
    await listen(({ url }, response) =>
      url === '/page.js'
        ? response.setHeader('content-type', 'text/javascript').end(script)
        : response.setHeader('content-type', 'text/html').end(/<script.*<\/script>/.exec(read(GUIDE))[0]),
    ),
  );
  const agent = await startServer(['serve', 'agent.ts', '--cors-origin', site.url], { cwd: project() });
  const cwd = project('http://localhost:8080', agent.url);
  expect(await startCommand('npx esbuild', 'page.ts', cwd).exited).toMatchObject({ status: 0 });
  script = readFileSync(join(cwd, 'page.js'));

  const browser = closing(await chromium.launch({ executablePath: CHROMIUM, args: ['--disable-gpu'] }));
  const page = await browser.newPage();
  await page.goto(site.url);
  await expect.poll(() => page.textContent('body')).toBe(ANSWER);
});

test('the bundle runs in a folder that has nothing else', async () => {
  const source = project();
  expect(await startCommand('npx esbuild', 'main.ts', source).exited).toMatchObject({ status: 0 });
  const cwd = folderWith({ 'main.mjs': readFileSync(join(source, 'main.mjs')) });
  const { exited } = startProcess(process.execPath, ['main.mjs'], { cwd });
  expect(await exited).toEqual({ status: 0, stdout: `${ANSWER}\n`, stderr: '' });
});
