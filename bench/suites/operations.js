import { listen } from '../../test/peers/listen.js';
import { picks } from '../lib/choice.js';
import { costOfServing } from '../lib/every-operation.js';
import { WIRES } from '../lib/operations.js';
import { CLI, path, start, using, usingAll } from '../lib/processes.js';
import { scratchFile } from '../lib/scratch.js';
import { printTable } from '../lib/table.js';

const FLAGS = ['--port', 0, '--grpc-port', 0, '--log-level', 'error', '--allow-webhook-host', '127.0.0.1'];
const serve = (agent, store) => start(CLI, 'serve', path(`bench/subjects/${agent}.js`), '--store', store, ...FLAGS);
const guarded = (store) => serve('guarded-echo', store);

const [OURS, GUARDED, SHIM, SDK_1, SDK_03] = [
  'serve, memory',
  'With authentication',
  'Shim on 1.3.0',
  'SDK 1.3.0',
  'SDK 0.3.14',
];
const CARD = 'Extended card';

// The SDKs authenticate nobody here, so the column that is compared with them does not either. Only its extended card
// comes from the server with authentication, as ours gives that to nobody else.
async function hosting(webhookUrl) {
  const postgres = process.env.TEST_POSTGRES_URL;
  const launchers = {
    [OURS]: () => serve('echo', 'memory'),
    [GUARDED]: () => guarded('memory'),
    SQLite: () => guarded(`sqlite:${scratchFile()}`),
    ...(postgres && { PostgreSQL: () => guarded(postgres) }),
    [SHIM]: () => start('bench/subjects/shim-server.js', '1'),
    [SDK_1]: () => start('bench/subjects/sdk-1-server.js'),
    [SDK_03]: () => start('bench/subjects/sdk-0.3-server.js'),
  };
  const serves = (server, name, { version, binding }) => {
    if (server === SDK_03) return version === '0.3';
    if (server === SHIM) return binding !== 'GRPC' && name !== CARD;
    return server !== OURS || name !== CARD;
  };
  const names = Object.keys(launchers).filter(
    (name) => [OURS, GUARDED, SDK_1, SDK_03].includes(name) || picks('SUBJECTS', name),
  );
  const {
    [SDK_1]: sdk1,
    [SDK_03]: sdk03,
    ...ours
  } = await usingAll(
    names,
    (name) => launchers[name](),
    (servers) => costOfServing(servers, serves, webhookUrl),
  );
  const column = (figureOf) => Object.fromEntries(Object.keys(ours[GUARDED]).map((row) => [row, figureOf(row)]));
  const results = {
    ...ours,
    [OURS]: column((row) => ours[row.startsWith(CARD) ? GUARDED : OURS][row]),
    'Faster SDK, memory': column((row) => [sdk1[row], sdk03[row]].filter(Boolean).sort((a, b) => a - b)[0]),
  };
  printTable('Every operation, hosted (µs)', results, ['Faster SDK, memory']);
}

/** Every operation on every wire, through each interface. Our client makes the calls, except where clients are compared. */
export default async function operations() {
  const { url: webhookUrl } = await listen((request, response) => request.resume().on('end', () => response.end()));
  const wanted = (part) => !process.env.PART || process.env.PART.includes(part);

  if (wanted('hosting')) await hosting(webhookUrl);
  await using(guarded('memory'), async (agent) => {
    if (wanted('gateway')) {
      const launchers = {
        Gateway: () => start(CLI, 'gateway', agent.url, '--secret-file', scratchFile(), ...FLAGS),
        'SDK bridge': () => start('bench/subjects/sdk-bridge.js', agent.url),
      };
      const results = await usingAll(
        Object.keys(launchers),
        (name) => launchers[name](),
        (servers) => costOfServing(servers, () => true, webhookUrl),
      );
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
