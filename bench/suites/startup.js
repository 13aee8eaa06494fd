import { execFileSync } from 'node:child_process';
import { median } from '../lib/load.js';
import { CLI, path, serve, start, using } from '../lib/processes.js';
import { printTable } from '../lib/table.js';

async function elapsed(work) {
  const times = [];
  for (let round = 0; round < 7; round++) {
    const began = performance.now();
    const started = await work();
    times.push(performance.now() - began);
    await started.stop?.();
  }
  return median(times);
}
const node = (...args) => elapsed(() => execFileSync(process.execPath, args, { cwd: path(''), stdio: 'pipe' }));
const program = (code) => node('--input-type=module', '-e', code);

export default function startup() {
  return using(serve('memory'), async ({ url }) => {
    const message = "{ message: { messageId: 'm', role: 1, parts: [{ content: { $case: 'text', value: 'hi' } }] } }";
    const ours = {
      '--help': await node(CLI, '--help'),
      'Import the library': await program("import 'a2a-interop'"),
      'Import the client': await program("import 'a2a-interop/client'"),
      'Send one message': await node(CLI, 'send', url, 'hi'),
      'Host an agent': await elapsed(() => serve('memory')),
      'Start a gateway': await elapsed(() => start(CLI, 'gateway', url, '--port', 0, '--log-level', 'warn')),
    };
    const sdk = {
      'Import the library': await program("import 'a2a-sdk-1/client'; import 'a2a-sdk-1/server/express'"),
      'Import the client': await program("import 'a2a-sdk-1/client'"),
      'Send one message': await program(
        `import { ClientFactory } from 'a2a-sdk-1/client'; await (await new ClientFactory().createFromUrl('${url}')).sendMessage(${message})`,
      ),
      'Host an agent': await elapsed(() => start('bench/subjects/sdk-1-server.js')),
      'Start a gateway': await elapsed(() => start('bench/subjects/sdk-bridge.js', url)),
    };
    printTable(
      'Start-up (ms elapsed)',
      { Ours: ours, 'SDK 1.3.0': sdk, 'Node alone': { '--help': await program('') } },
      ['SDK 1.3.0'],
    );
  });
}
