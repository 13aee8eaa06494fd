import { expect, test } from 'vitest';
import { ROOT, runCli } from '../support/cli.ts';
import { brokenLinks, MANUAL, PAGES, read } from './pages.ts';

test.each(PAGES)('the links of %s lead somewhere', (page) => {
  expect(brokenLinks(ROOT, page)).toEqual([]);
});

test('the index lists every page', () => {
  const pages = MANUAL.filter((page) => page.startsWith('docs/') && !/^docs\/README|\/api\/(?!README)/.test(page));
  expect(pages.filter((page) => !read('docs/README.md').includes(`(${page.slice('docs/'.length)})`))).toEqual([]);
});

test('every flag of every command is in the docs', async () => {
  const docs = MANUAL.filter((page) => page.startsWith('docs/'))
    .map(read)
    .join('\n');
  const commands = [...(await runCli(['--help'])).stdout.matchAll(/^ {2}(\w+) \[options\]/gm)].map(([, name]) => name);
  const help = await Promise.all(commands.map((command) => runCli([command, '--help'])));
  const flags = help.flatMap(({ stdout }) => stdout.match(/^ {2}--[\w-]+/gm)).map((flag) => flag.trim());
  expect(flags.length).toBeGreaterThan(10);
  expect(flags.filter((flag) => !docs.includes(flag))).toEqual([]);
});
