import { listen } from '../../test/peers/listen.js';
import { costOfOperations } from '../lib/every-operation.js';
import { ourClient, WIRES } from '../lib/operations.js';
import { CLI, path, start, using } from '../lib/processes.js';
import { scratchFile } from '../lib/scratch.js';
import { printTable } from '../lib/table.js';

const FLAGS = ['--port', 0, '--grpc-port', 0, '--log-level', 'error', '--allow-webhook-host', '127.0.0.1'];
const serve = (store) => start(CLI, 'serve', path('bench/subjects/guarded-echo.js'), '--store', store, ...FLAGS);
const only = (wanted) => WIRES.filter(({ version }) => version === wanted);

/** Every operation on every wire, through each interface. Our client makes the calls, except where clients are compared. */
export default async function operations() {
  const { url: webhookUrl } = await listen((request, response) => request.resume().on('end', () => response.end()));
  const measure = (starting, wires = WIRES) =>
    using(starting, (subject) => costOfOperations(subject, wires, (wire) => ourClient(subject.url, wire), webhookUrl));
  const postgres = process.env.TEST_POSTGRES_URL;
  const wanted = (part) => !process.env.PART || process.env.PART.includes(part);

  if (wanted('hosting')) {
    const [sdk1, sdk03] = [
      await measure(start('bench/subjects/sdk-1-server.js')),
      await measure(start('bench/subjects/sdk-0.3-server.js'), only('0.3')),
    ];
    const faster = Object.fromEntries(
      Object.keys(sdk1).map((row) => [row, [sdk1[row], sdk03[row]].filter(Boolean).sort((a, b) => a - b)[0]]),
    );
    const overHttp = WIRES.filter(({ binding }) => binding !== 'GRPC');
    const results = {
      'serve, memory': await measure(serve('memory')),
      SQLite: await measure(serve(`sqlite:${scratchFile()}`)),
      ...(postgres && { PostgreSQL: await measure(serve(postgres)) }),
      'Shim on 1.3.0': await measure(start('bench/subjects/shim-server.js', '1'), overHttp),
      'Faster SDK, memory': faster,
    };
    printTable('Every operation, hosted (µs)', results, ['Faster SDK, memory']);
  }
  await using(serve('memory'), async (agent) => {
    if (wanted('gateway')) {
      const results = {
        Gateway: await measure(start(CLI, 'gateway', agent.url, '--secret-file', scratchFile(), ...FLAGS)),
        'SDK bridge': await measure(start('bench/subjects/sdk-bridge.js', agent.url)),
      };
      printTable('Every operation, through a gateway to a 1.0 agent (µs)', results, ['SDK bridge']);
    }
    if (wanted('client')) {
      const calling = (name) =>
        using(start('bench/subjects/operations-client.js', name, agent.url, webhookUrl), (client) =>
          client.ask({ wires: WIRES }),
        );
      printTable(
        'Every operation, calling (µs)',
        { connect: await calling('ours'), 'SDK of that version': await calling('stock') },
        ['SDK of that version'],
      );
    }
  });
}
