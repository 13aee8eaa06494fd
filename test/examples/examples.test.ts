import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { blocksOf, PAGES } from '../docs/pages.ts';
import { startStockAgent } from '../peers/index.js';
import { ROOT, startProcess } from '../support/cli.ts';
import { closing } from '../support/mock-agent.ts';
import { createProject, typeCheck } from './project.ts';

// The tutorial has a test of its own, and so have the API reference's fragments.
const examples = PAGES.filter((page) => !/tutorial|\/api\//.test(page))
  .flatMap(blocksOf)
  .filter(({ language }) => language === 'js' || language === 'ts')
  .map((block) => ({ ...block, path: join(block.page, block.file ?? `example-${block.index}.${block.language}`) }));

// Each page has a folder in it.
const project = createProject(examples);

test('the TypeScript examples pass a strict check', async () => {
  const files = examples.filter(({ language }) => language === 'ts').map(({ path }) => path);
  files.push(join(ROOT, 'test/fixtures/runtime-globals.d.ts'));
  expect(await typeCheck(project, files)).toEqual({ status: 0, stdout: '', stderr: '' });
});

// test/platforms runs those that are for another runtime.
const programs = examples.filter(({ code }) => !/\b(Deno|Bun|document)\./.test(code));

test.each(programs)('$path runs, and prints what its comments say', async ({ path, code }) => {
  const agent = closing(await startStockAgent({ version: '0.3' }));
  const entryPoints = [join(project, path)];
  const bundle = await build({ entryPoints, bundle: true, packages: 'external', format: 'esm', write: false });
  const program = join(project, `${path}.mjs`);
  writeFileSync(program, bundle.outputFiles[0].text.replaceAll('http://localhost:9999', agent.url));
  const models = code.includes("from 'ai'") ? ['--import', join(ROOT, 'test/fixtures/ai-provider.js')] : [];
  const result = await startProcess(process.execPath, [...models, program], { cwd: dirname(program) }).exited;

  const stdout = [...code.matchAll(/console\.log\(.*\); \/\/ (.*)/g)].map(([, line]) => `${line}\n`).join('');
  // An example that shows a refusal has its server log that.
  const stderr = result.stderr.replace(/^.*"msg":"a (call|task) (failed|was refused)".*\n/gm, '');
  expect({ ...result, stderr }).toEqual({ status: 0, stdout, stderr: '' });
});
