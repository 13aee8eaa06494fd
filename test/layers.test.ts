import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from './support/cli.ts';

const SOURCE = join(ROOT, 'src');
/** A folder may import from those before it. */
const LAYERS = ['model', 'wire', 'bindings', 'server', 'client', 'runtime', 'gateway', 'sdk', 'check', 'cli'];

const imports = readdirSync(SOURCE, { recursive: true })
  .filter((file) => file.endsWith('.ts'))
  .flatMap((file) =>
    [...readFileSync(join(SOURCE, file), 'utf8').matchAll(/(?:from |import\()'([^']+)'/g)].map(([, name]) => ({
      file,
      target: name.startsWith('.') ? relative(SOURCE, join(SOURCE, dirname(file), name)) : name,
      isLocal: name.startsWith('.'),
    })),
  );
const layerOf = (path) => (path.includes('/') ? LAYERS.indexOf(path.split('/')[0]) : LAYERS.indexOf('cli'));

test('imports point up the list of layers', () => {
  expect(imports.length).toBeGreaterThan(100);
  expect(
    imports.filter(({ file, target, isLocal }) => layerOf(file) === -1 || (isLocal && layerOf(target) > layerOf(file))),
  ).toEqual([]);
});

test("only the table of versions imports a version's folder", () => {
  const folderOf = (path) => /^wire\/v\d[^/]*\//.exec(path)?.[0];
  expect(
    imports.filter(
      ({ file, target }) => folderOf(target) && folderOf(target) !== folderOf(file) && file !== 'wire/versions.ts',
    ),
  ).toEqual([]);
});

test('the model and the codecs need no package and nothing of Node', () => {
  expect(imports.filter(({ file, isLocal }) => /^(model|wire)\//.test(file) && !isLocal)).toEqual([]);
});

test('only sdk/ imports the official SDK', () => {
  expect(imports.filter(({ file, target }) => target.startsWith('@a2a-js/') && !file.startsWith('sdk/'))).toEqual([]);
});
