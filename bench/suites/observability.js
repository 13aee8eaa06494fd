import { messageCall, SMALL } from '../lib/calls.js';
import { median, repeat, send, WARM_UP_MS } from '../lib/load.js';
import { start, using } from '../lib/processes.js';
import { printTable } from '../lib/table.js';

const NAMES = ['Neither', 'Default logs and metrics'];

/** Two processes differ by more than what is measured here, so one process has both servers, and they take short turns. */
const measure = (version, ...args) =>
  using(start('bench/subjects/observed.js', ...args), async (subject) => {
    const call = messageCall({ version }, 'send', SMALL);
    const operations = subject.url.split(' ').map((url) => () => send(url, call));
    for (const operation of operations) await repeat(operation, { ms: WARM_UP_MS / 3 });
    const costs = NAMES.map(() => []);
    for (let turn = 0; turn < 400; turn++) {
      const before = await subject.cpu();
      const { length } = await repeat(operations[turn % 2], { ms: 50 });
      costs[turn % 2].push(((await subject.cpu()) - before) / length);
    }
    return costs.map(median);
  });

export default async function observability() {
  const gateway = await using(start('bench/subjects/canned-agent.js', '1.0'), (agent) => measure('0.3', agent.url));
  const hosting = await measure('1.0');
  const columnOf = (index) => [
    NAMES[index],
    { 'Send, gateway (µs)': gateway[index], 'Send, hosted (µs)': hosting[index] },
  ];
  printTable('Logs and metrics', Object.fromEntries([1, 0].map(columnOf)), [], ['Neither']);
}
