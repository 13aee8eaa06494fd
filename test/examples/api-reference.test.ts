import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { extractApi } from '../../scripts/api-docs/extract.js';
import { renderApi } from '../../scripts/api-docs/render.js';
import { read } from '../docs/pages.ts';
import { ROOT } from '../support/cli.ts';
import { createProject, typeCheck } from './project.ts';

const pages = extractApi();
const items = pages.flatMap(({ items, main }) => items.map((item) => ({ ...item, isMain: main.includes(item.name) })));
const isValue = ({ keyword }) => keyword !== 'interface' && keyword !== 'type';
const namesOf = (list) => list.map(({ name }) => name);

const examples = items
  .flatMap((item) => [item, ...item.members])
  .flatMap(({ name, examples }) => examples.map((code) => ({ name, code })))
  .map(({ name, code }, index) => ({ path: `${name}-${index}.ts`, code }));
const project = createProject(examples);

test('the committed pages are what `npm run docs:api` writes', () => {
  const names = readdirSync(join(ROOT, 'docs/reference/api'));
  expect(Object.fromEntries(names.map((name) => [name, read(`docs/reference/api/${name}`)]))).toEqual(renderApi(pages));
});

test.each(pages)('every function, class and constant on the page $name can be imported', async ({ entries, items }) => {
  const modules = await Promise.all(
    (entries.length ? entries : ['.']).map((entry) => import(`a2a-interop${entry.slice(1)}`)),
  );
  const values = namesOf(items.filter((item) => isValue(item) && !item.aliasOf));
  expect(values.filter((name) => !modules.some((module) => name in module))).toEqual([]);
});

test('every export has a comment', () => {
  expect(namesOf(items)).toEqual(expect.arrayContaining(['toA2a', 'withVerifier', 'makeTextPart', 'TS_WORKING']));
  expect(namesOf(items.filter(({ text }) => !text))).toEqual([]);
});

test('every option has a comment, and so has every member of a main type', () => {
  const members = items
    .filter(({ name, isMain }) => isMain || /(Options|Settings|Fields|Request|Configuration)$/.test(name))
    .flatMap((item) => item.members.map(({ name, text }) => ({ name: `${item.name}.${name}`, text })));
  expect(namesOf(members)).toContain('GatewayOptions.maxBodyBytes');
  expect(namesOf(members.filter(({ text }) => !text))).toEqual([]);
});

test('every main function and class has an example', () => {
  const values = items.filter((item) => item.isMain && isValue(item));
  expect(namesOf(values.filter(({ examples }) => !examples.length))).toEqual([]);
});

test('the examples in comments pass a strict check', async () => {
  const files = examples.map(({ path }) => path);
  expect(await typeCheck(project, files)).toEqual({ status: 0, stdout: '', stderr: '' });
});
