import { picks } from './choice.js';
import { cpuOfEach, cpuPer, repeat, WARM_UP_MS } from './load.js';
import { operationsOn, ourClient, WIRES } from './operations.js';

const concurrency = 8;

const rowOf = (name, { version, binding }) => `${name}: ${version} ${binding}`;
const isWanted = (name, wire) =>
  picks('ROWS', rowOf(name, wire)) && !(wire.version === '0.3' && name.startsWith('ListTasks'));

/**
 * Each server's CPU for each operation on each wire, in µs, with our client calling. `serves(server, name, wire)` says
 * which rows a server takes part in. The servers take turns at each row.
 */
export async function costOfServing(servers, serves, webhookUrl) {
  const rows = [];
  for (const wire of WIRES) {
    const clients = {};
    for (const [server, { url }] of Object.entries(servers))
      if (serves(server, 'Send', wire)) clients[server] = await ourClient(url, wire);
    for (const name of Object.keys(await operationsOn(Object.values(clients)[0], webhookUrl)))
      if (isWanted(name, wire)) rows.push({ name, wire, clients });
  }
  // Each row gets tasks of its own, as a store in memory may have dropped earlier ones.
  const entrantsOf = async ({ name, wire, clients }) => {
    const entrants = {};
    for (const [server, client] of Object.entries(clients).filter(([each]) => serves(each, name, wire))) {
      try {
        const operation = (await operationsOn(client, webhookUrl))[name];
        await operation();
        entrants[server] = { subject: servers[server], operation };
      } catch (error) {
        console.error(`${server} has no figure for ${rowOf(name, wire)}: ${error.message}`);
      }
    }
    return entrants;
  };

  // Twice the usual, as each wire has code of its own to compile.
  for (const row of rows) {
    for (const { operation } of Object.values(await entrantsOf(row)))
      await repeat(operation, { concurrency, ms: (2 * WARM_UP_MS) / rows.length });
  }
  const results = Object.fromEntries(Object.keys(servers).map((server) => [server, {}]));
  for (const row of rows) {
    const costs = await cpuOfEach(await entrantsOf(row), { concurrency, warmUpMs: 50, ms: 25, turns: 6, rounds: 3 });
    for (const [server, cost] of Object.entries(costs)) results[server][rowOf(row.name, row.wire)] = cost;
  }
  return results;
}

/** The subject's CPU for each operation on each wire, in µs. One that it lacks or gets wrong has no figure. */
export async function costOfOperations(subject, wires, open, webhookUrl) {
  const rows = {};
  // The first pass only warms up.
  for (const ms of [150, 200]) {
    for (const wire of wires) {
      for (const [name, operation] of Object.entries(await operationsOn(await open(wire), webhookUrl))) {
        if (!isWanted(name, wire)) continue;
        const row = rowOf(name, wire);
        rows[row] = await cpuPer(subject, operation, { concurrency, warmUpMs: 0, ms, rounds: 1 }).catch((error) =>
          console.error(row, error.message),
        );
      }
    }
  }
  return rows;
}
