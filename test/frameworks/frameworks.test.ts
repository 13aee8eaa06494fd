import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { RemoteA2aAgent } from '../../dist/index.js';
import { CACHE as INTEROP_CACHE, run } from '../interop/install.js';
import { table, tableUnder } from '../interop/page.ts';
import { stopPeers } from '../interop/peers.js';
import { startProduct } from '../interop/product.js';
import { scratchFolder } from '../support/cli.ts';
import { AGENTS, askFramework, startAgent, stopFrameworks } from './agents.js';
import { CLIENTS, stateOf } from './clients.js';
import { HERE } from './install.js';
import { ANSWER, answerTo, PICTURE } from './script.js';

const WAYS = ['send', 'stream'];
const HOSTED = AGENTS.find(({ framework }) => !framework);
/** Every byte value, after the signature of a PNG. */
const FILE = Buffer.from([0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a, ...Array(256).keys()]);

const servers = new Map();
beforeAll(() => Promise.all(AGENTS.map(async (agent) => servers.set(agent, await startAgent(agent)))));
afterAll(() => Promise.all([stopPeers(), stopFrameworks(), ...[...servers.values()].map(({ close }) => close())]));

const can = (peer, what) => !peer.lacks?.includes(what);
const waysOf = (client) => WAYS.filter((way) => can(client, way));

/** Our own clients need no gateway, and a hosted agent needs none either. */
const addressFor = (client, agent) => servers.get(agent)[client.isOurs || agent === HOSTED ? 'direct' : 'gateway'];

async function expectAnswer({ client, agent, way, url }, prompts, file) {
  const { text, state } = await client.converse(url, {
    prompts,
    stream: way === 'stream',
    file: file?.toString('base64'),
  });
  const expected = answerTo(prompts, file && [file]) + (agent.ending ?? '');
  // The command ends its output with one line break, whoever wrote it.
  const isPrinted = client.name === '`send`' && way === 'stream';
  expect({ text, state }).toEqual({ text: isPrinted ? expected.trimEnd() : expected, state: 'completed' });
}

/** Kept, since the page's tables show the same pairs. */
const answers = new Map();

const CASES = {
  'the answer'(pair) {
    const key = [pair.client.name, pair.way, pair.url].join();
    if (!answers.has(key)) answers.set(key, expectAnswer(pair, ['hello']));
    return answers.get(key);
  },
  'two turns': (pair) => expectAnswer(pair, ['hello', 'recall']),
  'a file': (pair) => expectAnswer(pair, ['hello'], FILE),
  'a question': (pair) => expectAnswer(pair, ['ask', 'Paris']),

  async 'a failure'({ client, agent, way, url }) {
    const outcome = client.converse(url, { prompts: ['fail'], stream: way === 'stream' });
    // Mastra fails a send with an error, where the others fail the task.
    const state = await outcome.then(
      ({ state }) => state,
      (error) =>
        agent.name === 'Mastra' && /The model broke|Server error '500/.test(error.message) ? 'failed' : error.message,
    );
    expect(state).toBe('failed');
  },
};

describe.each(AGENTS)('$name', (agent) => {
  const names = Object.keys(CASES).filter((name) => can(agent, name) && (name !== 'a question' || agent === HOSTED));
  for (const name of names)
    for (const client of CLIENTS.filter((client) => can(client, name)))
      for (const way of waysOf(client))
        test.concurrent(`${client.name} gets ${name} by ${way}`, () =>
          CASES[name]({ client, agent, way, url: addressFor(client, agent) }));

  for (const client of CLIENTS.filter(({ open }) => open && can(agent, 'cancel of a send')))
    test.concurrent(`${client.name} cancels a task that it sent`, async () => {
      const connection = await client.open(addressFor(client, agent));
      const { task } = await connection.send({ parts: [{ text: 'wait' }], wait: false });
      const stateNow = async () => stateOf((await connection.get(task.id)).status);
      // Strands with tokens never says that it is working.
      const running = agent.name === 'Strands, tokens' ? 'submitted' : 'working';
      await vi.waitFor(async () => expect(await stateNow()).toBe(running), 30_000);
      expect(stateOf((await connection.cancel(task.id)).status)).toBe('canceled');
      await vi.waitFor(async () => expect(await stateNow()).toBe('canceled'), 30_000);
    });

  for (const route of can(agent, 'cancel of a stream') ? ['direct', 'gateway'] : [])
    test.concurrent(`a stream ends as cancelled when its task is: ${route}`, async () => {
      const remote = new RemoteA2aAgent(servers.get(agent)[route]);
      let steps = 0;
      let cancelled;
      let last;
      for await (const { task } of remote.stream('wait')) {
        if (++steps === 2) cancelled = await remote.cancel(task.id);
        last = task;
      }
      expect([cancelled, last].map(({ status }) => stateOf(status))).toEqual(['canceled', 'canceled']);
    });
});

test.each(CLIENTS.filter(({ name }) => ['JS 1.x', 'Python 1.x', '`connect`'].includes(name)))(
  "$name gets the picture that is only in Agno's closing Task",
  async (client) => {
    const url = addressFor(
      client,
      AGENTS.find(({ name }) => name === 'Agno'),
    );
    for (const stream of [false, true]) {
      const { text, parts } = await client.converse(url, { prompts: ['draw'], stream });
      expect([text, parts.flatMap((part) => part.url ?? [])]).toEqual([ANSWER, [PICTURE]]);
    }
  },
);

describe.each(['adk-0.3', 'adk-1.0'])('the client of %s', (framework) => {
  const converse = (url, options) =>
    askFramework(framework, 'converse', { url, prompts: ['hello'], stream: true, ...options });

  test('gets the answer in a loop, where its message has nothing of the user', async () => {
    for (const url of [servers.get(HOSTED).direct, servers.get(HOSTED).gateway])
      expect(await converse(url, { in_loop: true })).toEqual({ text: ANSWER, state: 'completed' });
  });

  test('takes a card that lists gRPC as a file, but not by its URL', async ({ onTestFinished }) => {
    const { url, close } = await startProduct(['gateway', servers.get(HOSTED).direct]);
    onTestFinished(close);
    expect(await converse(url)).toEqual({ text: expect.stringContaining('RPC URL must'), state: 'failed' });
    const file = join(scratchFolder(), 'card.json');
    writeFileSync(file, await (await fetch(new URL('/.well-known/agent-card.json', url))).text());
    expect(await converse(file)).toEqual({ text: ANSWER, state: 'completed' });
  });
});

test.each([
  ['Directly', 'direct'],
  ['Through the gateway', 'gateway'],
])("the page's table under %s is what is measured", { timeout: 300_000 }, async (heading, route) => {
  async function cell(client, agent) {
    const url = servers.get(agent)[route === 'direct' && !client.isOurs ? 'base' : route];
    const ways = waysOf(client);
    const outcomes = await Promise.allSettled(ways.map((way) => CASES['the answer']({ client, agent, way, url })));
    const good = ways.filter((_, index) => outcomes[index].status === 'fulfilled');
    return good.length === ways.length ? '✓' : (good[0] ?? '–');
  }
  const rows = [];
  for (const agent of AGENTS)
    rows.push([agent.name, ...(await Promise.all(CLIENTS.map((client) => cell(client, agent))))]);
  const measured = table([['Agent ↓ Client →', ...CLIENTS.map(({ name }) => name)], ...rows]);
  expect(tableUnder(heading, 'guides/frameworks.md')).toBe(measured);
});

test('the Python peers pass their linter', async () => {
  for (const command of [['check'], ['format', '--check']])
    await run(join(INTEROP_CACHE, 'python-1.0/bin/ruff'), [...command, '--no-cache'], join(HERE, 'python'));
});
