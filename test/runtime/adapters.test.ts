import { simulateReadableStream, streamText } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { describe, expect, test } from 'vitest';
import { fromAiSdk, RemoteA2aAgent } from '../../src/index.ts';
import { host } from '../support/hosting.ts';
import { stateOf } from '../support/scenarios.ts';

describe('the Vercel AI SDK', () => {
  const usage = { inputTokens: {}, outputTokens: {} };
  const said = [
    { type: 'text-start', id: '1' },
    ...['Sunny ', 'today'].map((delta) => ({ type: 'text-delta', id: '1', delta })),
  ];
  async function send(doStream) {
    const model = new MockLanguageModelV3({ doStream });
    const { url } = await host(({ text, signal }) =>
      fromAiSdk(streamText({ model, prompt: text, abortSignal: signal, maxRetries: 0, onError() {} })),
    );
    return new RemoteA2aAgent(url).send('Weather?');
  }
  const streaming = (chunks) => async () => ({ stream: simulateReadableStream({ chunks }) });

  test('text and files become the answer, and reasoning stays private', async () => {
    const reasoning = [
      { type: 'reasoning-start', id: 'r' },
      { type: 'reasoning-delta', id: 'r', delta: 'secret' },
    ];
    const { task } = await send(
      streaming([
        ...reasoning,
        ...said,
        { type: 'file', mediaType: 'image/png', data: 'AAEC' },
        { type: 'finish', finishReason: { unified: 'stop' }, usage },
      ]),
    );
    expect([stateOf({ task }), task.artifacts.map(({ parts }) => parts)]).toEqual([
      'COMPLETED',
      [[{ text: 'Sunny today' }], [{ raw: 'AAEC', mediaType: 'image/png' }]],
    ]);
  });

  test.each([
    streaming([...said, { type: 'error', error: new Error('secret') }]),
    () => Promise.reject(new Error('secret')),
  ])('model error %# fails the task', async (doStream) => {
    const outcome = await send(doStream);
    expect([stateOf(outcome), outcome.text]).toEqual(['FAILED', 'The agent failed']);
  });
});
