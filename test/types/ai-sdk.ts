import {
  type AiSdkToolInput,
  type AiSdkToolOutput,
  fromAiSdk,
  RemoteA2aAgent,
  toA2a,
  toAiSdkTool,
  toModelMessages,
} from 'a2a-interop';
import * as portable from 'a2a-interop/server';
import * as ai6 from 'ai';
import * as ai7 from 'ai-7';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

declare const model6: ai6.LanguageModel;
declare const model7: ai7.LanguageModel;
const card = { name: 'A', description: 'B' };
const remote = new RemoteA2aAgent('http://localhost');
const refund = { inputSchema: z.object({ order: z.number() }), execute: () => 'Done' };

toA2a({
  card,
  async *run(turn) {
    const messages = await toModelMessages(turn, { limit: 10, fileTypes: ['image/*'] });
    const billing = await toAiSdkTool(remote, turn);
    const tools = { billing, guarded: { ...billing, needsApproval: true }, refund: ai6.tool(refund) };
    const result = ai6.streamText({ model: model6, messages, tools, stopWhen: ai6.stepCountIs(5) });
    yield* fromAiSdk(result, turn);
    yield* fromAiSdk(new ai6.ToolLoopAgent({ model: model6, tools }).stream({ messages }), turn);
    for (const called of await result.staticToolResults)
      if (called.toolName === 'billing') {
        expectTypeOf(called.input).toEqualTypeOf<AiSdkToolInput>();
        expectTypeOf(called.output).toEqualTypeOf<AiSdkToolOutput>();
      }
    // @ts-expect-error: it is no stream
    fromAiSdk(ai6.generateText({ model: model6, messages }));
  },
});

portable.toA2a({
  card,
  async *run(turn) {
    const messages = await portable.toModelMessages(turn);
    const tools = { billing: await portable.toAiSdkTool(remote, turn), refund: ai7.tool(refund) };
    const result = ai7.streamText({
      model: model7,
      messages,
      tools,
      toolApproval: { billing: ({ message }) => (message.includes('refund') ? 'user-approval' : 'approved') },
    });
    yield* portable.fromAiSdk(result, turn);
    yield* portable.fromAiSdk(new ai7.ToolLoopAgent({ model: model7, tools }).stream({ messages }), turn);
    for (const called of await result.staticToolResults)
      if (called.toolName === 'billing') {
        expectTypeOf(called.input).toEqualTypeOf<AiSdkToolInput>();
        expectTypeOf(called.output).toEqualTypeOf<AiSdkToolOutput>();
      }
    // @ts-expect-error: the tool must be awaited
    ai7.streamText({ model: model7, messages, tools: { billing: toAiSdkTool(remote, turn) } });
    // @ts-expect-error: a URL is no RemoteA2aAgent
    await toAiSdkTool('http://localhost', turn);
  },
});
