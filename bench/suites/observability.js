import { messageCall, SMALL } from '../lib/calls.js';
import { cpuOfEach, send, WARM_UP_MS } from '../lib/load.js';
import { CLI, serve, start, using, usingAll } from '../lib/processes.js';
import { printTable } from '../lib/table.js';

const FLAGS = {
  'Default logs and metrics': ['--log-level', 'info', '--admin-port', 0],
  Neither: ['--log-level', 'silent'],
};

const measure = (launch, version) =>
  usingAll(
    Object.keys(FLAGS),
    (name) => launch(...FLAGS[name]),
    (subjects) => {
      const call = messageCall({ version }, 'send', SMALL);
      const entrant = (subject) => ({ subject, operation: () => send(subject.url, call) });
      const entrants = Object.entries(subjects).map(([name, subject]) => [name, entrant(subject)]);
      return cpuOfEach(Object.fromEntries(entrants), { concurrency: 16, warmUpMs: WARM_UP_MS, rounds: 9 });
    },
  );

export default async function observability() {
  const gateway = await using(start('bench/subjects/canned-agent.js', '1.0'), (agent) =>
    measure((...flags) => start(CLI, 'gateway', agent.url, '--port', 0, ...flags), '0.3'),
  );
  const hosting = await measure((...flags) => serve('memory', ...flags), '1.0');
  const columnOf = (name) => [name, { 'Send, gateway (µs)': gateway[name], 'Send, serve (µs)': hosting[name] }];
  printTable('Logs and metrics', Object.fromEntries(Object.keys(FLAGS).map(columnOf)), [], ['Neither']);
}
