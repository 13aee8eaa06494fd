import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { json } from 'node:stream/consumers';
import { expect, test, vi } from 'vitest';
import { listen } from '../peers/listen.js';
import { connectClient, KEY, reach, WITH_KEY } from './peers.js';

const say = (text, rest = {}) => ({ parts: [{ text }], ...rest });
const textOf = (holder) => holder.parts.map((part) => part.text).join('');
const stateOf = (event) => (event.task ?? event.statusUpdate)?.status.state.replace('TASK_STATE_', '');
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

/** What each SDK makes of TaskNotFound. Python 0.3 has no class for it, only the binding's code. */
const notFoundType = ({ sdk, binding }) =>
  sdk === 'Python 0.3'
    ? { JSONRPC: 'JSON-RPC -32001', 'HTTP+JSON': 'HTTP 404', GRPC: 'gRPC NOT_FOUND' }[binding]
    : expect.stringContaining('TaskNotFound');

/** Java 0.3 writes no media type in the proto, so none comes back from its echo or reaches one from its client. */
const dropsMediaType = (peer) => peer?.sdk === 'Java 0.3' && peer.binding !== 'JSONRPC';

async function keepsFile({ client, peer, agent }, bytes) {
  const mediaType = 'application/octet-stream';
  const { task } = await client.send({ parts: [{ raw: bytes.toString('base64'), mediaType }] });
  const [echo, digest] = task.artifacts[0].parts;
  expect({
    atAgent: digest.text,
    atClient: sha256(Buffer.from(echo.raw, 'base64')),
    mediaType: echo.mediaType || undefined,
  }).toEqual({
    atAgent: sha256(bytes),
    atClient: sha256(bytes),
    mediaType: [peer, agent].some(dropsMediaType) ? undefined : mediaType,
  });
}

/** Runs a task to its end with the webhook that `work` is given, and checks every post. */
export async function notifies({ version }, work) {
  const posts = [];
  const server = await listen(async (request, response) => {
    // An agent may drop a post that it has begun.
    await json(request).then(
      (body) => posts.push({ body, headers: request.headers }),
      () => {},
    );
    response.end();
  });
  try {
    const token = randomUUID();
    const { task } = await work({ url: `${server.url}/hook`, token });
    const states = () => posts.map(({ body }) => (version === '0.3' ? body.status?.state : stateOf(body)));
    await vi.waitFor(() => expect(states()).toContain(version === '0.3' ? 'completed' : 'COMPLETED'), {
      timeout: 3000,
      interval: 5,
    });
    for (const { body, headers } of posts) {
      expect(headers['x-a2a-notification-token'] ?? headers['a2a-notification-token']).toBe(token);
      if (version === '0.3') {
        expect(body).toMatchObject({ kind: 'task', id: task.id, contextId: task.contextId });
        if (body.status.state === 'completed') expect(textOf(body.artifacts[0])).toBe('Paris');
      } else {
        expect(Object.keys(body)).toEqual([expect.stringMatching(/^(task|statusUpdate|artifactUpdate|message)$/)]);
        expect(body.task?.id ?? Object.values(body)[0].taskId).toBe(task.id);
      }
    }
  } finally {
    await server.close();
  }
}

/** What a client must be able to do with a secured scripted agent. Each gets `{ client, peer, agent, url }`. */
export const CASES = {
  async 'security schemes'({ client, peer, url }) {
    const { apiKey, bearer } = client.card.securitySchemes;
    expect(apiKey.apiKeySecurityScheme ?? apiKey).toMatchObject({ name: 'X-API-Key' });
    expect((bearer.httpAuthSecurityScheme ?? bearer).scheme).toMatch(/^bearer$/i);
    expect(await reach(peer, url)).toMatchObject({ ok: false, stage: 'send' });
    expect(await reach(peer, url, { headers: WITH_KEY })).toEqual({ ok: true });
  },

  async 'key placed from the card'({ peer, url }) {
    expect(await reach(peer, url, { credentials: { apiKey: KEY } })).toEqual({ ok: true });
  },

  async 'text and data'({ client }) {
    const parts = [{ text: 'héllo 世界 🌍' }, { data: { kind: 'task', snake_case: [1.5, { role: 'user' }] } }];
    const { task } = await client.send({ parts });
    expect([stateOf({ task }), task.artifacts[0].parts]).toEqual(['COMPLETED', parts]);
    expect((await client.get(task.id)).artifacts[0].parts).toEqual(parts);
  },

  'random file': (pair) => keepsFile(pair, randomBytes(20_000)),

  'base64 file': (pair) => keepsFile(pair, Buffer.from(randomBytes(300).toString('base64'))),

  async 'task not found'({ client, peer }) {
    const failure = await client.get(randomUUID()).catch((error) => error);
    expect(failure.type, failure.message).toEqual(notFoundType(peer));
  },

  async 'failed task'({ client }) {
    const { task } = await client.send(say('fail'));
    expect([stateOf({ task }), textOf(task.status.message)]).toEqual(['FAILED', 'It went wrong']);
  },

  async stream({ client, peer }) {
    const events = await client.stream(say('chunks 5'));
    const chunks = events.flatMap((event) => event.artifactUpdate ?? []);
    expect(events[0]).toHaveProperty('task');
    expect(chunks.map(({ artifact }) => textOf(artifact)).join('')).toBe('0 1 2 3 4 ');
    expect(stateOf(events.at(-1))).toBe('COMPLETED');
    expect(events.at(-1).statusUpdate.final).toBe(peer.version === '0.3' ? true : undefined);
  },

  async 'two turns'({ client }) {
    const { task } = await client.send(say('ask'));
    expect([stateOf({ task }), textOf(task.status.message)]).toEqual(['INPUT_REQUIRED', 'Which city?']);
    const second = await client.send(say('Paris', { taskId: task.id, contextId: task.contextId }));
    expect([second.task.id, stateOf(second), textOf(second.task.artifacts[0])]).toEqual([
      task.id,
      'COMPLETED',
      'Paris',
    ]);
  },

  async 'two streamed turns'({ client }) {
    const first = await client.stream(say('ask'));
    expect(stateOf(first.at(-1))).toBe('INPUT_REQUIRED');
    const { id: taskId, contextId } = first[0].task;
    expect(stateOf((await client.stream(say('Oslo', { taskId, contextId }))).at(-1))).toBe('COMPLETED');
  },

  async cancel({ client }) {
    const { task } = await client.send(say('wait', { wait: false }));
    // Some SDKs refuse to cancel while they are still storing the task's first events.
    await vi.waitFor(async () => expect(stateOf({ task: await client.get(task.id) })).toBe('WORKING'), {
      timeout: 3000,
      interval: 5,
    });
    expect(stateOf({ task: await client.cancel(task.id) })).toBe('CANCELED');
  },

  'webhook in the message': ({ client, peer }) => notifies(peer, (webhook) => client.send(say('Paris', { webhook }))),

  'webhook set later': ({ client, peer }) =>
    notifies(peer, async (webhook) => {
      const { task } = await client.send(say('ask'));
      await client.setWebhook(task.id, { id: 'hook', ...webhook });
      return client.send(say('Paris', { taskId: task.id, contextId: task.contextId }));
    }),
};

/** The JavaScript SDKs have nothing that reads a card's schemes. */
export const casesFor = ({ sdk }) =>
  Object.keys(CASES).filter((name) => !(sdk.startsWith('JS') && name === 'key placed from the card'));

/** Returns a function that runs a case by name. All its cases share one client. `agent` is the peer that answers. */
export function caseRunner(peer, getUrl, agent) {
  let client;
  return async (name) => {
    const url = getUrl();
    client ??= connectClient(peer, url, { headers: WITH_KEY });
    await CASES[name]({ client: await client, peer, agent, url });
  };
}

/** What fails between an SDK's client and its own agent. `anywhere` names the side whose fault no server makes up for. */
export const SDK_FAULTS = [
  {
    peers: ['Python 0.3 HTTP+JSON', 'Python 0.3 GRPC'],
    name: 'key placed from the card',
    reason: 'The client never runs its interceptors, so `AuthInterceptor` sends nothing.',
    anywhere: 'client',
  },
  {
    peers: ['JS 0.3 HTTP+JSON'],
    name: 'webhook set later',
    reason: 'The agent refuses the body that the client sends.',
  },
  {
    peers: ['Java 0.3 JSONRPC', 'Java 0.3 HTTP+JSON', 'Java 0.3 GRPC'],
    name: 'webhook in the message',
    reason: 'The agent ignores a webhook in the first message of a task, unless that is streamed.',
    anywhere: 'agent',
  },
  {
    peers: ['JS 1.x JSONRPC', 'JS 1.x HTTP+JSON', 'JS 1.x GRPC'],
    name: 'security schemes',
    reason: 'The agent publishes its schemes in an internal form, which the client reads as empty.',
  },
];

/** Declares a test for each case, from `peer` to a2a-interop at `getUrl()`, which has `agent` behind it. */
export function testCases(peer, getUrl, agent) {
  const run = caseRunner(peer, getUrl, agent);
  const sides = { client: peer.name, agent: agent.name };
  for (const name of casesFor(peer)) {
    const fault = SDK_FAULTS.find((fault) => fault.name === name && fault.peers.includes(sides[fault.anywhere]));
    test(name, ({ skip }) => (fault ? skip(fault.reason) : run(name)));
  }
}

export const passes = (work) =>
  work.then(
    () => true,
    () => false,
  );
