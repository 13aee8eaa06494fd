import { setTimeout as delay } from 'node:timers/promises';
import { cpuPer } from './load.js';
import { operationsOn } from './operations.js';

const GIVE_UP_MS = 5000;

/** The subject's CPU for each operation on each wire, in µs. One that it lacks or gets wrong has no figure. */
export async function costOfOperations(subject, wires, open, webhookUrl) {
  const rows = {};
  const work = [];
  for (const wire of wires) {
    const operations = await operationsOn(await open(wire), webhookUrl).catch((error) =>
      console.error(wire, error.message),
    );
    for (const [name, operation] of Object.entries(operations ?? {}))
      work.push([`${name}: ${wire.version} ${wire.binding}`, operation]);
  }
  const failed = new Set();
  // The first pass only warms up.
  for (const ms of [120, 200]) {
    for (const [row, operation] of work.filter(([row]) => !failed.has(row))) {
      const measuring = cpuPer(subject, operation, { concurrency: 8, warmUpMs: 0, ms, rounds: 1 });
      rows[row] = await Promise.race([measuring, delay(GIVE_UP_MS, undefined, { ref: false })]).catch(() => undefined);
      if (rows[row] === undefined) failed.add(row);
    }
  }
  return rows;
}
