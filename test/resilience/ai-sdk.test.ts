import { join } from 'node:path';
import * as ai from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { expect, test } from 'vitest';
import { RemoteA2aAgent } from '../../src/index.ts';
import { startStockAgent } from '../peers/index.js';
import { describeAiSdk } from '../runtime/ai-sdk-suite.ts';
import { ROOT, scratchFolder, startServer } from '../support/cli.ts';
import { closing } from '../support/mock-agent.ts';
import { stateOf } from '../support/scenarios.ts';

describeAiSdk({ major: 6, ai, Model: MockLanguageModelV3, fileData: (data) => data });

test.each(['0.3', '1.0'])("an approval, and then a stock %s agent's question, each outlast a kill", async (version) => {
  const delegate = closing(await startStockAgent({ version }));
  const options = { cwd: scratchFolder(), env: { DELEGATE_URL: delegate.url } };
  async function sendAndKill(text, taskId) {
    const server = await startServer(['serve', join(ROOT, 'test/fixtures/ai-desk.js')], options);
    const outcome = await new RemoteA2aAgent(server.url).send({ parts: [{ text }], taskId });
    server.child.kill('SIGKILL');
    await server.exited;
    return outcome;
  }
  const { task, text } = await sendAndKill('ask');
  expect(text).toMatch(/^Approve remote/);
  const asked = await sendAndKill('yes', task.id);
  expect([stateOf(asked), asked.text]).toEqual(['INPUT_REQUIRED', 'Which city?']);
  // A new task would ask again, since the message begins with "ask".
  const done = await sendAndKill('ask Lisbon', task.id);
  expect([stateOf(done), done.text]).toEqual(['COMPLETED', 'Which city?\nask Lisbon']);
});
