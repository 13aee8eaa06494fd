import { file, messageCall, SMALL } from '../lib/calls.js';
import { cpuPer, memoryPerStream, send, WARM_UP_MS } from '../lib/load.js';
import { CLI, start, using } from '../lib/processes.js';
import { printTable } from '../lib/table.js';

async function measure(launch, version) {
  const call = (...args) => messageCall({ version }, ...args);
  const rows = await using(launch(), async (subject) => {
    const cost = (made, options) => cpuPer(subject, () => send(subject.url, made), options);
    return {
      'Send (µs)': await cost(call('send', SMALL), { warmUpMs: WARM_UP_MS }),
      'Event, in a burst of 1,000 (µs)': await cost(call('stream', ['burst 1000']), { concurrency: 4, units: 1002 }),
      'Event, 10 ms apart on 50 streams (µs)': await cost(call('stream', ['paced 100']), {
        concurrency: 50,
        units: 102,
      }),
      '1 MB file, in once and out twice (ms)': await cost(call('send', [file(1)], { minBytes: 2.6e6 }), {
        concurrency: 2,
        units: 1000,
      }),
      '10 MB file (ms)': await cost(call('send', [file(10)], { minBytes: 26e6 }), { concurrency: 2, units: 1000 }),
    };
  });
  const { rss, heap } = await using(launch(), (subject) => memoryPerStream(subject, call('stream', ['idle']), 5000));
  return { ...rows, 'Idle stream, resident (KB)': rss, 'Idle stream, heap (KB)': heap };
}

export default async function gateway() {
  for (const [caller, agentVersion] of [
    ['0.3', '1.0'],
    ['1.0', '0.3'],
  ]) {
    await using(start('bench/subjects/canned-agent.js', agentVersion), async (agent) => {
      const results = {
        Gateway: await measure(() => start(CLI, 'gateway', agent.url, '--port', 0, '--log-level', 'warn'), caller),
        'SDK bridge': await measure(() => start('bench/subjects/sdk-bridge.js', agent.url), caller),
        'Bytes only': await measure(() => start('bench/subjects/bytes-proxy.js', agent.url), agentVersion),
      };
      printTable(`Gateway: ${caller} caller, ${agentVersion} agent`, results, ['SDK bridge']);
    });
  }
}
