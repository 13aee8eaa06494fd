import { cpuPer } from './load.js';
import { operationsOn } from './operations.js';

/** The subject's CPU for each operation on each wire, in µs. One that it lacks or gets wrong has no figure. */
export async function costOfOperations(subject, wires, open, webhookUrl) {
  const rows = {};
  // The first pass only warms up.
  for (const ms of [150, 200]) {
    for (const wire of wires) {
      for (const [name, operation] of Object.entries(await operationsOn(await open(wire), webhookUrl))) {
        if (wire.version === '0.3' && name.startsWith('ListTasks')) continue;
        const row = `${name}: ${wire.version} ${wire.binding}`;
        rows[row] = await cpuPer(subject, operation, { concurrency: 8, warmUpMs: 0, ms, rounds: 1 }).catch((error) =>
          console.error(row, error.message),
        );
      }
    }
  }
  return rows;
}
