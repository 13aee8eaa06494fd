import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { RemoteA2aAgent } from '../../src/entries/client.node.js';
import { toA2a } from '../../src/entries/server.node.js';
import { sleep } from '../../src/model/async.js';

const THIRTY_DAYS_MS = 30 * 24 * 3_600_000;
const slow = { card: { name: 'Slow', description: 'Takes a moment' }, run: () => sleep(60).then(() => 'done') };

// A timer that is set for more than 2^31 - 1 ms fires at once.
describe.each([Infinity, THIRTY_DAYS_MS])('a timeoutMs of %d does not end the call', (timeoutMs) => {
  const hosted = toA2a(slow);
  let url: string;
  beforeAll(async () => {
    ({ url } = await hosted.listen({ port: 0, grpcPort: 0 }));
  });
  afterAll(() => hosted.close());

  test('as an option of send', async () => {
    expect((await new RemoteA2aAgent(url).send('Hi', { timeoutMs })).text).toBe('done');
  });

  test.each([
    ['undici', {}],
    ['fetch', { fetch }],
    ['gRPC', { binding: 'GRPC' }],
  ] as const)('as an option of the client, over %s', async (_, options) => {
    expect((await new RemoteA2aAgent(url, { ...options, timeoutMs }).send('Hi')).text).toBe('done');
  });
});

test.each([0, Infinity])('a heartbeatMs of %d neither floods a stream nor spins a timer', async (heartbeatMs) => {
  const warnings: string[] = [];
  const onWarning = ({ name }: Error) => warnings.push(name);
  process.on('warning', onWarning);
  const hosted = toA2a(slow, { heartbeatMs });
  const message = { messageId: 'm', role: 'ROLE_USER', parts: [{ text: 'Hi' }] };
  const response = await hosted.fetch(
    new Request('http://localhost/', {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'SendStreamingMessage', params: { message } }),
    }),
  );
  const body = await response.text();
  await hosted.close();
  process.off('warning', onWarning);
  expect(body).toContain('done');
  expect(body.match(/^:/gm)).toBeNull();
  expect(warnings).toEqual([]);
});
