import { afterAll, beforeAll, expect, test } from 'vitest';
import { caseRunner, casesFor, passes, SDK_FAULTS } from './cases.ts';
import { clientTable, LETTERS, table, tableUnder } from './page.ts';
import { PEERS, reach, SDKS, startAgent, stopPeers, WITH_KEY } from './peers.js';

let agents;
beforeAll(async () => {
  agents = await Promise.all(
    PEERS.map(async (peer) => ({
      ...peer,
      open: await startAgent(peer),
      secured: await startAgent(peer, { secured: true }),
    })),
  );
});
afterAll(stopPeers);

test("the page's table of direct pairs is what is measured", { timeout: 120_000 }, async () => {
  async function cell(clientSdk, agentSdk) {
    const letters = [];
    for (const client of PEERS.filter(({ sdk }) => sdk === clientSdk)) {
      const agent = agents.find(({ sdk, binding }) => sdk === agentSdk && binding === client.binding);
      const run = caseRunner(client, () => agent.open, agent);
      if (!agent || !(await passes(run('text and data')))) continue;
      const keepsFiles = (await passes(run('random file'))) && (await passes(run('base64 file')));
      const { ok: takesSecured } = await reach(client, agent.secured, { headers: WITH_KEY });
      letters.push(LETTERS[client.binding] + (keepsFiles ? '' : '†') + (takesSecured ? '' : '‡'));
    }
    return letters.join(' ') || '–';
  }
  expect(tableUnder('Directly')).toBe(await clientTable(Object.keys(SDKS), cell));
});

test.each(PEERS)('$name fails with its own agent only where it is known to', async (peer) => {
  const run = caseRunner(peer, () => agents.find(({ name }) => name === peer.name).secured, peer);
  const failed = [];
  for (const name of casesFor(peer)) if (!(await passes(run(name)))) failed.push(name);
  expect(failed).toEqual(SDK_FAULTS.filter(({ peers }) => peers.includes(peer.name)).map(({ name }) => name));
});

test('the page lists those faults', () => {
  const rows = SDK_FAULTS.map(({ peers, name, reason, anywhere }) => [
    peers.join(', '),
    name,
    reason,
    anywhere ? 'Skipped' : 'Works',
  ]);
  expect(tableUnder('What an SDK cannot do with itself')).toBe(
    table([['SDK', 'Case', 'Why', 'With a2a-interop'], ...rows]),
  );
});
