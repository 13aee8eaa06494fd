import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ROOT } from './support/cli.ts';

const SIBLINGS = ['server', 'client', 'runtime', 'gateway', 'sdk', 'adapters'];
/** A folder may import from the layers before it, and a sibling from another's index.ts. */
const LAYERS = [
  ['model'],
  ['peers'],
  ['wire'],
  ['bindings'],
  ['pipeline', 'stores'],
  SIBLINGS,
  ['node'],
  ['entries'],
  ['check'],
  ['cli'],
];
const NODE_FOLDERS = ['node', 'check', 'cli'];
/** These join the core to a platform, as the files in entries/ do. */
const ENTRY_POINTS = ['index.ts', 'sdk/index.ts', 'sdk/index.cts', 'sdk/bind.ts'];
const PORTABLE_PACKAGES =
  /^(jose|#signatures|@noble\/hashes\/.*|rate-limiter-flexible(\/lib\/RateLimiterMemory\.js)?)$/;
const NODE_GLOBALS = /(?<![\w.])(Buffer\b|NodeJS\.|process\.|setImmediate\((?!work: ))|\.(unref|refresh)\(\)/;

const folderOf = (path) => (ENTRY_POINTS.includes(path) ? 'entries' : path.split('/')[0]);
const layerOf = (path) => LAYERS.findIndex((folders) => folders.includes(folderOf(path)));
const versionFolderOf = (path) => /^wire\/v\d[^/]*\//.exec(path)?.[0];

/** Each rule that a source file breaks. */
function violationsIn(file, source) {
  const code = source.replace(/^\s*(\/\/|\/?\*).*/gm, '');
  const names = [...code.matchAll(/(?:from |import |import\(|require\()'([^']+)'/g)].map(([, name]) => name);
  const packages = names.filter((name) => !name.startsWith('.'));
  const targets = names
    .filter((name) => name.startsWith('.'))
    .map((name) => join(dirname(file), name).replace(/\.js$/, '.ts'));
  const folder = folderOf(file);
  const isCore = !NODE_FOLDERS.includes(folder);
  const isSibling = (target) =>
    SIBLINGS.includes(folder) && SIBLINGS.includes(folderOf(target)) && folderOf(target) !== folder;
  const isSdk = (name) => /^(@a2a-js\/|#installed-sdk)/.test(name);
  const broken = {
    'is in no layer': layerOf(file) === -1,
    'imports from a later layer': targets.some((target) => layerOf(target) > layerOf(file)),
    "imports a sibling's insides": targets.some(
      (target) => isSibling(target) && target !== `${folderOf(target)}/index.ts`,
    ),
    "imports a version's folder":
      !['wire/versions.ts', 'wire/serving.ts'].includes(file) &&
      targets.some((target) => versionFolderOf(target) && versionFolderOf(target) !== versionFolderOf(file)),
    'imports the official SDK': !file.startsWith('sdk/') && packages.some(isSdk),
    'imports what needs Node': isCore && packages.some((name) => !PORTABLE_PACKAGES.test(name) && !isSdk(name)),
    'uses a global of Node': isCore && NODE_GLOBALS.test(code),
  };
  return Object.keys(broken).filter((rule) => broken[rule]);
}

test('the source keeps to its layers', () => {
  const files = readdirSync(join(ROOT, 'src'), { recursive: true }).filter((file) => /\.c?ts$/.test(file));
  expect(files.length).toBeGreaterThan(100);
  const violations = files.flatMap((file) =>
    violationsIn(file, readFileSync(join(ROOT, 'src', file), 'utf8')).map((rule) => `${file} ${rule}`),
  );
  expect(violations).toEqual([]);
});

describe('the rules catch', () => {
  test.each([
    ['wire/a.ts', "import { readFile } from 'node:fs';", 'imports what needs Node'],
    ['server/a.ts', "import type { Socket } from 'node:net';", 'imports what needs Node'],
    ['client/a.ts', "await import('undici');", 'imports what needs Node'],
    ['stores/a.ts', "import 'fs';", 'imports what needs Node'],
    ['model/a.ts', "Buffer.from('a');", 'uses a global of Node'],
    ['runtime/a.ts', 'process.nextTick(work);', 'uses a global of Node'],
    ['runtime/a.ts', 'setImmediate(work);', 'uses a global of Node'],
    ['pipeline/a.ts', 'setTimeout(work).unref();', 'uses a global of Node'],
    ['gateway/a.ts', "import { a } from '../runtime/listing.js';", "imports a sibling's insides"],
    ['sdk/hosting/a.ts', "export { a } from '../../server/http/router.js';", "imports a sibling's insides"],
    ['server/a.ts', "import { a } from '../node/listen.js';", 'imports from a later layer'],
    ['runtime/a.ts', "import { a } from '../index.js';", 'imports from a later layer'],
    ['client/a.ts', "import { a } from '../wire/v0_3/index.js';", "imports a version's folder"],
    ['node/a.ts', "import { a } from '@a2a-js/sdk';", 'imports the official SDK'],
    ['misc/a.ts', '', 'is in no layer'],
  ])('%s with %j', (file, source, rule) => expect(violationsIn(file, source)).toEqual([rule]));
});
