import { join } from 'node:path';
import { expect, test } from 'vitest';
import { RemoteA2aAgent } from '../../src/index.ts';
import { listen } from '../peers/listen.js';
import { folderWith, ROOT, runCli, startServer } from '../support/cli.ts';
import { http } from '../support/http.ts';
import { closing } from '../support/mock-agent.ts';

const agent = (answer, more = '') => `import { completed } from 'a2a-interop';
export default { card: { name: 'Same', description: 'd' }, async *run({ caller }) { yield ${answer}; yield completed(); } }; ${more}`;
const ask = (url, options) =>
  new RemoteA2aAgent(url, options).send('hi').then(
    ({ text }) => text,
    ({ code }) => code,
  );

test('a folder serves each of its agents under its name, whatever the kind of module', async () => {
  const cwd = folderWith({
    'agents/typed.ts': `import { word } from './helper.js'; enum Mark { End = '!' }\n${agent('(word as string) + Mark.End')}`,
    'agents/helper.ts': "export const word: string = 'ts';",
    'agents/plain.js': agent("'js'"),
    'agents/modern.mjs': agent("await Promise.resolve('mjs')"),
    'agents/nested/agent.ts': agent("'nested'"),
    'agents/typed.test.ts': 'throw new Error()',
  });
  const { url } = await startServer(['serve', 'agents'], { cwd });
  expect(await Promise.all(['typed', 'plain', 'modern', 'nested'].map((name) => ask(`${url}/a2a/${name}`)))).toEqual([
    'ts!',
    'js',
    'mjs',
    'nested',
  ]);
  expect(await http(`${url}/a2a/helper/.well-known/agent-card.json`)).toMatchObject({
    status: 404,
    text: expect.stringContaining('GET / lists them'),
  });
  expect((await http(url)).json.agents).toContainEqual(expect.objectContaining({ url: `${url}/a2a/typed` }));

  const { task } = await new RemoteA2aAgent(`${url}/a2a/plain`).send('hi');
  expect([
    (await http(`${url}/a2a/plain/tasks/${task.id}`)).status,
    (await http(`${url}/a2a/typed/tasks/${task.id}`)).status,
  ]).toEqual([200, 404]);
});

test("API keys come from the environment, and are no way around a module's own hook", async () => {
  const cwd = folderWith({
    'keyed.js': agent('caller.id'),
    'own.js': agent('caller.id', "export const authenticate = ({ headers }) => headers['x-user'];"),
  });
  const { url } = await startServer(['serve', '.', '--store', 'memory'], {
    cwd,
    env: { A2A_INTEROP_API_KEYS: 'alice:k1, k2' },
  });
  const answers = [
    ask(`${url}/a2a/keyed`, { token: 'k1' }),
    ask(`${url}/a2a/keyed`, { token: 'k2' }),
    ask(`${url}/a2a/keyed`),
    ask(`${url}/a2a/own`, { token: 'k1' }),
    ask(`${url}/a2a/own`, { headers: { 'x-user': 'bob' } }),
  ];
  expect(await Promise.all(answers)).toEqual([
    'alice',
    expect.stringMatching(/^key-/),
    'UNAUTHENTICATED',
    'UNAUTHENTICATED',
    'bob',
  ]);
});

test.each([
  [['missing.ts'], 1, 'no file or folder'],
  [['broken.ts'], 1, 'broken.ts cannot be loaded'],
  [['empty.ts'], 1, 'default export'],
  [['secured.ts'], 1, 'nothing authenticates'],
  [['good.ts', '--host', '0.0.0.0'], 2, '--allow-anonymous'],
  [['good.ts', '--store', 'mysql://user:secret@db'], 2, '--store must be'],
  [['good.ts', '--jwks-url', 'https://keys.example'], 2, 'go together'],
  [['good.ts', '--store', 'postgres://user:secret@DEAD/db'], 1, 'cannot be opened'],
])('serve %j ends with status %i: %s', async (args, status, reason) => {
  const secured = agent("'a'").replace("'d'", "'d', securitySchemes: { b: { type: 'http', scheme: 'bearer' } }");
  const cwd = folderWith({
    'good.ts': agent("'a'"),
    'broken.ts': 'export default {',
    'empty.ts': 'export const a = 1',
    'secured.ts': secured,
  });
  const dead = closing(await listen(() => {}));
  dead.server.on('connection', (socket) => socket.destroy());
  const result = await runCli(
    ['serve', ...args.map((arg) => arg.replace('DEAD', `127.0.0.1:${dead.port}`)), '--port', '0'],
    { cwd },
  );
  expect(result).toMatchObject({ status, stderr: expect.stringContaining(reason) });
  expect(result.stderr).not.toContain('secret');
});

test('the examples run, one delegating to the other', async () => {
  const weather = await startServer(['serve', join(ROOT, 'examples/hosting/weather.ts'), '--store', 'memory']);
  const { url } = await startServer(['serve', join(ROOT, 'examples/hosting/concierge.ts'), '--store', 'memory'], {
    env: { WEATHER_URL: weather.url },
  });
  const concierge = new RemoteA2aAgent(url);
  expect((await concierge.send('')).text).toBe('Which city?');
  expect((await concierge.send('Porto')).text).toBe('Porto: sunny all week.\nPack light.');
});
