import { type AgentOutput, artifact } from '../../model/agent.js';
import type { Approval } from './approvals.js';
import { type AiSdkRemote, consultationOf } from './tool.js';
import type { Finish, Source, StreamPart, ToolCall } from './types.js';

/** Servers that imitate OpenAI's have their own words for a natural end, which the SDK reports as `other`. */
const NATURAL_END = /^(stop|stop_sequence|eos|eos_token|end_turn)$/i;
const CUT_SHORT = "The model's answer ended before it was complete";
const FAILURES: Record<string, string> = {
  length: "The model's answer was cut off at its token limit",
  'content-filter': "The model's answer was stopped by a content filter",
};

/** Turns the parts of one `fullStream` into outputs, and tells how the model's work ended. */
export class StreamReader {
  readonly approvals: Approval[] = [];
  readonly #sources = new Map<string, Source>();
  /** The tool calls that have no result, by id. */
  readonly #openCalls = new Map<string, ToolCall>();
  /** The remote agents that wait for an answer. */
  readonly #questions = new Map<AiSdkRemote, string>();
  #finish: Finish | undefined;
  /** The text since the step began, or since its last tool call. */
  #passage = '';
  #hasText = false;
  /** The step has called a tool, whose result only another step could read. */
  #needsStep = false;

  *read(part: StreamPart): Generator<AgentOutput, void, undefined> {
    switch (part.type) {
      case 'text-delta':
        if (part.text === '') return;
        // Blocks of text are not set apart, since a citation splits a sentence into several.
        yield this.#hasText && this.#passage === '' ? `\n\n${part.text}` : part.text;
        this.#passage += part.text;
        this.#hasText = true;
        return;
      case 'file':
        return yield artifact({ raw: part.file.base64, mediaType: part.file.mediaType });
      case 'tool-result':
        if (!part.preliminary) yield* this.#takeResult(part.toolCallId, part.output);
        return;
      case 'error':
        throw part.error;
      case 'abort':
        throw new Error('The model call was aborted');
      default:
        this.#note(part);
    }
  }

  get sources(): Source[] {
    return [...this.#sources.values()];
  }

  /** If a remote agent still waits, what to ask the caller: the model's last words, or else the agent's own. */
  get question(): string | undefined {
    if (this.#questions.size === 0) return undefined;
    return this.#passage.trim() ? this.#passage : [...this.#questions.values()].join('\n');
  }

  /** Why the answer is not whole, in words for the caller. */
  get failure(): string | undefined {
    const { finishReason = 'other', rawFinishReason = '' } = this.#finish ?? {};
    // A provider's stream that just stops is `other` too, or `interrupted` in AI SDK 7.
    const hasEnded =
      finishReason === 'other' ? NATURAL_END.test(rawFinishReason) : ['stop', 'tool-calls'].includes(finishReason);
    if (!hasEnded) return FAILURES[finishReason] ?? CUT_SHORT;
    const isPaused = this.approvals.length > 0 || this.#questions.size > 0;
    // A provider may hold back the result of its own tool until it has that of ours.
    const isUnanswered = ({ toolCallId, providerExecuted }: ToolCall) =>
      !(isPaused && providerExecuted) && !this.approvals.some((approval) => approval.toolCallId === toolCallId);
    if ([...this.#openCalls.values()].some(isUnanswered)) return 'The model called a tool that gave no result';
    if (!isPaused && (this.#needsStep || finishReason === 'tool-calls'))
      return 'The model reached its limit of steps before it answered';
    return undefined;
  }

  #note(part: StreamPart): void {
    switch (part.type) {
      case 'start-step':
      case 'reset-step':
        this.#passage = '';
        this.#needsStep = false;
        break;
      case 'source':
        this.#addSource(part);
        break;
      case 'text-end':
        for (const { source } of part.citations ?? []) this.#addSource(source);
        break;
      case 'tool-call':
        this.#openCalls.set(part.toolCallId, part);
        this.#passage = '';
        this.#needsStep ||= !part.providerExecuted;
        break;
      case 'tool-error':
      case 'tool-output-denied':
        this.#openCalls.delete(part.toolCallId);
        break;
      case 'tool-approval-request': {
        const { approvalId, reason, toolCall } = part;
        const { toolCallId, toolName, input, providerExecuted } = toolCall;
        // AI SDK 7 also reports the requests that the server's own policy has decided.
        if (!part.isAutomatic)
          this.approvals.push({ approvalId, reason, toolCallId, toolName, input, providerExecuted });
        break;
      }
      case 'finish':
        if (part.finishReason === 'error') throw new Error('The model ended with an error');
        this.#finish = part;
    }
  }

  *#takeResult(toolCallId: string, output: unknown): Generator<AgentOutput, void, undefined> {
    this.#openCalls.delete(toolCallId);
    const consultation = consultationOf(output);
    if (!consultation) return;
    const { remote, question, filesToShow } = consultation;
    if (question === undefined) this.#questions.delete(remote);
    else this.#questions.set(remote, question);
    for (const file of filesToShow) yield artifact(file, { name: file.filename });
  }

  #addSource({ sourceType, url, title, filename, mediaType }: Source): void {
    const key = url ?? JSON.stringify([title, filename]);
    if (!this.#sources.get(key)?.title) this.#sources.set(key, { sourceType, url, title, filename, mediaType });
  }
}
