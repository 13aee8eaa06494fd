import { messageCall, SMALL } from '../lib/calls.js';
import { cpuOfEach, send } from '../lib/load.js';
import { start, using, usingAll } from '../lib/processes.js';
import { scratchFile } from '../lib/scratch.js';
import { printTable } from '../lib/table.js';

const FEWER = process.env.QUICK ? 3000 : 10_000;
const SIZES = Object.fromEntries([FEWER * 10, FEWER].map((size) => [`${size.toLocaleString('en-US')} tasks`, size]));

const calling = (parts, options) => messageCall({ version: '1.0' }, 'send', parts, options);
const inConversation = (parts, expect) => calling(parts, { contextId: 'one', expect });
const ROWS = {
  'A turn that reads 100 messages of history (µs)': inConversation(['history'], '100 messages'),
  'A turn that delegates (µs)': inConversation(['delegate'], 'Delegate TASK_STATE_COMPLETED'),
};

/** Half of the tasks are in the conversation that is measured, and each of the rest has its own. */
async function fill(subject, size) {
  const calls = [inConversation(SMALL, 'STATE_COMPLETED'), calling(SMALL)];
  let made = 0;
  const worker = async () => {
    while (made < size) await send(subject.url, calls[made++ % 2]);
  };
  await Promise.all(Array.from({ length: 32 }, worker));
}

export default function conversations() {
  return using(start('bench/subjects/canned-agent.js', '1.0'), (delegate) => {
    const launch = () => start('bench/subjects/orchestrator.js', scratchFile(), delegate.url);
    return usingAll(Object.keys(SIZES), launch, async (subjects) => {
      const results = {};
      for (const [name, subject] of Object.entries(subjects)) await fill(subject, SIZES[name]);
      for (const [row, call] of Object.entries(ROWS)) {
        const entrants = Object.entries(subjects).map(([name, subject]) => [
          name,
          { subject, operation: () => send(subject.url, call) },
        ]);
        const costs = await cpuOfEach(Object.fromEntries(entrants), { concurrency: 1, warmUpMs: 2000 });
        for (const name in costs) results[name] = { ...results[name], [row]: costs[name] };
      }
      printTable('History and delegation as SQLite fills', results, [], [Object.keys(SIZES)[1]]);
    });
  });
}
