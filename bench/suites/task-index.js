import { messageCall, rpcCall, SMALL } from '../lib/calls.js';
import { cpuPer, median, repeat, send, WARM_UP_MS } from '../lib/load.js';
import { CLI, start, using } from '../lib/processes.js';
import { scratchFile } from '../lib/scratch.js';
import { printTable } from '../lib/table.js';

const FULL = process.env.QUICK ? 100_000 : 1_000_000;
const headers = { 'x-api-key': 'key' };
const call = (kind, parts, options) => messageCall({ version: '0.3' }, kind, parts, { headers, ...options });

async function measure(subject, warmUpMs) {
  const cost = (made, options) => cpuPer(subject, () => send(subject.url, made), options);
  return {
    'Send, in a new context (µs)': await cost(call('send', SMALL), { warmUpMs }),
    'Send, 4 at a time (µs)': await cost(call('send', SMALL), { concurrency: 4 }),
    'Stream of 10 chunks (µs)': await cost(call('stream', ['burst 10'])),
  };
}

async function measureIndexed(subject, warmUpMs) {
  const listing = { ...rpcCall('1.0', 'ListTasks', {}, 'nextPageToken'), headers };
  const rows = await measure(subject, warmUpMs);
  const latencies = await repeat(() => send(subject.url, listing), { ms: 500, concurrency: 1 });
  return {
    ...rows,
    'ListTasks, a page of 50 (ms elapsed)': median(latencies),
    'Resident (MB)': (await subject.memory()).rss / 2 ** 20,
  };
}

export default async function taskIndex() {
  await using(start('bench/subjects/canned-agent.js', '1.0'), async (agent) => {
    const gateway = (...flags) => start(CLI, 'gateway', agent.url, '--port', 0, '--log-level', 'warn', ...flags);
    const plain = await using(gateway(), (subject) => measure(subject, WARM_UP_MS));
    const bridge = await using(start('bench/subjects/sdk-bridge.js', agent.url), (subject) =>
      measure(subject, WARM_UP_MS),
    );

    process.env.A2A_INTEROP_API_KEYS = 'alice:key';
    const starting = gateway('--store', `sqlite:${scratchFile()}`);
    delete process.env.A2A_INTEROP_API_KEYS;
    const results = await using(starting, async (subject) => {
      const fresh = await measureIndexed(subject, WARM_UP_MS);
      const sending = call('send', SMALL);
      let made = 0;
      async function fill() {
        while (made++ < FULL) await send(subject.url, sending);
      }
      await Promise.all(Array.from({ length: 64 }, fill));
      return {
        'Index on SQLite': fresh,
        [`${FULL.toLocaleString('en-US')} tasks later`]: await measureIndexed(subject),
      };
    });
    printTable(
      'Gateway that authenticates a 0.3 caller, 1.0 agent',
      { ...results, 'No index': plain, 'SDK bridge': bridge },
      ['SDK bridge'],
    );
  });
}
