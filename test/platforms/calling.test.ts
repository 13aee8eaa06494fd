import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { HTTP_WIRES, startStockAgent } from '../peers/index.js';
import { listen } from '../peers/listen.js';
import { scratchFolder } from '../support/cli.ts';
import { answerOf, streamedText } from '../support/hosting.ts';
import { cardFor, chunk10, closing, mockAgent, task10 } from '../support/mock-agent.ts';
import { stateOf } from '../support/scenarios.ts';
import { BROWSER, NODE, running, SERVERS } from './runtimes.ts';

/** Lets a page of another origin call `agent`. */
function withCors(agent) {
  const [listener] = agent.server.listeners('request');
  agent.server.removeAllListeners('request').on('request', (request, response) => {
    for (const name of ['allow-origin', 'allow-headers', 'allow-methods', 'expose-headers'])
      response.setHeader(`access-control-${name}`, '*');
    if (request.method === 'OPTIONS') response.writeHead(204).end();
    else listener(request, response);
  });
  return agent;
}

const stock = async (wire) => withCors(closing(await startStockAgent(wire)));
const mock = async (answer) => withCors(await mockAgent({}, answer));
const answering = () =>
  mock((call) =>
    call.result({ task: task10('COMPLETED', { artifacts: [{ artifactId: 'a', parts: [{ text: 'ok' }] }] }) }),
  );
const a2aError = (code) => ({ isA2aError: true, code });

const CALLERS = [...SERVERS, BROWSER, { ...NODE, name: 'Node with the option fetch', usesFetch: true }];

for (const runtime of CALLERS) {
  describe.skipIf(runtime.isMissing)(`called from ${runtime.name}`, () => {
    const caller = running(runtime, 'call.js', () => ({ usesFetch: runtime.usesFetch }));
    const attempt = async (name, source, input, options) =>
      JSON.parse(await caller.post(`/${name}`, { source, input, options }));
    async function call(...args) {
      const { error, ...outcome } = await attempt(...args);
      if (error) throw new Error(`${error.code}: ${error.message}`);
      return outcome;
    }

    test('a file is given as a Uint8Array', async () => {
      const bytes = randomBytes(30_001);
      const { result } = await call('sendBytes', (await stock(HTTP_WIRES[0])).url, [...bytes]);
      expect(result.artifacts[0].parts[1].raw).toBe(bytes.toString('base64'));
    });

    describe.each(HTTP_WIRES)('a stock agent of $version $binding', (wire) => {
      test('answers a message on that wire', async () => {
        const { result } = await call('send', (await stock(wire)).url, 'héllo 世界 🌍');
        expect(result).toMatchObject({ wire, text: 'héllo 世界 🌍' });
      });

      test('asks a question, and gets a file byte for byte', async () => {
        const file = { raw: randomBytes(60_000).toString('base64'), mediaType: 'image/png' };
        const { result } = await call('converse', (await stock(wire)).url, ['ask', [file]]);
        expect(result.map((task) => stateOf({ task }))).toEqual(['INPUT_REQUIRED', 'COMPLETED']);
        expect(result[1]).toMatchObject({ id: result[0].id, artifacts: [{ parts: [file] }] });
      });

      test('streams chunks in order', async () => {
        const { seen } = await call('stream', (await stock(wire)).url, 'chunks 5');
        expect([streamedText(seen), stateOf(seen.at(-1))]).toEqual(['0 1 2 3 4 ', 'COMPLETED']);
      });

      test('is cancelled while it streams', async () => {
        const { seen } = await call('cancelMidStream', (await stock(wire)).url, 'wait');
        expect(stateOf(seen.at(-1))).toBe('CANCELED');
      });

      test('gives a typed error', async () => {
        const { error } = await attempt('get', (await stock(wire)).url, 'no-such-task');
        expect(error).toMatchObject(a2aError('TASK_NOT_FOUND'));
      });

      test("is left by an aborted send, which throws the signal's reason", async () => {
        const { error } = await attempt('abortSend', (await stock(wire)).url, 'wait');
        expect(error).toEqual({ isA2aError: false, message: 'Enough' });
      });
    });

    test("an aborted stream throws the signal's reason and closes its connection", async () => {
      const agent = await mock((call) => call.event({ task: task10('WORKING') }));
      const { error, seen } = await attempt('abortMidStream', agent.url, 'hi');
      expect([error, seen.map(stateOf)]).toEqual([{ isA2aError: false, message: 'Enough' }, ['WORKING']]);
      await expect.poll(() => agent.calls[0].response.destroyed).toBe(true);
    });

    test('an agent that cannot be reached is UNAVAILABLE, for its card and for a call', async () => {
      const { url, close } = await listen();
      await close();
      for (const source of [url, cardFor('1.0', url)])
        expect((await attempt('send', source, 'hi')).error).toMatchObject(a2aError('UNAVAILABLE'));
    });

    test('an agent that never answers is a TIMEOUT', async () => {
      const agent = await mock(() => {});
      const { error } = await attempt('send', cardFor('1.0', `${agent.url}/a2a`), 'hi', { timeoutMs: 200 });
      expect(error).toMatchObject(a2aError('TIMEOUT'));
    });

    test.each([
      ['is cut', (response) => response.destroy()],
      ['ends early', (response) => response.end()],
    ])('a stream that %s gives what came, then STREAM_CUT', async (_name, end) => {
      const agent = await mock((call) => {
        call.event({ task: task10('WORKING') });
        call.event(chunk10('half'));
        // A failed body drops what has not been read yet.
        setTimeout(() => end(call.response), 300);
      });
      const { error, seen } = await attempt('stream', agent.url, 'hi');
      expect([streamedText(seen), error]).toMatchObject(['half', a2aError('STREAM_CUT')]);
    });

    test('the option fetch makes every request', async () => {
      const agent = await answering();
      const { seen } = await call('ownFetch', agent.url, 'hi');
      expect(seen).toEqual(['GET /.well-known/agent-card.json', 'POST /a2a']);
      expect(agent.calls.map(({ headers }) => headers['x-through'])).toEqual(['fetch']);
    });

    test("the option fetch may be the platform's own", async () => {
      expect((await call('globalFetch', (await answering()).url, 'hi')).result.text).toBe('ok');
    });

    test('an interceptor changes a request', async () => {
      const agent = await answering();
      await call('intercepted', agent.url, 'hi');
      expect(agent.calls.map(({ headers }) => headers['x-through'])).toEqual(['sendMessage']);
    });

    if (runtime.usesFetch) return;

    const overGrpc = async () => attempt('converse', (await stock({ version: '1.0', binding: 'GRPC' })).url, ['ok']);
    async function fromFile() {
      const path = join(scratchFolder(), 'card.json');
      writeFileSync(path, JSON.stringify(cardFor('1.0', `${(await answering()).url}/a2a`)));
      return attempt('converse', path, ['hi']);
    }

    describe.each([
      ['a card that offers only gRPC', overGrpc, /gRPC/],
      ['the path of a card', fromFile, /\bfile/],
    ])('%s', (_name, use, reason) => {
      if (runtime.isLikeNode) test('works', async () => expect((await use()).result.map(answerOf)).toEqual(['ok']));
      else
        test('is refused, with the reason', async () => {
          expect((await use()).error).toMatchObject({ isA2aError: true, message: expect.stringMatching(reason) });
        });
    });
  });
}
