import { cpSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { blocksOf } from '../docs/pages.ts';
import { listen } from '../peers/listen.js';
import { ROOT, scratchFolder, startProcess } from '../support/cli.ts';
import { pack, run } from '../support/install.ts';

async function freePort() {
  const server = await listen(() => {});
  await server.close();
  return new URL(server.url).port;
}

test('the tutorial works as written, in an empty folder with the packed package', { timeout: 300_000 }, async () => {
  const cwd = scratchFolder();
  const tarball = await pack(scratchFolder());
  cpSync(tarball, join(cwd, basename(tarball)));
  const ports = { 8080: await freePort(), 8081: await freePort() };
  const blocks = blocksOf('docs/tutorial.md').map((block) => ({
    ...block,
    code: block.code.replace(/808[01]/g, (port) => ports[port]),
  }));
  const checkTypes = (file) =>
    run(
      cwd,
      join(ROOT, 'node_modules/.bin/tsc'),
      ...['--strict', '--noEmit', '--skipLibCheck', '--allowImportingTsExtensions', '--module', 'nodenext'],
      ...['--typeRoots', join(ROOT, 'node_modules/@types'), '--types', 'node', file],
    );

  let watching;
  let outputs = 0;
  for (const { language, code, file, index } of blocks) {
    if (language === 'ts') {
      const reloads = () => watching.output.stderr.split('Reloaded').length;
      const before = file === 'weather.ts' && watching && reloads();
      writeFileSync(join(cwd, file), code);
      await checkTypes(file);
      if (before) await expect.poll(reloads).toBeGreaterThan(before);
    } else if (code.includes('a2a-interop serve')) {
      const server = startProcess('sh', ['-c', code], { cwd, detached: true });
      // npx starts further processes, which only the whole group reaches.
      onTestFinished(() => void process.kill(-server.child.pid, 'SIGKILL'));
      await server.printed(/http\S+\n/);
      watching ??= server;
    } else if (language === 'sh') {
      const stdout = await run(cwd, 'sh', '-ec', code);
      if (blocks[index + 1]?.language !== 'text') continue;
      expect(stdout).toBe(blocks[index + 1].code);
      outputs++;
    }
  }
  expect(outputs).toBe(blocks.filter(({ language }) => language === 'text').length);
});
