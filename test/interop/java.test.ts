import { randomBytes, randomUUID } from 'node:crypto';
import { afterAll, describe, expect, test } from 'vitest';
import { artifact, connect, toA2a } from '../../src/index.ts';
import { writeCard } from '../../src/wire/index.ts';
import { listen } from '../peers/listen.js';
import { ask, NO_WAIT } from '../support/hosting.ts';
import { quiet } from '../support/http.ts';
import { closing, startGateway } from '../support/mock-agent.ts';
import { notifies } from './cases.ts';
import { connectClient, KEY, PEERS, reach, startAgent, stopPeers, WITH_KEY } from './peers.js';
import { startProduct } from './product.js';

// What is particular to Java. The cases that every SDK shares are in product.test.ts.

afterAll(stopPeers);

const raw = randomBytes(100).toString('base64');
const labelledParts = [
  { text: 'hi', metadata: { a: 1 } },
  { raw, filename: 'a.bin' },
];

describe.each(PEERS.filter(({ sdk }) => sdk === 'Java 0.3'))('$name', (peer) => {
  test("as an agent, it takes a file's name and a part's metadata, or their loss is counted", async () => {
    const losses = [];
    const remote = await connect(await startAgent(peer));
    const { task } = await remote.sendMessage(ask('', { parts: labelledParts.slice(0, 1) }));
    expect(task.artifacts[0].parts).toMatchObject([{ text: 'hi' }]);
    const onLoss = (loss) => losses.push(loss);
    const second = await remote.sendMessage(ask('', { parts: labelledParts }), { onLoss });
    expect(second.task.artifacts[0].parts.slice(0, 2)).toEqual(
      peer.binding === 'JSONRPC' ? labelledParts : [{ text: 'hi' }, { raw }],
    );
    // Over gRPC it cannot be told from Python, and skips both unseen.
    expect(losses.sort()).toEqual(peer.binding === 'HTTP+JSON' ? ['file-name', 'part-metadata'] : []);
  });

  test('as an agent, it can be subscribed to', async () => {
    const remote = await connect(await startAgent(peer));
    const { task } = await remote.sendMessage(ask('wait', {}, NO_WAIT));
    const states = [];
    for await (const event of remote.subscribeToTask({ id: task.id })) {
      states.push((event.task ?? event.statusUpdate).status.state);
      if (event.task) await remote.cancelTask({ id: task.id });
    }
    expect(states.at(-1)).toBe('TASK_STATE_CANCELED');
  });

  test("as an agent, it has the posts to a stream's webhook delivered", async () => {
    const { url } = await startGateway(await startAgent(peer), { allowWebhookHosts: ['127.0.0.1'] });
    const caller = { sdk: 'JS 1.x', version: '1.0', binding: 'JSONRPC' };
    const client = await connectClient(caller, url);
    await notifies(caller, async (webhook) => (await client.stream({ parts: [{ text: 'Paris' }], webhook }))[0]);
  });

  async function clientOf(run) {
    const hosted = closing(toA2a({ card: { name: 'Test', description: 'Tests' }, run }, { log: quiet }));
    const { url } = await hosted.listen({ port: 0, grpcPort: 0 });
    return connectClient(peer, url);
  }

  test("as a client, it reads an answer with a file's name and a part's metadata", async () => {
    const { task } = await (await clientOf(() => artifact(labelledParts))).send({ parts: [{ text: 'hi' }] });
    expect(task.artifacts.flatMap(({ parts }) => parts)).toMatchObject([{ text: 'hi' }, { raw }]);
  });

  test("as a client, it reads a chunk that had no parts, and gets a task's history", async () => {
    const client = await clientOf(function* () {
      yield { artifactUpdate: { artifact: { parts: [{ text: 'a' }] } } };
      yield { artifactUpdate: { artifact: { parts: [] }, append: true, lastChunk: true } };
    });
    const events = await client.stream({ parts: [{ text: 'hi' }] });
    expect(events.at(-1).statusUpdate.status.state).toBe('TASK_STATE_COMPLETED');
    expect((await client.get(events[0].task.id)).history).toHaveLength(1);
  });

  test('as a client, it gets typed errors', async () => {
    const client = await clientOf(() => 'done');
    const { task } = await client.send({ parts: [{ text: 'hi' }] });
    await expect(client.cancel(task.id)).rejects.toMatchObject({ type: 'TaskNotCancelableError' });
    const streaming = client.stream({ parts: [{ text: 'hi' }], taskId: randomUUID() });
    await expect(streaming).rejects.toMatchObject({ type: 'TaskNotFoundError' });
  });
});

test("every client but Go 2.x reads the hybrid card with securityRequirements in the spec's form", async () => {
  const agent = await startAgent({ sdk: 'JS 0.3', binding: 'JSONRPC' }, { secured: true });
  const front = closing(await startProduct(['gateway', agent]));
  const card = writeCard((await connect(front.url)).card, 'hybrid');
  expect(card.securityRequirements).toContainEqual({ schemes: { oauth: { list: ['read'] } } });
  // A file server gives every client the same card, whatever version it states.
  const { url } = closing(
    await listen((_, response) => response.setHeader('content-type', 'application/json').end(JSON.stringify(card))),
  );
  const failed = [];
  for (const peer of PEERS) {
    const readsSchemes = !peer.sdk.startsWith('JS') && (peer.sdk !== 'Python 0.3' || peer.binding === 'JSONRPC');
    const { ok } = await reach(peer, url, readsSchemes ? { credentials: { apiKey: KEY } } : { headers: WITH_KEY });
    if (!ok) failed.push(peer.name);
  }
  expect(failed).toEqual(['Go 2.x JSONRPC', 'Go 2.x HTTP+JSON', 'Go 2.x GRPC']);
});
