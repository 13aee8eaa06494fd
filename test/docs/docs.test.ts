import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { startStockAgent } from '../peers/index.js';
import { ROOT, runCli, scratchFolder, startProcess } from '../support/cli.ts';
import { closing } from '../support/mock-agent.ts';

const pages = ['README.md', ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)].filter((page) =>
  page.endsWith('.md'),
);
const read = (page) => readFileSync(join(ROOT, page), 'utf8');
const examples = pages.flatMap((page) =>
  [...read(page).matchAll(/^```js\n(.*?)^```/gms)].map(([, code], index) => ({ page, index, code })),
);

test.each(examples)('example $index of $page runs, and prints what its comments say', async ({ code }) => {
  const agent = closing(await startStockAgent({ version: '0.3' }));
  const cwd = scratchFolder();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/a2a-interop'));
  for (const name of ['express', '@google', 'ai', 'zod'])
    symlinkSync(join(ROOT, 'node_modules', name), join(cwd, 'node_modules', name));
  writeFileSync(join(cwd, 'example.mjs'), code.replaceAll('http://localhost:9999', agent.url));
  const stdout = [...code.matchAll(/console\.log\(.*\); \/\/ (.*)/g)].map(([, line]) => `${line}\n`).join('');
  const models = code.includes("from 'ai'") ? ['--import', join(ROOT, 'test/fixtures/ai-provider.js')] : [];
  const result = await startProcess(process.execPath, [...models, 'example.mjs'], { cwd }).exited;
  // An example that shows a refusal has its server log that.
  expect({ ...result, stderr: result.stderr.replace(/^.*"msg":"a call (failed|was refused)".*\n/gm, '') }).toEqual({
    status: 0,
    stdout,
    stderr: '',
  });
});

test.each(pages)('the links of %s lead somewhere', (page) => {
  const anchors = (target) =>
    [...read(target).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = [...read(page).matchAll(/\]\((?!http)([^)#]*)#?([^)]*)\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchors(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('every flag of every command is in the docs', async () => {
  const docs = pages.map(read).join('\n');
  const commands = [...(await runCli(['--help'])).stdout.matchAll(/^ {2}(\w+) \[options\]/gm)].map(([, name]) => name);
  const help = await Promise.all(commands.map((command) => runCli([command, '--help'])));
  const flags = help.flatMap(({ stdout }) => stdout.match(/^ {2}--[\w-]+/gm)).map((flag) => flag.trim());
  expect(flags.length).toBeGreaterThan(10);
  expect(flags.filter((flag) => !docs.includes(flag))).toEqual([]);
});
