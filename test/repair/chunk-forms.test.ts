import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { completed } from '../../src/index.ts';
import { host } from '../support/hosting.ts';
import { ADK, AGENT_FRAMEWORK, readAllJoined, readLastChunks, readStrictly, streamAs } from '../support/readings.ts';

async function* slowly() {
  for (const word of ['a ', 'b']) {
    yield word;
    await sleep(20);
  }
}

const chunksIn = (events) =>
  events.flatMap(({ artifactUpdate: update }) =>
    update ? [[update.artifact.parts[0].text, !!update.append, !!update.lastChunk]] : [],
  );

test('a hosted answer ends with lastChunk, though its last word has gone out', async () => {
  const events = await streamAs((await host(slowly)).url, {});
  expect(chunksIn(events)).toEqual([
    ['a ', false, false],
    ['b', true, false],
    ['', true, true],
  ]);
  expect(readStrictly(events)).toBe('a b');
});

test.each([
  ['its mark on a part', ADK],
  ['its extension', { headers: { 'a2a-extensions': 'https://google.github.io/adk-docs/a2a/a2a-extension/' } }],
])('ADK, known by %s, gets a closing whole text', async (_, caller) => {
  const events = await streamAs((await host(slowly)).url, caller);
  expect(chunksIn(events).at(-1)).toEqual(['a b', false, true]);
  expect([readLastChunks(events), readStrictly(events)]).toEqual(['a b', 'a b']);
});

test("Agent Framework gets each word once, though the agent's last status repeats them", async () => {
  const { url } = await host(async function* () {
    yield* slowly();
    yield completed('a b');
  });
  expect(readAllJoined(await streamAs(url, AGENT_FRAMEWORK))).toBe('a b');
});

test('the text held for ADK is bounded, and the error names the task', async () => {
  const run = function* () {
    for (let count = 0; count < 20; count++) yield 'a'.repeat(1000);
  };
  const { url } = await host(run, { maxBodyBytes: 10_000 });
  await expect(streamAs(url, ADK)).rejects.toThrow(/past the limit.*\(task /);
  expect(readStrictly(await streamAs(url, {}))).toHaveLength(20_000);
});
