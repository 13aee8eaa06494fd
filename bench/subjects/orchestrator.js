// Reads its history, delegates or just answers, as the message says. Usage: <SQLite file> <delegate's URL>
import { RemoteA2aAgent, sqliteStore, toA2a } from '../../dist/index.js';

const [file, url] = process.argv.slice(2);
const remote = new RemoteA2aAgent(url);
const orchestrator = {
  card: { name: 'Orchestrator', description: 'Remembers and delegates' },
  async *run(turn) {
    if (turn.text === 'history') yield `${(await turn.history()).length} messages`;
    else if (turn.text === 'delegate') yield `Delegate ${(yield* remote.delegate(turn, { input: 'burst 1' })).state}`;
    else yield turn.text;
  },
};
console.log((await toA2a(orchestrator, { store: sqliteStore(file) }).listen(0)).url);
