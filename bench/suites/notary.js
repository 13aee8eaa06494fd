import { mkdirSync } from 'node:fs';
import { messageCall } from '../lib/calls.js';
import { cpuPer, median, repeat, send } from '../lib/load.js';
import { CLI, path, start, using } from '../lib/processes.js';
import { scratchFile } from '../lib/scratch.js';
import { printTable } from '../lib/table.js';

const call = (data, expect) => messageCall({ version: '1.0' }, 'send', [{ data }], { expect });

export default async function notary() {
  const folder = scratchFile();
  mkdirSync(folder);
  process.chdir(folder);
  const starting = start(
    CLI,
    'serve',
    path('examples/notary/agent.ts'),
    '--store',
    'memory',
    '--port',
    0,
    '--log-level',
    'warn',
  );
  process.chdir(path(''));
  await using(starting, async (subject) => {
    const appending = call({ action: 'notarize', record: { order: 17, item: 'tea' } }, 'receipt');
    const { recordId } = JSON.parse(await send(subject.url, appending)).result.task.artifacts[0].parts[0].data;
    let size = 1;
    const append = () => size++ && send(subject.url, appending);
    const results = {};
    for (const total of [10_000, 100_000]) {
      await Promise.all(
        Array.from({ length: 8 }, async () => {
          while (size < total) await append();
        }),
      );
      const cost = (operation) => cpuPer(subject, operation, { concurrency: 4, warmUpMs: 0, ms: 300 });
      results[`${total.toLocaleString('en-US')} entries`] = {
        'Read, with its inclusion proof (µs)': await cost(() =>
          send(subject.url, call({ action: 'read', recordId }, 'inclusion')),
        ),
        'Consistency proof (µs)': await cost(() =>
          send(subject.url, call({ action: 'consistency', from: 4321 }, 'rootHash')),
        ),
        'Append (µs)': await cost(append),
        'Append, with its sync to disk (ms elapsed)': median(await repeat(append, { ms: 300, concurrency: 1 })),
      };
    }
    printTable('The notary', results, []);
  });
}
