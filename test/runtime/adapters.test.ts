import { BaseLlm, FunctionTool, InMemoryRunner, LlmAgent, setLogger } from '@google/adk';
import { describe, expect, test, vi } from 'vitest';
import { fromAdk, RemoteA2aAgent } from '../../src/index.ts';
import { host } from '../support/hosting.ts';
import { stateOf } from '../support/scenarios.ts';

setLogger(null);

describe('Google ADK', () => {
  const saying = (text, rest) => ({ content: { role: 'model', parts: [{ text }] }, ...rest });
  function runner(respond, tools) {
    class Scripted extends BaseLlm {
      async *generateContentAsync(request) {
        yield* respond(request.contents);
      }
    }
    return new InMemoryRunner({
      agent: new LlmAgent({ name: 'helper', description: 'Helps', model: new Scripted({ model: 'scripted' }), tools }),
    });
  }

  test('partial text is not doubled, and a context is a session', async () => {
    const { url, remote } = await host(
      fromAdk(
        runner((contents) => [
          saying('Seen ', { partial: true }),
          saying(`${contents.length}`, { partial: true }),
          saying(`Seen ${contents.length}`),
        ]),
      ),
    );
    const agent = new RemoteA2aAgent(url);
    expect([
      remote.card.name,
      (await agent.send('a')).text,
      (await agent.send('b')).text,
      (await new RemoteA2aAgent(url).send('c')).text,
    ]).toEqual(['helper', 'Seen 1', 'Seen 3', 'Seen 1']);
  });

  test('callers that name the same context do not share its session', async () => {
    const { url } = await host(fromAdk(runner((contents) => [saying(`Seen ${contents.length}`)])), {
      authenticate: ({ headers }) => headers.authorization,
    });
    for (const token of ['a', 'b'])
      expect((await new RemoteA2aAgent(url, { token, contextId: 'same' }).send('hi')).text).toBe('Seen 1');
  });

  test.each([
    () => [{ errorCode: 'SAFETY', errorMessage: 'secret' }],
    () => {
      throw new Error('secret');
    },
  ])('model error %# fails the task', async (respond) => {
    const outcome = await new RemoteA2aAgent((await host(fromAdk(runner(respond)))).url).send('a');
    expect([stateOf(outcome), outcome.text]).toEqual(['FAILED', 'The agent failed']);
  });

  test.each([
    [undefined, 0],
    [{ remoteDelivered: false }, 0],
    [{ allowRemoteToolConfirmation: true }, 1],
  ])("with the run config %j, a peer's approval runs the tool %i times", async (runConfig, runs) => {
    const execute = vi.fn(() => 'wiped');
    const tool = new FunctionTool({ name: 'wipe', description: 'Wipes', execute, requireConfirmation: true });
    const respond = (contents) => [
      contents.length === 1
        ? { content: { role: 'model', parts: [{ functionCall: { name: 'wipe', args: {} } }] } }
        : saying('Done'),
    ];
    const agent = new RemoteA2aAgent((await host(fromAdk(runner(respond, [tool]), { runConfig }))).url);
    const { task } = await agent.send('Wipe it');
    expect(stateOf({ task })).toBe('INPUT_REQUIRED');
    const { id, name } = task.status.message.parts[0].data;
    await agent.send({
      data: { id, name, response: { confirmed: true } },
      metadata: { adk_type: 'function_response' },
    });
    expect(execute).toHaveBeenCalledTimes(runs);
  });
});
