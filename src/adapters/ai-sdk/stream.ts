import { type AgentOutput, artifact, failed, type RunContext } from '../../model/agent.js';
import { toQuestion } from './approvals.js';
import { clearPause, pause, type Transcript } from './pause.js';
import { StreamReader } from './reader.js';
import { sessionOf } from './session.js';
import type { AiSdkMessage, AiSdkResult, StreamPart } from './types.js';

/**
 * Turns a Vercel AI SDK stream into an agent's output: its text, files and sources. Reasoning and tool calls stay
 * private. An incomplete answer fails the task. If you pass `turn`, the caller is asked about each tool call that needs
 * approval.
 *
 * @example
 * import { type Agent, fromAiSdk, toModelMessages } from 'a2a-interop/server';
 * import { streamText } from 'ai';
 *
 * export const run: Agent['run'] = async function* (turn) {
 *   const messages = await toModelMessages(turn);
 *   yield* fromAiSdk(streamText({ model: 'openai/gpt-5', messages, abortSignal: turn.signal }), turn);
 * };
 */
export async function* fromAiSdk(
  result: AiSdkResult | PromiseLike<AiSdkResult>,
  turn?: RunContext,
): AsyncGenerator<AgentOutput, void, undefined> {
  const transcript = turn && takeTranscript(turn);
  const call = await result;
  if (!call?.fullStream) throw new TypeError("fromAiSdk takes the result of streamText, or of an agent's stream()");
  const reader = new StreamReader();
  // `textStream` ends quietly on a model's error, and the task would look complete.
  for await (const part of call.fullStream) yield* reader.read(part as StreamPart);

  const { sources, approvals, question, failure } = reader;
  if (sources.length > 0) yield artifact({ data: { sources } }, { name: 'sources' });
  if (failure) return yield failed(failure);
  if (approvals.length === 0 && question === undefined) return;

  const steps = transcript && (await responseMessagesOf(call));
  const kept = turn && steps && { turn, turns: transcript.turns, steps: [...transcript.steps, ...steps], approvals };
  if (approvals.length > 0 && !kept)
    throw new Error(
      'A tool needs an approval. To ask the caller, give the model `await toModelMessages(turn)`, and call `fromAiSdk(result, turn)` with the whole result',
    );
  yield pause(approvals.length > 0 ? toQuestion(approvals) : [{ text: question }], kept);
}

function takeTranscript(turn: RunContext): Transcript | undefined {
  const session = sessionOf(turn);
  const { transcript } = session;
  session.transcript = undefined;
  if (transcript && transcript.turns > 1) clearPause(turn);
  return transcript;
}

async function responseMessagesOf(call: AiSdkResult): Promise<AiSdkMessage[] | undefined> {
  return ((await call.responseMessages) ?? (await call.response)?.messages) as AiSdkMessage[] | undefined;
}
