import { file, SMALL } from '../lib/calls.js';
import { median, WARM_UP_MS } from '../lib/load.js';
import { start, using } from '../lib/processes.js';
import { printTable } from '../lib/table.js';

const measure = (name, agent) =>
  using(start('bench/subjects/client.js', name, agent.url), async (client) => {
    const cost = async (work, { warmUpMs = 1000, units = 1, concurrency } = {}) => {
      const costs = [];
      for (const ms of [warmUpMs, 1000, 1000, 1000])
        costs.push((await client.ask({ expected: work.parts.length, ...work, ms, concurrency })).cost / units);
      return median(costs.slice(1));
    };
    return {
      'Send (µs)': await cost({ kind: 'send', parts: SMALL.map((text) => ({ text })) }, { warmUpMs: WARM_UP_MS }),
      'Event, of 1,000 (µs)': await cost(
        { kind: 'stream', parts: [{ text: 'burst 1000' }], expected: 1002 },
        { units: 1002, concurrency: 4 },
      ),
      'Event, of 50,000 (µs)': await cost(
        { kind: 'stream', parts: [{ text: 'burst 50000' }], expected: 50_002 },
        { units: 50_002, concurrency: 1 },
      ),
      '10 MB file (ms)': await cost({ kind: 'send', parts: [file(10)] }, { units: 1000, concurrency: 2 }),
    };
  });

export default async function client() {
  for (const [version, sdk] of [
    ['1.0', 'SDK 1.3.0'],
    ['0.3', 'SDK 0.3.14'],
  ]) {
    await using(start('bench/subjects/canned-agent.js', version), async (agent) => {
      const results = {};
      for (const name of ['RemoteA2aAgent', 'connect', sdk]) results[name] = await measure(name, agent);
      printTable(`Client, calling a ${version} agent`, results, [sdk]);
    });
  }
}
