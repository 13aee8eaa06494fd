import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { brokenLinks } from '../docs/pages.ts';
import { ROOT, scratchFolder, writeFiles } from '../support/cli.ts';
import { install, pack, run } from '../support/install.ts';

const BUILT = /^dist\/.*\.(c?js|d\.c?ts)$/;
const WRITTEN = /^(package\.json|[A-Z]+\.md|docs\/.*\.(md|png|svg)|examples\/.*\.(md|js|ts)|examples\/tsconfig\.json)$/;

test('the installed package has working links, and nothing but the build, docs and examples', {
  timeout: 300_000,
}, async () => {
  const app = await install(scratchFolder(), await pack(scratchFolder()));
  const root = join(app, 'node_modules/a2a-interop');
  const files = readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(root, join(entry.parentPath, entry.name)))
    .filter((file) => !file.startsWith('node_modules/'));

  const pages = files.filter((file) => file.endsWith('.md'));
  expect(pages).toEqual(
    expect.arrayContaining(['README.md', 'docs/reference/api/README.md', 'examples/notary/README.md']),
  );
  expect.soft(pages.flatMap((page) => brokenLinks(root, page).map((link) => `${page}: ${link}`))).toEqual([]);

  const tracked = (await run(ROOT, 'git', 'ls-files')).split('\n');
  const isExpected = (file) => BUILT.test(file) || (WRITTEN.test(file) && tracked.includes(file));
  expect.soft(files.filter((file) => !isExpected(file))).toEqual([]);

  const isPrivate = (text) => text.includes(ROOT) || /-----BEGIN [A-Z ]*PRIVATE KEY-----\s+\w{20}/.test(text);
  expect(files.filter((file) => isPrivate(readFileSync(join(root, file), 'utf8')))).toEqual([]);
});

test('the keys and stores that running an example leaves behind are not packed', { timeout: 120_000 }, async () => {
  const copy = dirname(await pack(scratchFolder()));
  writeFiles(copy, { 'examples/notary/.notary/key.pem': 'key', 'examples/hosting/.a2a-interop/secret': 'secret' });
  const [{ files }] = JSON.parse(await run(copy, 'npm', 'pack', '--dry-run', '--json'));
  const paths = files.map(({ path }) => path);
  expect(paths).toContain('examples/notary/agent.ts');
  expect(paths.filter((path) => path.includes('/.'))).toEqual([]);
});
