import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { apiKeyAuth, toA2a } from '../../src/index.ts';
import scripted from '../fixtures/scripted.js';
import { stockClient, WIRES } from '../peers/index.js';
import { quiet } from '../support/http.ts';
import { say, scenarios, stateOf } from '../support/scenarios.ts';

const headers = { 'X-API-Key': 'key' };
const hosted = toA2a(
  { ...scripted, extendedCard: { description: 'The extended card' } },
  { authenticate: apiKeyAuth({ alice: 'key' }), allowWebhookHosts: ['127.0.0.1'], log: quiet },
);
let url;
beforeAll(async () => {
  ({ url } = await hosted.listen({ port: 0, grpcPort: 0 }));
});
afterAll(() => hosted.close());

describe.each(WIRES)('a stock client of $version $binding', (wire) => {
  scenarios(wire, () => url, { headers });

  test.each(WIRES)('continues a task begun on $version $binding', async (other) => {
    const { task } = await (await stockClient(url, other, headers)).send(say('ask'));
    const second = await (await stockClient(url, wire, headers)).send(say('Kyiv', { taskId: task.id }));
    expect([second.task.id, stateOf(second)]).toEqual([task.id, 'COMPLETED']);
  });

  test('sets, gets, lists and deletes a webhook', async () => {
    const client = await stockClient(url, wire, headers);
    const { id: taskId } = (await client.send(say('ask'))).task;
    const config = { id: 'mine', url: 'http://127.0.0.1:1/hook', token: 'tok' };
    expect(await client.setWebhook(taskId, config)).toMatchObject({ taskId, ...config });
    expect(await client.getWebhook(taskId, 'mine')).toMatchObject(config);
    expect(await client.listWebhooks(taskId)).toMatchObject([config]);
    await client.deleteWebhook(taskId, 'mine');
    expect(await client.listWebhooks(taskId)).toEqual([]);
  });
});
