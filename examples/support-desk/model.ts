// A scripted stand-in for a language model, so that the example needs no key. Any model of the AI SDK can replace it.
import { type LanguageModel, simulateReadableStream } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';

type Prompt = Parameters<MockLanguageModelV3['doStream']>[0]['prompt'];
type Chunk = Awaited<ReturnType<MockLanguageModelV3['doStream']>>['stream'] extends ReadableStream<infer C> ? C : never;

export const model: LanguageModel = new MockLanguageModelV3({
  doStream: async ({ prompt }) => ({ stream: simulateReadableStream({ chunks: decide(prompt) }) }),
});

function decide(prompt: Prompt): Chunk[] {
  const said = prompt.flatMap(({ role, content }) => (role === 'user' ? content : []));
  const texts = said.flatMap((part) => (part.type === 'text' ? part.text : []));
  const order = texts.flatMap((text) => /\border (\d+)/i.exec(text)?.[1] ?? []).at(-1);
  const files = said.flatMap((part) => (part.type === 'file' && part.filename) || []).slice(-1);
  const results = prompt.flatMap(({ role, content }) => (role === 'tool' ? content : []));
  const last = results.findLast((part) => part.type === 'tool-result');
  if (!order) return say('Which order is this about?');

  if (!last) {
    const request = texts.at(-1) ?? '';
    if (/refund/i.test(request)) return call('shipping', { message: `Return order ${order}`, files });
    if (/trace/i.test(request)) return call('shipping', { message: `Trace order ${order}` });
    return say(`That is all I know of order ${order}.`);
  }
  if (last.output.type !== 'text') return say('Nothing was refunded.');
  const { status, text } = JSON.parse(last.output.value) as { status: string; text: string };
  if (status === 'question' && prompt.at(-1)?.role === 'user')
    return call(last.toolName, { message: `Return order ${order}`, files });
  if (status === 'answer' && text.includes('label')) return call('billing', { message: `Refund order ${order}` });
  return say(text);
}

function say(text: string): Chunk[] {
  return [{ type: 'text-start', id: '1' }, { type: 'text-delta', id: '1', delta: text }, finish('stop')];
}

function call(toolName: string, input: object): Chunk[] {
  const toolCallId = crypto.randomUUID();
  return [{ type: 'tool-call', toolCallId, toolName, input: JSON.stringify(input) }, finish('tool-calls')];
}

function finish(unified: 'stop' | 'tool-calls'): Chunk {
  const inputTokens = { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 };
  const usage = { inputTokens, outputTokens: { total: 0, text: 0, reasoning: 0 } };
  return { type: 'finish', finishReason: { unified, raw: unified }, usage };
}
