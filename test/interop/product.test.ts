import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { caseRunner, passes, testCases } from './cases.ts';
import { HERE } from './install.js';
import { clientTable, LETTERS, tableUnder } from './page.ts';
import { KEY, PEERS, SDKS, startAgent, stopPeers } from './peers.js';
import { startProduct } from './product.js';

const HOSTED = { sdk: '`serve`', name: 'serve' };
const servers = new Map();

beforeAll(async () => {
  const serve = ['serve', join(HERE, 'js/hosted.js'), '--store', 'memory'];
  servers.set(HOSTED, await startProduct(serve, { A2A_INTEROP_API_KEYS: `tester:${KEY}` }));
  const urls = await Promise.all(PEERS.map((agent) => startAgent(agent, { secured: true })));
  for (const [index, agent] of PEERS.entries()) servers.set(agent, await startProduct(['gateway', urls[index]]));
});
afterAll(() => Promise.all([stopPeers(), ...[...servers.values()].map((server) => server.close())]));

for (const agent of [HOSTED, ...PEERS]) {
  // Java's agent never begins about one stream in 3,000, even when it is called directly.
  const retry = agent.sdk === 'Java 0.3' ? 1 : 0;
  describe(agent === HOSTED ? 'serve' : `the gateway before ${agent.name}`, { retry }, () => {
    for (const client of PEERS)
      describe(`called by ${client.name}`, () => testCases(client, () => servers.get(agent).url, agent));
  });
}

test("the page's table of pairs through a2a-interop is what is measured", { timeout: 120_000 }, async () => {
  async function cell(clientSdk, agentSdk) {
    const fronts = [...servers].filter(([{ sdk }]) => sdk === agentSdk);
    const letters = [];
    for (const client of PEERS.filter(({ sdk }) => sdk === clientSdk)) {
      const runs = fronts.map(([agent, { url }]) => caseRunner(client, () => url, agent));
      const all = (name) => passes(Promise.all(runs.map((run) => run(name))));
      if (await all('text and data')) letters.push(LETTERS[client.binding] + ((await all('base64 file')) ? '' : '†'));
    }
    return letters.join(' ') || '–';
  }
  expect(tableUnder('Through a2a-interop')).toBe(await clientTable([...Object.keys(SDKS), HOSTED.sdk], cell));
});
