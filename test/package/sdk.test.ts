import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { HTTP_WIRES, stockClient } from '../peers/index.js';
import { ROOT, scratchFolder, startProcess } from '../support/cli.ts';
import { collect } from '../support/http.ts';
import { install, pack, run } from '../support/install.ts';
import { say, stateOf, textOf } from '../support/scenarios.ts';

const folder = mkdtempSync(join(tmpdir(), 'a2a-interop-'));
let tarball;
beforeAll(async () => {
  tarball = await pack(folder);
});
afterAll(() => rmSync(folder, { recursive: true }));

async function expectWorkingApp(cwd, file) {
  const [url] = await startProcess(process.execPath, [file], { cwd, env: { PORT: '0' } }).printed(/http\S+(?=\n)/);
  for (const wire of HTTP_WIRES) {
    const client = await stockClient(url, wire);
    const { task } = await client.send(say(' '));
    const events = await collect(client.stream(say('Faro', { taskId: task.id })));
    expect([
      stateOf({ task }),
      ...events.map((event) => stateOf(event) ?? textOf(event.artifactUpdate.artifact)),
    ]).toEqual(['INPUT_REQUIRED', 'SUBMITTED', 'Sunny in Faro', 'COMPLETED']);
  }
}

test.each(['0.3.6', '0.3.14', '1.0.1', '1.3.0'])(
  'beside SDK %s, the suite and the example type-check and run, bundled too',
  { timeout: 300_000 },
  async (version) => {
    const cwd = await install(
      scratchFolder(),
      tarball,
      `@a2a-js/sdk@${version}`,
      'express@5',
      '@types/express@5',
      '@types/node@20',
    );
    cpSync(join(ROOT, 'test/sdk/suite.ts'), join(cwd, 'suite.ts'));
    cpSync(join(ROOT, 'examples/sdk/app.ts'), join(cwd, 'app.ts'));
    writeFileSync(
      join(cwd, 'tsconfig.json'),
      JSON.stringify({
        compilerOptions: { strict: true, module: 'nodenext', target: 'es2023', skipLibCheck: true, types: ['node'] },
      }),
    );
    await run(cwd, join(ROOT, 'node_modules/.bin/tsc'));

    const { status, stdout } = await startProcess(process.execPath, ['--test-reporter=tap', 'suite.js'], {
      cwd,
      env: { SDK_VERSION: version },
    }).exited;
    expect(stdout).toMatch(/# pass 10\n# fail 0/);
    expect(status).toBe(0);
    await expectWorkingApp(cwd, 'app.js');

    const elsewhere = scratchFolder();
    await build({
      entryPoints: [join(cwd, 'app.js')],
      bundle: true,
      minify: true,
      platform: 'node',
      outfile: join(elsewhere, 'bundle.cjs'),
    });
    await expectWorkingApp(elsewhere, 'bundle.cjs');
  },
);

test.each([[[]], [['@a2a-js/sdk@0.3.5', '--force']]])(
  'with %j installed, importing the shim says what to install',
  { timeout: 300_000 },
  async (packages) => {
    const cwd = await install(scratchFolder(), tarball, ...packages);
    await expect(run(cwd, process.execPath, '--input-type=module', '-e', "import 'a2a-interop/sdk'")).rejects.toThrow(
      'npm install @a2a-js/sdk',
    );
  },
);
