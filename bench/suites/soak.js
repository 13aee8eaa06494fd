import { setTimeout as delay } from 'node:timers/promises';
import { listen } from '../../test/peers/listen.js';
import { messageCall } from '../lib/calls.js';
import { open, repeat } from '../lib/load.js';
import { operationsOn, ourClient, WIRES } from '../lib/operations.js';
import { CLI, path, start, using } from '../lib/processes.js';
import { scratchFile } from '../lib/scratch.js';
import { printTable } from '../lib/table.js';

const FLAGS = [
  '--port',
  0,
  '--grpc-port',
  0,
  '--admin-port',
  0,
  '--log-level',
  'error',
  '--allow-webhook-host',
  '127.0.0.1',
];

/** Ten minutes of every operation on every wire, and callers that vanish, through a gateway to an agent on SQLite. */
export default async function soak() {
  const { url: webhookUrl } = await listen((request, response) => request.resume().on('end', () => response.end()));
  await using(
    start(CLI, 'serve', path('bench/subjects/guarded-echo.js'), '--store', `sqlite:${scratchFile()}`, ...FLAGS),
    (agent) =>
      using(start(CLI, 'gateway', agent.url, '--secret-file', scratchFile(), ...FLAGS), async (gateway) => {
        const vanishing = messageCall({ version: '0.3' }, 'stream', ['chunks 300']);
        const work = [async () => (await open(gateway.url, vanishing)).body.on('error', () => {}).destroy()];
        for (const wire of WIRES) {
          const operations = Object.entries(await operationsOn(await ourClient(gateway.url, wire), webhookUrl));
          work.push(
            ...operations
              .filter(([name]) => wire.version === '1.0' || !name.startsWith('ListTasks'))
              .map(([, operation]) => operation),
          );
        }
        const results = {};
        let done = 0;
        for (let minute = 2; minute <= 10; minute += 2) {
          await repeat(() => delay(5, work[done++ % work.length]).then((operation) => operation()), {
            ms: 120_000,
            concurrency: 4,
          });
          const [front, back] = [await gateway.memory(), await agent.memory()];
          results[`${minute} min`] = {
            Operations: done,
            'Gateway, resident (MB)': front.rss / 2 ** 20,
            'Gateway, heap (MB)': front.heapUsed / 2 ** 20,
            'serve, resident (MB)': back.rss / 2 ** 20,
            'serve, heap (MB)': back.heapUsed / 2 ** 20,
          };
        }
        printTable('Soak', results, []);
      }),
  );
}
