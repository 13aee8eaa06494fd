import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createJiti } from 'jiti';
import { expect, test } from 'vitest';
import { RemoteA2aAgent } from '../../src/index.ts';
import { folderWith, scratchFolder, startServer } from '../support/cli.ts';

const agent = (answer, more = '') =>
  `export default { card: { name: 'A', description: 'B' }, run: () => ${answer} }; ${more}`;
const ask = async (url) => (await new RemoteA2aAgent(url).send('hi')).text;

test('each agent gets the paths of its own tsconfig, and one that cannot be read is only a warning', async () => {
  const cwd = folderWith({
    'agents/typed/agent.ts': `import { word } from '@/word.js'; import exact from 'exact'; ${agent('word + exact')}`,
    'agents/typed/tsconfig.json': '\ufeff// Ours\r\n{ "extends": ["../../base"], /* and */ "include": ["."], }',
    'agents/plain/agent.mjs': `import { word } from '@/word'; ${agent('word')}`,
    'agents/tsconfig.json': '{ "compilerOptions": { "baseUrl": "..", "paths": { "@/*": ["other/*"] } } }',
    'agents/unread/agent.ts': agent("'unread'"),
    'agents/unread/tsconfig.json': '{ "extends": "@tsconfig/not-installed" }',
    'base.json': '{ "compilerOptions": { "paths": { "@/*": ["./none/*", "./lib/*",], "exact": ["./lib/e.ts"] } } }',
    'lib/word.ts': "export const word: string = 'lib';",
    'lib/e.ts': "export default '!';",
    'other/word/index.ts': "export const word: string = 'other';",
  });
  const { url, output } = await startServer(['serve', 'agents', '--store', 'memory'], { cwd });
  const answers = ['typed', 'plain', 'unread'].map((name) => ask(`${url}/a2a/${name}`));
  expect(await Promise.all(answers)).toEqual(['lib!', 'other', 'unread']);
  expect(output.stderr).toMatch(/warning: The paths of .*unread.tsconfig.json are not used: .*@tsconfig.not-installed/);
});

test("what another program left in jiti's cache is not used, and the log says how to see an exception", async () => {
  const cwd = folderWith({
    'agent.ts': `import greet from 'greet'; ${agent('greet()', "greet.fail = () => { throw new Error('secret'); };")}`,
    'node_modules/greet/index.js': "module.exports = () => { setTimeout(module.exports.fail, 100); return 'hello'; };",
  });
  await createJiti(import.meta.url, {
    fsCache: join(cwd, 'tmp/jiti'),
  }).import(join(cwd, 'agent.ts'));
  const env = { TMPDIR: join(cwd, 'tmp'), XDG_CACHE_HOME: scratchFolder() };
  const { url, output, printed } = await startServer(['serve', 'agent.ts', '--store', 'memory'], { cwd, env });
  expect(await ask(url)).toBe('hello');
  expect(readdirSync(join(env.XDG_CACHE_HOME, 'a2a-interop/modules'))).toHaveLength(1);
  await printed(/"hint":"[^"]*--log-level debug/, 'stderr');
  expect(output.stderr).not.toContain('secret');
});

test("a path that only gives a package its types does not take the package's place", async () => {
  const paths = { untyped: ['./types/untyped.d.ts'], '@/*': ['./types/*.d.ts', './lib/*'] };
  const cwd = folderWith({
    'src/agent.ts': `import { a } from 'untyped'; import { b } from '@/b'; ${agent('a + b')}`,
    'src/tsconfig.json': '{ "extends": "../base.json" }',
    'base.json': JSON.stringify({ compilerOptions: { paths } }),
    'types/untyped.d.ts': 'export declare const a: string;',
    'types/b.d.ts': 'export declare const b: string;',
    'lib/b.ts': "export const b = 'b';",
    'node_modules/untyped/index.js': "exports.a = 'a';",
  });
  const env = { TMPDIR: scratchFolder() };
  const { url, child, exited } = await startServer(['serve', 'src/agent.ts', '--store', 'memory'], { cwd, env });
  expect(await ask(url)).toBe('ab');
  child.kill();
  await exited;
  expect(readdirSync(env.TMPDIR)).toEqual([]);
});
