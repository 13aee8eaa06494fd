import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startStockAgent, stockClient } from '../peers/index.js';
import { scratchFolder, startProcess } from '../support/cli.ts';
import { copyCheckout, install, pack, run } from '../support/install.ts';
import { closing } from '../support/mock-agent.ts';
import { say, textOf } from '../support/scenarios.ts';

test.each([
  ['npm pack', pack],
  ['a git URL', async (folder) => `git+file://${await copyCheckout(folder)}`],
])(
  'installed from %s, the command runs the gateway and the entry points load',
  { timeout: 300_000 },
  async (_name, source) => {
    const app = await install(scratchFolder(), await source(scratchFolder()));
    const agent = closing(await startStockAgent({ version: '0.3' }));
    const [url] = await startProcess(
      join(app, 'node_modules/.bin/a2a-interop'),
      ['gateway', agent.url, '--port', '0'],
      { cwd: app },
    ).printed(/http\S+(?=\n)/);
    const client = await stockClient(url, { version: '1.0', binding: 'JSONRPC' });
    expect(textOf((await client.send(say('hello'))).task.artifacts[0])).toBe('hello');

    const program = `import { connect } from 'a2a-interop'; import { convert } from 'a2a-interop/wire'; console.log(typeof connect, typeof convert)`;
    expect(await run(app, process.execPath, '--input-type=module', '-e', program)).toBe('function function\n');
    const unitTest = `import { testAgent } from 'a2a-interop/testing';
      const agent = { card: { name: 'A', description: 'B' }, run: ({ caller }) => caller.id };
      console.log((await testAgent(agent).as('alice').send('hi')).text)`;
    expect(await run(app, process.execPath, '--input-type=module', '-e', unitTest)).toBe('alice\n');
  },
);
