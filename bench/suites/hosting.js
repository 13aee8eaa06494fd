import { messageCall, rpcCall, SMALL } from '../lib/calls.js';
import { cpuOfEach, send, WARM_UP_MS } from '../lib/load.js';
import { serve, start, usingAll } from '../lib/processes.js';
import { printTable } from '../lib/table.js';

const BARE = 'Bare node:http';

async function getTaskCall(url, version) {
  const { result } = JSON.parse(await send(url, messageCall({ version }, 'send', SMALL)));
  return rpcCall(version, version === '1.0' ? 'GetTask' : 'tasks/get', { id: (result.task ?? result).id }, 'artifacts');
}

const ROWS = {
  'Send (µs)': { callFor: (_, version) => messageCall({ version }, 'send', SMALL), warmUpMs: WARM_UP_MS },
  'GetTask (µs)': { callFor: getTaskCall },
  'Stream of 200 chunks (µs)': {
    callFor: (_, version) => messageCall({ version }, 'stream', ['chunks 200']),
    concurrency: 4,
    except: BARE,
  },
};

/** `servers` has, by name, the version to call each in and a function that starts it. */
export const measure = (servers) =>
  usingAll(
    Object.keys(servers),
    (name) => servers[name][1](),
    async (subjects) => {
      const results = Object.fromEntries(Object.keys(servers).map((name) => [name, {}]));
      for (const [row, { callFor, except, ...options }] of Object.entries(ROWS)) {
        const entrants = {};
        for (const [name, subject] of Object.entries(subjects).filter(([name]) => name !== except)) {
          const call = await callFor(subject.url, servers[name][0]);
          entrants[name] = { subject, operation: () => send(subject.url, call) };
        }
        for (const [name, cost] of Object.entries(await cpuOfEach(entrants, options))) results[name][row] = cost;
      }
      return results;
    },
  );

export default async function hosting() {
  const results = await measure({
    'serve, memory': ['1.0', () => serve('memory')],
    'serve, as 0.3': ['0.3', () => serve('memory')],
    toA2a: ['1.0', () => start('bench/subjects/library-server.js')],
    'SDK 1.3.0': ['1.0', () => start('bench/subjects/sdk-1-server.js')],
    'SDK 0.3.14': ['0.3', () => start('bench/subjects/sdk-0.3-server.js')],
    [BARE]: ['1.0', () => start('bench/subjects/bare-server.js')],
  });
  printTable('Hosting, over JSON-RPC', results, ['SDK 1.3.0', 'SDK 0.3.14']);
}
