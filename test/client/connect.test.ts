import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { connect, toA2a } from '../../src/index.ts';
import scripted from '../fixtures/scripted.js';
import { HTTP_WIRES, startStockAgent, WIRES } from '../peers/index.js';
import { listen } from '../peers/listen.js';
import { scratchFolder } from '../support/cli.ts';
import { answerOf, ask, streamedText } from '../support/hosting.ts';
import { collect, message10, quiet } from '../support/http.ts';
import { cardFor, closing, mockAgent, task03, task10 } from '../support/mock-agent.ts';

const hello = () => ({ message: message10() });
const answer = (call) => call.result(task10());

describe('discovery', () => {
  test.each([
    ['/.well-known/agent-card.json', ''],
    ['/.well-known/agent.json', '/'],
    ['/team/x/.well-known/agent-card.json', '/team/x/'],
    ['/cards/weather.json', '/cards/weather.json'],
    ['/registry?id=7', '/registry?id=7'],
    ['/card', '/card'],
    ['/.well-known/agent-card.json', '/a2a'],
  ])('finds a card at %s from the URL path "%s"', async (cardPath, given) => {
    const agent = await mockAgent({ cardPath }, (call) => call.json({}, 404));
    expect((await connect(agent.url + given)).wire).toEqual({
      version: '1.0',
      binding: 'JSONRPC',
      url: `${agent.url}/a2a`,
    });
  });

  test("does not take the root's agent for one at a mistyped path", async () => {
    const agent = await mockAgent({}, answer);
    await expect(connect(`${agent.url}/typo`)).rejects.toMatchObject({
      code: 'INVALID_AGENT_CARD',
      message: expect.stringContaining('/typo/.well-known/agent-card.json'),
    });
  });

  test('takes a file or an object', async () => {
    const agent = await mockAgent({}, answer);
    const card = cardFor('1.0', `${agent.url}/a2a`);
    const file = join(scratchFolder(), 'card.json');
    writeFileSync(file, `\uFEFF${JSON.stringify(card)}`);
    for (const source of [card, file]) expect((await (await connect(source)).getTask({ id: 't' })).id).toBe('t');
  });

  test('calls a 0.2 agent as 0.3, and finds its extended card', async () => {
    const agent = await mockAgent(
      {
        version: '0.3',
        cardPath: '/.well-known/agent.json',
        card: (url) => ({ protocolVersion: '0.2.5', url: `${url}/a2a/rpc` }),
      },
      (call) => {
        if (call.url === '/a2a/agent/authenticatedExtendedCard')
          return call.json({ ...cardFor('0.3', agent.url), name: 'More' });
        return call.method === 'message/send' ? call.result(task03()) : call.error({ code: -32601, message: 'No' });
      },
    );
    const remote = await connect(agent.url);
    await remote.sendMessage(hello());
    expect(agent.calls[0].params.configuration).toEqual({ acceptedOutputModes: [], blocking: true });
    expect((await remote.getExtendedAgentCard({})).name).toBe('More');
  });
});

describe('the choice of wire', () => {
  const offering = (...wires) => ({
    ...cardFor('1.0'),
    supportedInterfaces: wires.map((wire) => ({
      url: 'http://127.0.0.1:1/',
      protocolVersion: wire.split(' ')[0],
      protocolBinding: wire.split(' ')[1],
    })),
  });
  test.each([
    [['0.3 JSONRPC', '1.0 HTTP+JSON', '1.0 JSONRPC'], {}, '1.0 HTTP+JSON'],
    [['0.3 HTTP+JSON', '0.3 JSONRPC'], {}, '0.3 JSONRPC'],
    [['2.0 JSONRPC', '1.0 CARRIER-PIGEON', '0.3 JSONRPC'], {}, '0.3 JSONRPC'],
    [['1.0 JSONRPC', '0.3 JSONRPC'], { version: '0.3' }, '0.3 JSONRPC'],
    [['1.0 JSONRPC', '1.0 HTTP+JSON'], { binding: 'HTTP+JSON' }, '1.0 HTTP+JSON'],
  ])('of %j with %j is %s', async (wires, options, expected) => {
    const { wire } = await connect(offering(...wires), options);
    expect(`${wire.version} ${wire.binding}`).toBe(expected);
  });

  test('fails, naming what is offered, if none will do', async () => {
    await expect(connect(offering('2.0 JSONRPC'))).rejects.toMatchObject({
      code: 'VERSION_NOT_SUPPORTED',
      message: expect.stringContaining('2.0 JSONRPC'),
    });
  });

  test("copies the interface's tenant into each request", async () => {
    const card = (url) => ({
      supportedInterfaces: [
        { url: `${url}/a2a`, protocolBinding: 'HTTP+JSON', protocolVersion: '1.0', tenant: 'acme' },
      ],
    });
    const agent = await mockAgent({ binding: 'HTTP+JSON', card }, answer);
    await (await connect(agent.url)).getTask({ id: 't', historyLength: 2 });
    expect(agent.calls[0].url).toBe('/a2a/acme/tasks/t?historyLength=2');
  });
});

describe.each(WIRES)(
  'a stock agent of $version $binding whose card claims the other version',
  ({ version, binding }) => {
    const claimed = version === '0.3' ? '1.0' : '0.3';
    async function lyingCard() {
      const agent = closing(await startStockAgent({ version, binding }));
      return cardFor(claimed, (await connect(agent.url)).card.supportedInterfaces[0].url, binding);
    }

    test('is called in the version that it speaks', async () => {
      const warnings = [];
      const remote = await connect(await lyingCard(), { onWarning: (warning) => warnings.push(warning) });
      expect((await remote.sendMessage(hello())).task.status.state).toBe('TASK_STATE_COMPLETED');
      expect(remote.wire.version).toBe(version);
      expect(warnings).toEqual([expect.stringContaining(`does not speak ${claimed}`)]);
    });

    test('is streamed from in the version that it speaks', async () => {
      const events = await collect((await connect(await lyingCard())).sendStreamingMessage(hello()));
      expect(events.at(-1).statusUpdate.status.state).toBe('TASK_STATE_COMPLETED');
    });

    test('is reached when its real version is pinned, and never called in it when the other is', async () => {
      const card = await lyingCard();
      expect((await connect(card, { version })).wire.version).toBe(version);
      const pinned = connect(card, { version: claimed }).then((remote) => remote.sendMessage(hello()));
      await expect(pinned).rejects.toMatchObject({
        code: expect.stringMatching(/METHOD_NOT_FOUND|VERSION_NOT_SUPPORTED/),
      });
    });
  },
);

test('a pinned version is refused when the agent lacks it', async () => {
  const agent = closing(await startStockAgent({ version: '0.3' }));
  await expect(connect(agent.url, { version: '1.0' })).rejects.toMatchObject({ code: 'VERSION_NOT_SUPPORTED' });
});

test.each([
  ['drops the connection', ({ response }) => response.destroy()],
  ['answers 500', (call) => call.json({}, 500)],
  ['answers -32603', (call) => call.error({ code: -32603, message: 'No' })],
  ['answers -32602', (call) => call.error({ code: -32602, message: 'No' })],
  ['passes on a -32601 from deeper down', (call) => call.error({ code: -32601, message: 'No' })],
])('a message is not repeated to an agent that %s', async (_name, misbehave) => {
  const agent = await mockAgent({}, (call) =>
    /get/i.test(call.method) ? call.error({ code: -32001, message: 'No task' }) : misbehave(call),
  );
  await expect((await connect(agent.url)).sendMessage(hello())).rejects.toMatchObject({ name: 'A2aError' });
  expect(agent.calls.filter(({ method }) => /send/i.test(method))).toHaveLength(1);
});

describe('credentials', () => {
  const headers = { Authorization: 'Bearer t' };

  test.each(['http://localhost:1/a2a', 'http://0.0.0.0:1/a2a', 'http://[::1]:1/a2a'])(
    'go to the origin given when the card names %s',
    async (url) => {
      const agent = await mockAgent({ version: '0.3', card: { url } }, answer);
      const onWarning = vi.fn();
      await (await connect(agent.url, { headers, onWarning })).getTask({ id: 't' });
      expect(agent.calls[0].headers.authorization).toBe('Bearer t');
      expect(onWarning).toHaveBeenCalledWith(expect.stringContaining(`${agent.url} is used in its place`));
    },
  );

  test('go to no other origin that the card names, unless it is allowed', async () => {
    const agent = await mockAgent({ version: '0.3', card: { url: 'https://elsewhere.example/a2a' } }, answer);
    await expect(connect(agent.url, { headers })).rejects.toThrow('--allow-origin https://elsewhere.example');
    expect((await connect(agent.url, { allowOrigins: ['https://elsewhere.example'] })).wire.url).toBe(
      'https://elsewhere.example/a2a',
    );
  });

  test('follow a redirect only within allowed origins', async () => {
    const other = await mockAgent({}, answer);
    const agent = await mockAgent({}, ({ url, response }) =>
      response.writeHead(307, { location: url === '/a2a' ? '/a2a/' : `${other.url}/a2a` }).end(),
    );
    await expect((await connect(agent.url, { headers })).getTask({ id: 't' })).rejects.toThrow(
      `--allow-origin ${other.url}`,
    );
    expect(other.calls).toEqual([]);
    expect((await (await connect(agent.url, { headers, allowOrigins: [other.url] })).getTask({ id: 't' })).id).toBe(
      't',
    );

    const forwarder = closing(
      await listen((request, response) => response.writeHead(302, { location: other.url + request.url }).end()),
    );
    await expect(connect(forwarder.url, { headers })).rejects.toThrow('--allow-origin');
  });
});

test.each(HTTP_WIRES)(
  'a fetch that is given carries the card, calls and streams of $version $binding',
  async (wire) => {
    const hosted = closing(toA2a(scripted, { log: quiet }));
    const requests = [];
    function fetch(...args) {
      requests.push(new Request(...args));
      return hosted.fetch(requests.at(-1));
    }
    // The agent is not at this address, so only that function can reach it.
    const bypass = vi.fn((_request, response) => response.writeHead(404).end());
    const { url } = closing(await listen(bypass));
    const remote = await connect(url, { ...wire, fetch, headers: { 'x-team': 'red' } });

    expect(answerOf((await remote.sendMessage(ask('héllo'))).task)).toBe('héllo');
    expect(streamedText(await collect(remote.sendStreamingMessage(ask('chunks 3'))))).toBe('0 1 2 ');
    await expect(remote.getTask({ id: 'none' })).rejects.toMatchObject({ code: 'TASK_NOT_FOUND' });
    expect(requests[0].url).toBe(`${url}/.well-known/agent-card.json`);
    expect(new Set(requests.map(({ headers }) => headers.get('x-team')))).toEqual(new Set(['red']));
    expect(bypass).not.toHaveBeenCalled();
  },
);

test('through a fetch that is given, events come as they are sent, and leaving closes the connection', async () => {
  const agent = await mockAgent({}, (call) => call.event({ task: task10('WORKING') }));
  const given = vi.fn(fetch);
  for await (const _ of (await connect(agent.url, { fetch: given })).sendStreamingMessage(hello())) break;
  expect(given).toHaveBeenCalledTimes(2);
  await vi.waitFor(() => expect(agent.calls[0].response.closed).toBe(true));
});

test('leaving a stream, by break or by signal, closes its connection', async () => {
  const agent = await mockAgent({}, (call) => call.event({ task: task10('WORKING') }));
  const remote = await connect(agent.url);
  for await (const _ of remote.sendStreamingMessage(hello())) break;
  await expect(
    collect(remote.sendStreamingMessage(hello(), { signal: AbortSignal.timeout(500) })),
  ).rejects.toMatchObject({ name: 'TimeoutError' });
  await vi.waitFor(() => expect(agent.calls.map(({ response }) => response.closed)).toEqual([true, true]));
});
