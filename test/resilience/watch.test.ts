import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { RemoteA2aAgent } from '../../src/index.ts';
import { folderWith, runCli, startCli, startServer, writeFiles } from '../support/cli.ts';
import { http } from '../support/http.ts';

const agent = (answer, imports = '') =>
  `${imports}\nexport default { card: { name: 'A', description: 'B' }, run: async ({ text, task }) => ${answer} };`;
const ask = (url, text = 'hi') =>
  new RemoteA2aAgent(url).send(text).then(
    ({ text }) => text,
    ({ code }) => code,
  );

test('each kind of local import reloads the agent, and the port never closes', async () => {
  const cwd = folderWith({
    'app/agent.ts': agent(
      "[ts, esm, cjs, json.word, (await import('./late.ts')).default].join(' ')",
      `import ts from '@/word'; import { esm } from './outer.mjs'; import { cjs } from './word.cjs'; import json from './word.json';`,
    ),
    'app/tsconfig.json': '{ "extends": "../config/base" }',
    'config/base.json': '{ "compilerOptions": { "paths": { "@/*": ["../lib/*"] } } }',
    'lib/word.ts': "export default 'a';",
    'other/word.ts': "export default 'moved';",
    'app/outer.mjs': "export { esm } from '../inner.mjs';",
    'inner.mjs': "export const esm = 'a';",
    'app/word.cjs': "exports.cjs = 'a';",
    'app/word.json': '{ "word": "a" }',
    'app/late.ts': "export default 'a';",
  });
  const { url, output, child, exited } = await startServer(['serve', 'app/agent.ts', '--watch'], { cwd });
  expect(await ask(url)).toBe('a a a a a');

  const statuses = new Set();
  const probing = setInterval(async () => {
    const probe = http(`${url}/healthz`, { headers: { connection: 'close' } });
    statuses.add(await probe.then(({ status }) => status, String));
  }, 25);
  for (const [files, answer] of [
    [{ 'app/late.ts': "export default 'b';" }, 'a a a a b'],
    [{ 'lib/word.ts': "export default 'b';" }, 'b a a a b'],
    [{ 'inner.mjs': "export const esm = 'b';" }, 'b b a a b'],
    [{ 'app/word.cjs': "exports.cjs = 'b';" }, 'b b b a b'],
    [{ 'app/word.json': '{ "word": "b" }' }, 'b b b b b'],
    [{ 'config/base.json': '{ "compilerOptions": { "paths": { "@/*": ["../other/*"] } } }' }, 'moved b b b b'],
  ]) {
    writeFiles(cwd, files);
    await expect.poll(() => ask(url)).toBe(answer);
  }
  clearInterval(probing);
  expect([[...statuses], output.stdout, output.stderr.match(/has changed/g).length]).toEqual([[200], `${url}\n`, 6]);
  child.kill('SIGTERM');
  expect((await exited).status).toBe(0);
});

test('a broken edit is explained while the earlier code serves, and a paused task goes on with the mended code', async () => {
  const asking = (answer, imports = '') =>
    agent(`task ? ${answer} : inputRequired('Which?')`, `import { inputRequired } from 'a2a-interop'; ${imports}`);
  const cwd = folderWith({ 'agent.ts': asking("'old'") });
  const { url, printed, output } = await startServer(['serve', 'agent.ts', '--watch'], { cwd });
  const paused = new RemoteA2aAgent(url);
  await paused.send('hi');

  writeFiles(cwd, { 'agent.ts': '\nconst a = ;' });
  await printed(/Unexpected token.*agent\.ts:2:10.*The earlier code goes on serving/s, 'stderr');
  expect(await ask(url)).toBe('Which?');

  // As many editors save.
  writeFileSync(join(cwd, '.saving'), asking('answer(text)', "import answer from './not/yet.js';"));
  renameSync(join(cwd, '.saving'), join(cwd, 'agent.ts'));
  await printed(/Cannot find module '\.\/not\/yet\.js'.*The earlier code goes on serving/s, 'stderr');
  writeFiles(cwd, {
    'not/yet.ts': `export default (text: string) => {
      if (text === 'throw') throw new Error('No such \\x1b[2Jcity', { cause: new Error('No map') });
      return 'new';
    };`,
  });
  await printed(/Reloaded/, 'stderr');
  expect((await paused.send('Faro')).text).toBe('new');

  await paused.send('hi');
  expect((await paused.send('throw')).text).toBe('The agent failed');
  await printed(/Error: No such \\u001b\[2Jcity\n.*yet\.ts:2:.*Error: No map/s, 'stderr');
  expect(output.stderr).not.toContain('--log-level');
});

test('a folder that begins broken is served once it is mended, and its agents come and go', async () => {
  const cwd = folderWith({ 'agents/one.mjs': 'export default {' });
  const { printed, child, exited } = startCli(['serve', 'agents', '--watch', '--port', '0'], { cwd });
  await printed(/one\.mjs cannot be loaded.*Nothing is served/s, 'stderr');
  writeFiles(cwd, { 'agents/one.mjs': agent("'one'") });
  const [url] = await printed(/http\S+(?=\n)/);
  expect(await ask(`${url}/a2a/one`)).toBe('one');

  writeFiles(cwd, { 'agents/two/agent.mjs': agent("'two'") });
  await expect.poll(() => ask(`${url}/a2a/two`)).toBe('two');
  rmSync(join(cwd, 'agents/one.mjs'));
  await expect.poll(async () => (await http(`${url}/a2a/one/.well-known/agent-card.json`)).status).toBe(404);

  // The pipes close only when the server has ended too.
  child.kill('SIGKILL');
  await exited;
});

test('a wrong flag ends it', async () => {
  const cwd = folderWith({ 'agent.mjs': agent("'a'") });
  expect(await runCli(['serve', 'agent.mjs', '--watch', '--store', 'nonsense'], { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--store must be'),
  });
});
