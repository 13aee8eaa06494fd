import { type Agent, all, fromAiSdk, RemoteA2aAgent, toAiSdkTool, toModelMessages } from 'a2a-interop';
import { stepCountIs, streamText } from 'ai';
import { model } from './model.ts';

// One speaks A2A 0.3 and the other 1.0. Nothing below needs to know which.
const billing = new RemoteA2aAgent(process.env.BILLING_URL ?? 'http://localhost:9001');
const shipping = new RemoteA2aAgent(process.env.SHIPPING_URL ?? 'http://localhost:9002');

export default {
  card: { name: 'Support desk', description: 'Looks up, traces, takes back and refunds orders' },

  async *run(turn) {
    // After a pause, `run` starts again with the caller's answer as its text. The state keeps the order's number.
    turn.state.order ??= /\border (\d+)/i.exec(turn.text)?.[1] ?? null;

    // Both agents are asked at once, and the caller sees their answers. A pause does not make them run again.
    const input = `Look up order ${turn.state.order}`;
    const lookups = turn.state.order
      ? yield* all(billing.delegate(turn, { input }), shipping.delegate(turn, { input }))
      : [];
    const facts = lookups.map(({ state, text }) => (state === 'TASK_STATE_COMPLETED' ? text : 'One lookup failed.'));

    // The model decides what else to ask of them. Money moves only if the caller approves.
    const result = streamText({
      model,
      system: ['You help customers with their orders. Arrange a return before a refund.', ...facts].join('\n'),
      messages: await toModelMessages(turn),
      tools: {
        shipping: await toAiSdkTool(shipping, turn),
        billing: { ...(await toAiSdkTool(billing, turn)), needsApproval: true },
      },
      stopWhen: stepCountIs(10),
      abortSignal: turn.signal,
    });
    yield* fromAiSdk(result, turn);
  },
} satisfies Agent;
