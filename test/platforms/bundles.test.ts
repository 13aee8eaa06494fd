import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, inject, test } from 'vitest';
import { startStockAgent } from '../peers/index.js';
import { base10 } from '../support/cards.ts';
import { scratchFolder, startProcess } from '../support/cli.ts';
import { webhook } from '../support/hosting.ts';
import { install, run } from '../support/install.ts';
import { closing } from '../support/mock-agent.ts';
import { ENV } from './install.js';
import { APP, BUN_COMMAND, bundle } from './runtimes.ts';

const ANSWERS = { text: 'héllo 世界', streamed: '0 1 2 ' };

/** Runs a program as one file, in a folder that has nothing else. */
const bundled = (format, file) => async (program, args) => {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, file), await bundle(`import './${program}';`, { platform: 'node', format }));
  return startProcess(process.execPath, [file, ...args], { cwd });
};

function onBun(program, args) {
  const [command, ...flags] = BUN_COMMAND;
  return startProcess(command, [...flags, program, ...args], { cwd: APP, env: ENV });
}

const reportOf = async ({ printed }) => JSON.parse((await printed(/^{"http".*(?=\n)/m))[0]);

async function expectCleanExit({ child, exited }) {
  child.stdin.end();
  expect(await exited).toMatchObject({ status: 0 });
}

describe.each([
  ['as an ES module bundle', bundled('esm', 'bundle.mjs')],
  ['as a CommonJS bundle', bundled('cjs', 'bundle.cjs')],
  ['on Bun', onBun],
])('%s', (_name, start) => {
  test('the root entry hosts, calls on HTTP and gRPC, runs a gateway and posts to a webhook', async () => {
    const hook = await webhook();
    const program = await start('root.js', [hook.url]);
    expect(await reportOf(program)).toEqual({ http: ANSWERS, grpc: ANSWERS, gateway: ANSWERS });
    await expect.poll(() => hook.states().at(-1)).toBe('TASK_STATE_COMPLETED');
    await expectCleanExit(program);
  });

  test('the server entry hosts, and the client entry calls', async () => {
    const program = await start('client-and-server.js', []);
    expect(await reportOf(program)).toEqual({ http: ANSWERS, sharesErrors: true });
    await expectCleanExit(program);
  });
});

test('all of the client entry is at most 125,000 bytes in a browser', async () => {
  const script = await bundle("export * from 'a2a-interop/client';", { minify: true });
  expect(script).toContain('as RemoteA2aAgent');
  expect(Buffer.byteLength(script)).toBeLessThanOrEqual(125_000);
});

test.each([
  ['a browser', [], 'keys', /withVerifier\(keys\)/],
  ['a browser', [], 'withVerifier(keys)', /it is not signed/],
  ['Workers', ['workerd', 'worker', 'browser'], 'keys', /it is not signed/],
])('bundled for %s (%j), an unsigned card is refused with trustedKeys as %s', async (_, conditions, given, message) => {
  const script = await bundle(
    `import { connect } from 'a2a-interop/client';
     import { withVerifier } from 'a2a-interop/signatures';
     const keys = { keys: [] };
     export const open = (card) => connect(card, { trustedKeys: ${given} });`,
    { conditions },
  );
  const { open } = await import(`data:text/javascript;base64,${Buffer.from(script).toString('base64')}`);
  await expect(open(base10)).rejects.toThrow(message);
});

test.each([
  ['0.3.14', '0.3'],
  ['1.3.0', '1.0'],
])(
  'beside SDK %s, CommonJS requires the root entry, and a shim on its own copy of the SDK',
  { timeout: 300_000 },
  async (sdk, version) => {
    const cwd = await install(scratchFolder(), inject('tarball'), `@a2a-js/sdk@${sdk}`);
    cpSync(join(APP, 'require-sdk.cjs'), join(cwd, 'main.cjs'));
    const agent = closing(await startStockAgent({ version }));
    expect(JSON.parse(await run(cwd, process.execPath, 'main.cjs', agent.url))).toEqual({
      isV1: version === '1.0',
      isOwnFactory: true,
      methods: ['GET', 'POST'],
      isCompleted: true,
      published: 'task',
      throughShim: 'hi',
      throughRoot: 'hello',
    });
  },
);
