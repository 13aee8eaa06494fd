import { runChaos } from '../../test/chaos/harness.js';
import { printTable } from '../lib/table.js';

/** Ten minutes of two replicas on PostgreSQL, while connections are cut, the database restarts and processes are killed. */
export default async function chaos() {
  const { TEST_POSTGRES_URL: url, TEST_POSTGRES_CONTROL: control, SEED: seed = '1', MINUTES = '10' } = process.env;
  if (!control) throw new Error('This needs a database to restart: .ci/with-postgres npm run bench -- chaos');
  const { problems, timeline, tasks, kills } = await runChaos({ url, control, seed, ms: MINUTES * 60_000 });

  const columns = timeline.map(({ ms, scenarios, faults, retries, rss, heapUsed }) => [
    `${Number((ms / 60_000).toFixed(1))} min`,
    {
      Scenarios: scenarios,
      Faults: faults,
      'Calls repeated': retries,
      'The replica that is not killed, resident (MB)': rss / 2 ** 20,
      'The replica that is not killed, heap (MB)': heapUsed / 2 ** 20,
    },
  ]);
  printTable(`Chaos, seed ${seed}`, Object.fromEntries(columns), []);
  const outcome = {
    Tasks: tasks,
    'Processes killed': kills,
    'Told, and then lost': problems.lost.length,
    Stuck: problems.stuck.length,
    'Run twice': problems.ranTwice.length,
    'Failed though their process lived': problems.failedNeedlessly.length,
    'Calls that hung or got a wrong error': problems.errors.length,
  };
  printTable('Chaos: the outcome', { Count: outcome }, []);
  if (Object.values(problems).flat().length > 0) throw new Error(JSON.stringify(problems, undefined, 2));
}
