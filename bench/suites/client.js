import { file, SMALL } from '../lib/calls.js';
import { median, WARM_UP_MS } from '../lib/load.js';
import { start, using, usingAll } from '../lib/processes.js';
import { printTable } from '../lib/table.js';

const stream = (count) => ({ kind: 'stream', parts: [{ text: `burst ${count}` }], expected: count + 2 });
const ROWS = {
  'Send (µs)': { kind: 'send', parts: SMALL.map((text) => ({ text })), warmUpMs: WARM_UP_MS },
  'Event, of 1,000 (µs)': { ...stream(1000), units: 1002, concurrency: 4 },
  'Event, of 50,000 (µs)': { ...stream(50_000), units: 50_002, concurrency: 1 },
  '10 MB file (ms)': { kind: 'send', parts: [file(10)], units: 1000, concurrency: 2 },
};

/** The clients take turns, so that a busy spell on the machine falls on all of them. */
async function measure(clients) {
  const results = Object.fromEntries(Object.keys(clients).map((name) => [name, {}]));
  for (const [row, { warmUpMs = 1000, units = 1, ...work }] of Object.entries(ROWS)) {
    const costs = Object.fromEntries(Object.keys(clients).map((name) => [name, []]));
    for (const ms of [warmUpMs, 500, 500, 500, 500, 500])
      for (const [name, client] of Object.entries(clients))
        costs[name].push((await client.ask({ expected: work.parts.length, ...work, ms })).cost / units);
    for (const name in costs) results[name][row] = median(costs[name].slice(1));
  }
  return results;
}

export default async function client() {
  for (const [version, sdk] of [
    ['1.0', 'SDK 1.3.0'],
    ['0.3', 'SDK 0.3.14'],
  ]) {
    await using(start('bench/subjects/canned-agent.js', version), async (agent) => {
      const launch = (name) => start('bench/subjects/client.js', name, agent.url);
      const results = await usingAll(['RemoteA2aAgent', 'connect', sdk], launch, measure);
      printTable(`Client, calling a ${version} agent`, results, [sdk]);
    });
  }
}
