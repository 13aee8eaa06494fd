import { exec } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { startStockAgent } from '../peers/index.js';
import { ROOT, startProcess } from '../support/cli.ts';
import { closing } from '../support/mock-agent.ts';

async function runPrintedCurlLines(args) {
  const demo = startProcess(process.execPath, ['examples/demo/start.js', ...args, '--port', '0'], { cwd: ROOT });
  try {
    await demo.printed(/Ctrl-C/);
    const answers = await Promise.all(demo.output.stdout.match(/^curl .*/gm).map((line) => promisify(exec)(line)));
    const [v1, v03] = answers.map(({ stdout }) => JSON.parse(stdout).result);
    return [v1.task.artifacts[0].parts, v03.artifacts[0].parts];
  } finally {
    demo.child.kill('SIGINT');
    expect((await demo.exited).status).toBe(0);
  }
}

test('npm start prints a working curl line for each version', async () => {
  expect(await runPrintedCurlLines([])).toEqual([[{ text: 'HELLO' }], [{ kind: 'text', text: 'HELLO' }]]);
});

test("npm start fronts the user's own agent", async () => {
  const agent = closing(await startStockAgent({ version: '1.0' }));
  expect(await runPrintedCurlLines([agent.url])).toEqual([[{ text: 'hello' }], [{ kind: 'text', text: 'hello' }]]);
});
