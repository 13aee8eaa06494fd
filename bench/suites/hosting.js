import { messageCall, rpcCall, SMALL } from '../lib/calls.js';
import { cpuPer, send, WARM_UP_MS } from '../lib/load.js';
import { serve, start, using } from '../lib/processes.js';
import { printTable } from '../lib/table.js';

export const measure = (starting, version, { streams = true } = {}) =>
  using(starting, async (subject) => {
    const cost = (call, options) => cpuPer(subject, () => send(subject.url, call), options);
    const sending = messageCall({ version }, 'send', SMALL);
    const rows = { 'Send (µs)': await cost(sending, { warmUpMs: WARM_UP_MS }) };
    const { result } = JSON.parse(await send(subject.url, sending));
    rows['GetTask (µs)'] = await cost(
      rpcCall(version, version === '1.0' ? 'GetTask' : 'tasks/get', { id: (result.task ?? result).id }, 'artifacts'),
    );
    if (streams)
      rows['Stream of 200 chunks (µs)'] = await cost(messageCall({ version }, 'stream', ['chunks 200']), {
        concurrency: 4,
      });
    return rows;
  });

export default async function hosting() {
  const results = {
    'serve, memory': await measure(serve('memory'), '1.0'),
    'serve, as 0.3': await measure(serve('memory'), '0.3'),
    'serve, counting': await measure(serve('memory', '--admin-port', 0), '1.0'),
    toA2a: await measure(start('bench/subjects/library-server.js'), '1.0'),
    'SDK 1.3.0': await measure(start('bench/subjects/sdk-1-server.js'), '1.0'),
    'SDK 0.3.14': await measure(start('bench/subjects/sdk-0.3-server.js'), '0.3'),
    'Bare node:http': await measure(start('bench/subjects/bare-server.js'), '1.0', { streams: false }),
  };
  printTable('Hosting, over JSON-RPC', results, ['SDK 1.3.0', 'SDK 0.3.14']);
}
