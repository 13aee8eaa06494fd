import { messageCall, rpcCall } from '../lib/calls.js';
import { INPUTS } from '../lib/inputs.js';
import { cpuPer, send } from '../lib/load.js';
import { CLI, serve, start, using } from '../lib/processes.js';
import { scratchFile } from '../lib/scratch.js';
import { printTable } from '../lib/table.js';

const MESSAGES = Object.entries(INPUTS).map(([name, make]) => [name, make()]);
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
    for (const [name, parts] of MESSAGES) {
      const call = messageCall({ version }, 'send', parts, { minBytes: JSON.stringify(parts).length });
      rows[name] = await cpuPer(subject, () => send(subject.url, call), OPTIONS);
    }
    return rows;
  });

const calling = (name, agent) =>
  using(start('bench/subjects/client.js', name, agent.url), async (client) => {
    const rows = {};
    for (const [input, parts] of MESSAGES)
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
