import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { gateway } from '../../src/index.ts';
import { HTTP_WIRES, startStockAgent, stockClient } from '../peers/index.js';
import { quiet } from '../support/http.ts';
import { errorName, say, scenarios } from '../support/scenarios.ts';

describe.each(HTTP_WIRES)('a stock agent of $version $binding', (agentWire) => {
  let agent;
  let front;
  beforeAll(async () => {
    agent = await startStockAgent(agentWire);
    front = await gateway(agent.url, { port: 0, log: quiet, drainMs: 0 });
  });
  afterAll(() => Promise.all([front.close(), agent.close()]));
  const keepsNames = agentWire.version === '1.0' || agentWire.binding === 'JSONRPC';

  describe.each(HTTP_WIRES)('and a stock client of $version $binding', (clientWire) => {
    scenarios(clientWire, () => front.url, { keepsNames });

    test.runIf(clientWire.version === '1.0')('lists tasks, or is told that the agent cannot', async () => {
      const client = await stockClient(front.url, clientWire);
      const { task } = await client.send(say('hi'));
      const listing = client.list({ contextId: task.contextId });
      if (agentWire.version === '1.0') expect((await listing).tasks.map(({ id }) => id)).toEqual([task.id]);
      else expect(await errorName(listing)).toMatch(/UnsupportedOperation.*0\.3, which has no ListTasks/);
    });

    test.runIf(clientWire.version === '1.0' && keepsNames)('keeps what 0.3 has no field for', async () => {
      const client = await stockClient(front.url, clientWire);
      const parts = [
        { text: '# Hi', mediaType: 'text/markdown', filename: 'a.md' },
        { data: [1, 'two'] },
        { data: 'text', metadata: { a: 1 } },
      ];
      expect((await client.send({ parts })).task.artifacts[0].parts).toEqual(parts);
    });
  });
});
