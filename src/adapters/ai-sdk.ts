import { type AgentOutput, artifact } from '../model/agent.js';

/** What `streamText` and an agent's `stream` return, as far as this adapter reads it. */
export interface AiSdkResult {
  fullStream: AsyncIterable<{
    type: string;
    text?: unknown;
    error?: unknown;
    finishReason?: unknown;
    file?: { base64: string; mediaType: string };
  }>;
}

/**
 * A Vercel AI SDK stream as an agent's output: its text and its files. Reasoning and tool calls stay private.
 * It reads `fullStream`, since `textStream` ends quietly on a model's error, and the task would look complete.
 */
export async function* fromAiSdk(
  result: AiSdkResult | PromiseLike<AiSdkResult>,
): AsyncGenerator<AgentOutput, void, undefined> {
  for await (const part of (await result).fullStream) {
    if (part.type === 'text-delta') yield String(part.text);
    else if (part.type === 'file' && part.file)
      yield artifact({ raw: part.file.base64, mediaType: part.file.mediaType });
    else if (part.type === 'error') throw part.error;
    else if (part.type === 'abort') throw new Error('The model call was aborted');
    else if (part.type === 'tool-approval-request')
      throw new Error('A tool needs an approval, which a remote caller cannot give');
    else if (part.type === 'finish' && part.finishReason === 'error') throw new Error('The model ended with an error');
  }
}
