import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { gateway } from '../../src/index.ts';
import { startStockAgent, stockClient, WIRES } from '../peers/index.js';
import { webhook } from '../support/hosting.ts';
import { quiet } from '../support/http.ts';
import { errorName, say, scenarios } from '../support/scenarios.ts';

describe.each(WIRES)('a stock agent of $version $binding', (agentWire) => {
  let agent;
  let front;
  beforeAll(async () => {
    agent = await startStockAgent(agentWire);
    front = await gateway(agent.url, {
      port: 0,
      grpcPort: 0,
      log: quiet,
      drainMs: 0,
      allowWebhookHosts: ['127.0.0.1'],
      secret: 'a secret for the tests',
    });
  });
  afterAll(() => Promise.all([front.close(), agent.close()]));
  const keepsNames = agentWire.version === '1.0' || agentWire.binding === 'JSONRPC';

  describe.each(WIRES)('and a stock client of $version $binding', (clientWire) => {
    scenarios(clientWire, () => front.url, {
      keepsNames,
      keepsNull: agentWire.version === '1.0' || agentWire.binding !== 'GRPC',
    });

    test('has a webhook that gets its own dialect and credentials, and that it alone sees', async () => {
      const hook = await webhook();
      const client = await stockClient(front.url, clientWire);
      const { id: taskId } = (await client.send(say('ask'))).task;
      const config = { id: 'mine', url: `${hook.url}/hook`, token: 'tok' };
      expect(
        await client.setWebhook(taskId, { ...config, authentication: { scheme: 'Bearer', credentials: 'c' } }),
      ).toMatchObject(config);
      expect([await client.getWebhook(taskId, 'mine'), await client.listWebhooks(taskId)]).toMatchObject([
        config,
        [config],
      ]);

      await client.send(say('Baku', { taskId }));
      await vi.waitFor(
        () => expect(hook.states().at(-1)).toBe(clientWire.version === '0.3' ? 'completed' : 'TASK_STATE_COMPLETED'),
        5000,
      );
      const { body, headers } = hook.posts.at(-1);
      expect(headers).toMatchObject({ 'x-a2a-notification-token': 'tok', authorization: 'Bearer c' });
      if (clientWire.version === '0.3')
        expect(body).toMatchObject({
          kind: 'task',
          id: taskId,
          artifacts: [{ parts: [{ kind: 'text', text: 'Baku' }] }],
        });
      else expect(JSON.stringify(hook.posts)).not.toContain('kind');
      await client.deleteWebhook(taskId, 'mine');
      expect(await client.listWebhooks(taskId)).toEqual([]);
    });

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
