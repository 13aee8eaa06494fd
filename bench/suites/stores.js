import { messageCall, rpcCall, SMALL } from '../lib/calls.js';
import { cpuPer, median, repeat, send } from '../lib/load.js';
import { serve, start, using } from '../lib/processes.js';
import { scratchFile } from '../lib/scratch.js';
import { printTable } from '../lib/table.js';

const WIRE = { version: '1.0' };

const measure = (starting, chunkCounts) =>
  using(starting, async (subject) => {
    const cost = (call, options) => cpuPer(subject, () => send(subject.url, call), options);
    const sending = messageCall(WIRE, 'send', SMALL);
    const rows = {
      'Send, 4 at a time (µs)': await cost(sending, { concurrency: 4, warmUpMs: 5000 }),
      'Send, 16 at a time (µs)': await cost(sending),
    };
    for (const count of chunkCounts) {
      rows[`Chunk, of ${count.toLocaleString('en-US')} (µs)`] = await cost(
        messageCall(WIRE, 'stream', [`chunks ${count}`]),
        { concurrency: 1, units: count },
      );
    }
    return rows;
  });

/** Fills one context, which is the hardest case for a list's count, and looks at the store on the way. */
const growth = (starting) =>
  using(starting, async (subject) => {
    const sending = messageCall(WIRE, 'send', SMALL, { contextId: 'one' });
    const listing = rpcCall('1.0', 'ListTasks', { contextId: 'one' }, 'nextPageToken');
    const results = {};
    let made = 0;
    for (const total of [10_000, 50_000, 100_000]) {
      await Promise.all(
        Array.from({ length: 16 }, async () => {
          while (made++ < total) await send(subject.url, sending);
        }),
      );
      const { rss, heapUsed } = await subject.memory();
      const latencies = await repeat(() => send(subject.url, listing), { ms: 500, concurrency: 1 });
      results[`${total.toLocaleString('en-US')} tasks`] = {
        'Resident (MB)': rss / 2 ** 20,
        'Heap (MB)': heapUsed / 2 ** 20,
        'ListTasks, a page of 50 (ms elapsed)': median(latencies),
      };
    }
    return results;
  });

export default async function stores() {
  const chunkCounts = [500, 5000, 50_000];
  const postgres = process.env.TEST_POSTGRES_URL;
  const results = {
    SQLite: await measure(serve(`sqlite:${scratchFile()}`), chunkCounts),
    Memory: await measure(serve('memory'), chunkCounts),
    ...(postgres && { 'PostgreSQL (our process only)': await measure(serve(postgres), chunkCounts) }),
    'SDK 1.3.0 on SQLite': await measure(start('bench/subjects/sdk-1-server.js', scratchFile()), [500]),
  };
  printTable('Stores', results, ['SDK 1.3.0 on SQLite']);
  printTable('SQLite as it fills', await growth(serve(`sqlite:${scratchFile()}`)), []);
}
