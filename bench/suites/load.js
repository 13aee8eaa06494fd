import { setTimeout as delay } from 'node:timers/promises';
import { messageCall, SMALL } from '../lib/calls.js';
import { memoryPerStream, open, repeat, send } from '../lib/load.js';
import { CLI, serve, start, using } from '../lib/processes.js';
import { printTable } from '../lib/table.js';

const call = (...args) => messageCall({ version: '0.3' }, ...args);

async function latency(subject) {
  const sending = call('send', SMALL);
  const run = (ms) => repeat(() => send(subject.url, sending), { ms, concurrency: 64 });
  await run(4000);
  const sorted = (await run(3000)).sort((one, other) => one - other);
  const at = (share) => sorted[Math.floor(sorted.length * share)];
  return { 'p50, 64 callers (ms)': at(0.5), 'p99, 64 callers (ms)': at(0.99) };
}

/** A gateway has two sockets for each stream, so where 20,000 open files is the limit it gets a few less. */
const crowded = (total) => async (subject) => {
  const { rss } = await memoryPerStream(subject, call('stream', ['idle']), total - 1000);
  return { [`Each of ${total.toLocaleString('en-US')} open streams, resident (KB)`]: rss };
};

async function stalled(subject) {
  const before = await subject.memory();
  const { body } = await open(subject.url, call('stream', ['heavy 2560']));
  await delay(3000);
  const { rss } = await subject.memory();
  body.on('error', () => {}).destroy();
  return { 'A 160 MB stream that is not read (MB)': (rss - before.rss) / 2 ** 20 };
}

async function measure(launch, ...probes) {
  const rows = {};
  for (const probe of probes) Object.assign(rows, await using(launch(), probe));
  return rows;
}

export default async function load() {
  await using(start('bench/subjects/canned-agent.js', '1.0'), async (agent) => {
    const probes = [latency, stalled, crowded(9900)];
    const results = {
      Gateway: await measure(() => start(CLI, 'gateway', agent.url, '--port', 0, '--log-level', 'warn'), ...probes),
      'SDK bridge': await measure(() => start('bench/subjects/sdk-bridge.js', agent.url), ...probes),
    };
    printTable('Under load: 0.3 callers, a 1.0 agent', results, ['SDK bridge']);
  });
  const results = {
    'serve, memory': await measure(() => serve('memory'), latency, crowded(10_000)),
    'SDK 0.3.14': await measure(() => start('bench/subjects/sdk-0.3-server.js'), latency, crowded(10_000)),
  };
  printTable('Under load: hosting', results, ['SDK 0.3.14']);
}
