import type { AgentCardInput, Content, RunContext } from '../../model/agent.js';
import { raceSignal, settlesWithin } from '../../model/async.js';
import type { AgentCard } from '../../model/card.js';
import { stringifyJson } from '../../model/json/stringify.js';
import type { Step } from '../../model/steps.js';
import type { Part } from '../../model/task.js';
import { FileCatalog } from './files.js';
import { historyOf, sessionOf } from './session.js';
import { type AiSdkToolInput, type AiSdkToolSchema, toolInputSchema } from './tool-input.js';
import { type AiSdkToolOutput, toFailure, toToolOutput } from './tool-output.js';

/** The members of a `RemoteA2aAgent` that `toAiSdkTool` names. Pass a real one. */
export interface AiSdkRemote {
  card: AgentCardInput;
  getCard(): Promise<AgentCard>;
  /** @internal */
  consult(turn: RunContext, input: Content, options: { signal?: AbortSignal }): Promise<Step>;
}

/** The options of `toAiSdkTool`. */
export interface AiSdkToolOptions {
  /** Whether `fromAiSdk` sends the remote agent's files to the caller, as artifacts. Default true. */
  showFiles?: boolean;
}

/** A tool for the AI SDK. Spread it to add `needsApproval`, or to change its description. */
export interface AiSdkTool {
  description: string;
  inputSchema: AiSdkToolSchema;
  execute(input: AiSdkToolInput, options?: { abortSignal?: AbortSignal; messages?: unknown }): Promise<AiSdkToolOutput>;
  toModelOutput(result: { output: AiSdkToolOutput }): { type: 'text' | 'error-text'; value: string };
}

/** What `fromAiSdk` must know of a call to a remote agent. */
export interface Consultation {
  remote: AiSdkRemote;
  /** Set if the agent now waits for an answer. */
  question: string | undefined;
  filesToShow: Part[];
}

const CARD_WAIT_MS = 5000;
const MAX_CARD_CHARS = 4000;
const USAGE =
  'The result has a status: "answer", "failure" or "question". After a question, your next message to this agent is ' +
  'taken as the answer. If only the user can answer, ask the user first.';
const NOT_SENT = 'Not sent: the agent has just asked a question. Send this again after you have answered that.';

/** By the tool's output. No other tool's output can pass for one. */
const consultations = new WeakMap<object, Consultation>();

export function consultationOf(output: unknown): Consultation | undefined {
  return consultations.get(output as object);
}

/**
 * Turns a remote agent into a Vercel AI SDK tool, for one turn. Each caller's conversation has a separate conversation
 * with that agent.
 *
 * @example
 * import { type Agent, fromAiSdk, RemoteA2aAgent, toAiSdkTool, toModelMessages } from 'a2a-interop';
 * import { stepCountIs, streamText } from 'ai';
 *
 * const billing = new RemoteA2aAgent('https://billing.example.com');
 *
 * export const run: Agent['run'] = async function* (turn) {
 *   const tools = { billing: await toAiSdkTool(billing, turn) };
 *   const messages = await toModelMessages(turn);
 *   yield* fromAiSdk(streamText({ model: 'openai/gpt-5', messages, tools, stopWhen: stepCountIs(5) }), turn);
 * };
 */
export async function toAiSdkTool(
  remote: AiSdkRemote,
  turn: RunContext,
  { showFiles = true }: AiSdkToolOptions = {},
): Promise<AiSdkTool> {
  if (typeof remote?.consult !== 'function' || typeof turn?.history !== 'function')
    throw new TypeError('toAiSdkTool takes a RemoteA2aAgent, and the turn that run was given');
  // An agent that is down must not take the others with it. A call to it tells the model.
  const [catalog] = await raceSignal(
    Promise.all([catalogOf(turn), settlesWithin(remote.getCard(), CARD_WAIT_MS)]),
    turn.signal,
  );
  let queue: Promise<unknown> = Promise.resolve();
  /** The `messages` of the step in which the agent last asked. The SDK gives all calls of a step the same array. */
  let askedIn: unknown;

  async function call(
    { message, files = [] }: AiSdkToolInput,
    signal?: AbortSignal,
    step?: unknown,
  ): Promise<AiSdkToolOutput> {
    // The model wrote this before it saw the question, so it is no answer.
    if (step !== undefined && step === askedIn) return { status: 'failure', text: NOT_SENT };
    const missing = files.find((name) => !catalog.get(name));
    if (missing !== undefined)
      return { status: 'failure', text: `Not sent: no file is named ${JSON.stringify(missing)}.` };
    const attached = [...new Set(files)].map((name) => withoutMetadata(catalog.get(name)));
    let output: AiSdkToolOutput;
    try {
      signal?.throwIfAborted();
      output = toToolOutput(await remote.consult(turn, [message, ...attached], { signal }), catalog);
    } catch (error) {
      if (turn.signal.aborted || signal?.aborted) throw error;
      return toFailure(error);
    }
    const question = output.status === 'question' ? output.text : undefined;
    if (question !== undefined) askedIn = step;
    const shown =
      showFiles && output.status !== 'failure' ? output.files?.filter(({ name }) => catalog.markShown(name)) : [];
    consultations.set(output, {
      remote,
      question,
      filesToShow: (shown ?? []).map(({ name }) => withoutMetadata(catalog.get(name))),
    });
    return output;
  }

  return {
    description: `${describeCard(remote.card).slice(0, MAX_CARD_CHARS)}\n\n${USAGE}`,
    inputSchema: toolInputSchema(catalog),
    execute(input, { abortSignal, messages } = {}) {
      // One conversation takes one message at a time.
      const output = queue.then(() => call(input, abortSignal, messages));
      queue = output.catch(() => {});
      return output;
    },
    toModelOutput: ({ output: { error: _, ...output } }) => ({
      type: output.status === 'failure' ? 'error-text' : 'text',
      value: stringifyJson(output),
    }),
  };
}

function catalogOf(turn: RunContext): Promise<FileCatalog> {
  const session = sessionOf(turn);
  session.files ??= historyOf(turn).then((history) => new FileCatalog([...history, turn.message], turn.taskId));
  return session.files;
}

function describeCard({ name, description, skills = [] }: AgentCardInput): string {
  const lines = skills.map(({ name, description, examples = [] }) =>
    [`- ${name}: ${description}`, ...examples.slice(0, 3).map((example) => `  Example: ${example}`)].join('\n'),
  );
  return [`Sends a message to the agent "${name}". ${description}`, ...lines].join('\n');
}

/** A part's metadata was meant for the agent that it was sent to. */
function withoutMetadata({ metadata: _, ...file }: Part = {}): Part {
  return file;
}
