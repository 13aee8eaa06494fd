import type { AgentOutput, RunContext } from '../../model/agent.js';
import { bytesToBase64 } from '../../model/file-bytes.js';
import { copyJson, type Fields, isObject, type JsonValue, type Loose } from '../../model/json.js';
import type { Part } from '../../model/task.js';
import type { Approval } from './approvals.js';
import type { AiSdkMessage } from './types.js';

/** The model's work on a request, which may span several turns of a task. */
export interface Transcript {
  /** How many of the caller's messages it spans. The first is the request, which the task's history has. */
  turns: number;
  /** All that came after the request, with tool calls and their results. */
  steps: AiSdkMessage[];
}

export interface Pause extends Transcript {
  /** The `messageId` of the question. */
  questionId: string;
  approvals: Approval[];
}

const STATE_KEY = 'aiSdk';

/** Ends the turn with a question. With `kept`, the next turn can go on from where the model stopped. */
export function pause(parts: Loose<Part>[], kept?: { turn: RunContext } & Omit<Pause, 'questionId'>): AgentOutput {
  const questionId = crypto.randomUUID();
  if (kept) {
    const { turn, ...rest } = kept;
    turn.state[STATE_KEY] = copyJson<unknown>({
      ...rest,
      steps: mapToolFiles(rest.steps, toJsonFile),
      questionId,
    }) as JsonValue;
  }
  return {
    statusUpdate: { status: { state: 'TASK_STATE_INPUT_REQUIRED', message: { messageId: questionId, parts } } },
  };
}

/** The pause that this turn's message answers. A "yes" to some later question of the agent's is no answer to it. */
export function readPause({ task, state }: RunContext): Pause | undefined {
  const saved = state[STATE_KEY];
  if (!task || !isObject(saved) || saved.questionId !== task.status.message?.messageId) return undefined;
  const copy = copyJson<unknown>(saved) as Pause;
  return { ...copy, steps: mapToolFiles(copy.steps, fromJsonFile) };
}

/** Once a model call has had the caller's approval, no other gets it, or the tool would run twice. */
export function clearPause({ state }: RunContext): void {
  delete state[STATE_KEY];
}

/** In AI SDK 7, a file in a tool's result may hold bytes or a URL object, which JSON does not have. */
function mapToolFiles(steps: AiSdkMessage[], convert: (data: Fields) => Fields): AiSdkMessage[] {
  const mapItem = (item: Fields) =>
    item.type === 'file' && isObject(item.data) ? { ...item, data: convert(item.data) } : item;
  const mapPart = (part: Fields) => {
    const { output } = part;
    if (!isObject(output) || output.type !== 'content') return part;
    return { ...part, output: { ...output, value: (output.value as Fields[]).map(mapItem) } };
  };
  return steps.map((step) =>
    Array.isArray(step.content) ? { ...step, content: step.content.map(mapPart) } : step,
  ) as AiSdkMessage[];
}

function toJsonFile(file: Fields): Fields {
  const bytes = file.data instanceof ArrayBuffer ? new Uint8Array(file.data) : file.data;
  if (!(bytes instanceof Uint8Array)) return file;
  return { ...file, data: bytesToBase64(bytes) };
}

function fromJsonFile(file: Fields): Fields {
  return file.type === 'url' ? { ...file, url: new URL(String(file.url)) } : file;
}
