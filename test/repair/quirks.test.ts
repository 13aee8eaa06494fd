import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { connect, RemoteA2aAgent } from '../../src/index.ts';
import { collect, message10 } from '../support/http.ts';
import { startGateway } from '../support/mock-agent.ts';
import { CORRECT, QUIRKS, quirkyAgent } from '../support/quirky-agent.ts';
import { readersOf } from '../support/readings.ts';

async function start(script) {
  const agent = await quirkyAgent(script);
  const readers = await readersOf(agent.url, (await startGateway(agent.url)).url);
  /** Every reader must get the answer, from one run of the agent. */
  async function expectWholeAnswer() {
    for (const [name, read] of Object.entries(readers)) {
      agent.calls.length = 0;
      expect(await read(), name).toBe(script.words.join(''));
      expect(agent.runs(), name).toBe(1);
    }
  }
  return { agent, expectWholeAnswer };
}

async function repairsOf({ url }) {
  const repairs = new Set();
  const options = { onRepair: (repair) => repairs.add(repair) };
  await (await connect(url)).sendMessage({ message: message10() }, options);
  await collect(new RemoteA2aAgent(url).stream('hi', options));
  return [...repairs].sort();
}

describe.each(QUIRKS.version)('an agent of %s', (version) => {
  test.each([
    [{ carrier: 'messages' }, ['message-chunks']],
    [
      { carrier: 'messages', lastTask: true, place: 'history' },
      ['after-final', 'answer-in-history', 'message-chunks', 'repeated-task'],
    ],
    [{ carrier: 'messages with no task', emptyMessages: true }, ['message-chunks']],
    [{ carrier: 'growing text' }, ['repeated-text']],
    [{ carrier: 'nothing' }, ['fetched-answer']],
    [{ firstChunkAppends: true, closingWhole: true }, ['first-chunk-appends', 'repeated-text']],
    [{ lateChunk: true }, ['after-final']],
    [{ spelling: 'status as text' }, ['spelling']],
    [{ framing: 'ndjson' }, ['framing']],
    [{ framing: 'sse labelled json' }, ['framing']],
    [{ send: 'returns at once' }, ['waited']],
    [{ send: 'answers with events' }, ['framing']],
    [{ send: 'missing' }, ['send-from-stream']],
    [{ stream: 'not in the card' }, ['stream-from-polling']],
    [{ stream: 'refused', send: 'returns at once' }, ['stream-from-polling', 'waited']],
  ])('with %j gives every client the answer once, and the repairs are %j', async (quirks, repairs) => {
    const { agent, expectWholeAnswer } = await start({ words: ['a ', 'b'], quirks: { ...quirks, version } });
    await expectWholeAnswer();
    expect(await repairsOf(agent)).toEqual(repairs);
  });

  test('that is correct needs no repair, and gets no extra request', async () => {
    const { agent, expectWholeAnswer } = await start({ words: ['a ', 'b'], quirks: { version } });
    await expectWholeAnswer();
    agent.calls.length = 0;
    expect(await repairsOf(agent)).toEqual([]);
    expect(agent.calls).toHaveLength(2);
  });

  // The card is read once, and that an agent lacks a send is remembered, so each such agent is one of its own.
  test.each([
    ['streams', QUIRKS.send.filter((send) => send !== 'missing'), 60],
    ['streams', ['missing'], 15],
    ['not in the card', QUIRKS.send.filter((send) => send !== 'missing'), 10],
    ['refused', ['waits', 'answers with events'], 10],
  ])('whose stream is "%s" gives any answer once, with any mix of quirks (send: %j)', async (stream, send, numRuns) => {
    const script = { words: [], quirks: { ...CORRECT, version, stream } };
    const { expectWholeAnswer } = await start(script);
    const choices = Object.entries({ ...QUIRKS, version: [version], stream: [stream], send });
    const quirks = fc.record(Object.fromEntries(choices.map(([name, values]) => [name, fc.constantFrom(...values)])));
    // Few words, so that chunks often repeat or begin like the text before them.
    const word = fc.oneof(fc.constantFrom('a', 'a ', ' b', 'ha', '\n', '"é"', '😀'), fc.string({ minLength: 1 }));
    await fc.assert(
      fc.asyncProperty(fc.array(word, { minLength: 1, maxLength: 6 }), quirks, (words, quirks) => {
        Object.assign(script, { words, quirks });
        return expectWholeAnswer();
      }),
      { seed: 20270104, numRuns },
    );
  });
});
