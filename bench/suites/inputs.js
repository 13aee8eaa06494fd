import { file, messageCall, rpcCall } from '../lib/calls.js';
import { cpuPer, send } from '../lib/load.js';
import { CLI, serve, start, using } from '../lib/processes.js';
import { scratchFile } from '../lib/scratch.js';
import { printTable } from '../lib/table.js';

const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const nested = (depth) =>
  depth === 0 ? { leaf: true } : { name: `level ${depth}`, siblings: times(20, String), child: nested(depth - 1) };

const INPUTS = {
  '1,000 parts': times(1000, (index) => ({ text: `Line ${index} of a transcript, with "quotes" in it.` })),
  '10,000 parts': times(10_000, (index) => ({ text: `Line ${index} of a transcript, with "quotes" in it.` })),
  'Data 100 deep': [{ data: nested(100) }],
  '5,000 rows of data': [
    { data: { rows: times(5000, (id) => ({ id, name: `item ${id}`, price: id / 4, tags: ['a', 'b'] })) } },
  ],
  '20,000 floats': [{ data: { vector: times(20_000, Math.sin) } }],
  '1 MB of non-Latin text': [{ text: '協議の翻訳、Перевод протокола، ترجمة 🙂\n'.repeat(14_000) }],
  '10 MB file': [file(10)],
};
const OPTIONS = { concurrency: 2, warmUpMs: 400, ms: 300, units: 1000 };

/** A task of 200 turns, read whole. */
async function history(subject, version) {
  const turn = async (taskId) => {
    const call = messageCall({ version }, 'send', ['ask me more'], { taskId, expect: 'And then?' });
    const { result } = JSON.parse(await send(subject.url, call));
    return (result.task ?? result).id;
  };
  const id = await turn();
  for (let count = 1; count < 200; count++) await turn(id);
  const reading = rpcCall(version, version === '1.0' ? 'GetTask' : 'tasks/get', { id, historyLength: 1000 }, 'history');
  return cpuPer(subject, () => send(subject.url, { ...reading, minBytes: 30_000 }), OPTIONS);
}

const measure = (starting, version, keepsTasks = true) =>
  using(starting, async (subject) => {
    const rows = keepsTasks ? { 'GetTask, 200 turns of history': await history(subject, version) } : {};
    for (const [name, parts] of Object.entries(INPUTS)) {
      const call = messageCall({ version }, 'send', parts, { minBytes: JSON.stringify(parts).length });
      rows[name] = await cpuPer(subject, () => send(subject.url, call), OPTIONS);
    }
    return rows;
  });

const calling = (name, agent) =>
  using(start('bench/subjects/client.js', name, agent.url), async (client) => {
    const rows = {};
    for (const [input, parts] of Object.entries(INPUTS))
      for (const ms of [400, 900])
        rows[input] =
          (await client.ask({ kind: 'send', parts, expected: parts.length, ms, concurrency: 2 })).cost / 1000;
    return rows;
  });

export default async function inputs() {
  const hosted = {
    'serve, memory': await measure(serve('memory'), '1.0'),
    'serve, as 0.3': await measure(serve('memory'), '0.3'),
    SQLite: await measure(serve(`sqlite:${scratchFile()}`), '1.0'),
    'Shim on 1.3.0': await measure(start('bench/subjects/shim-server.js', '1'), '1.0'),
    'SDK 1.3.0': await measure(start('bench/subjects/sdk-1-server.js'), '1.0'),
    'SDK 0.3.14': await measure(start('bench/subjects/sdk-0.3-server.js'), '0.3'),
    'Bare node:http': await measure(start('bench/subjects/bare-server.js'), '1.0', false),
  };
  printTable('Large inputs, hosted (ms)', hosted, ['SDK 1.3.0', 'SDK 0.3.14']);
  await using(start('bench/subjects/canned-agent.js', '1.0'), async (agent) => {
    const fronted = {
      Gateway: await measure(start(CLI, 'gateway', agent.url, '--port', 0, '--log-level', 'warn'), '0.3', false),
      'SDK bridge': await measure(start('bench/subjects/sdk-bridge.js', agent.url), '0.3', false),
      'Bytes only': await measure(start('bench/subjects/bytes-proxy.js', agent.url), '1.0', false),
    };
    printTable('Large inputs, from a 0.3 caller to a 1.0 agent (ms)', fronted, ['SDK bridge']);
    printTable(
      'Large inputs, calling (ms)',
      { connect: await calling('connect', agent), 'SDK 1.3.0': await calling('SDK 1.3.0', agent) },
      ['SDK 1.3.0'],
    );
  });
}
