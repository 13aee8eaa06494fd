// The AI SDK's shapes, as far as this adapter uses them, so that it needs no `ai`. test/types/ai-sdk.ts holds them to
// both majors.

/** What `streamText` and an agent's `stream` return. */
export interface AiSdkResult {
  fullStream: AsyncIterable<{
    type: string;
    text?: unknown;
    error?: unknown;
    finishReason?: unknown;
    file?: { base64: string; mediaType: string };
  }>;
  /** In AI SDK 6, its `messages` are those of every step. In 7 they are the last step's. */
  response?: PromiseLike<{ messages?: unknown[] }>;
  /** In AI SDK 7, the messages of every step. */
  responseMessages?: PromiseLike<unknown[]>;
}

/** A `ModelMessage`. After a pause, the model's own steps are among them, with whatever parts the SDK gave them. */
export type AiSdkMessage =
  { role: 'user' | 'assistant'; content: AiSdkContent[] } | { role: 'tool'; content: AiSdkToolContent[] };

/** A text or file part of an `AiSdkMessage`. */
export type AiSdkContent =
  { type: 'text'; text: string } | { type: 'file'; data: string; mediaType: string; filename?: string };

/** A part of an `AiSdkMessage` that carries the caller's decision about a tool call. */
export type AiSdkToolContent =
  | {
      type: 'tool-approval-response';
      approvalId: string;
      approved: boolean;
      reason?: string;
      providerExecuted?: boolean;
    }
  | {
      type: 'tool-result';
      toolCallId: string;
      toolName: string;
      output: { type: 'execution-denied'; reason?: string };
    };

export interface ToolCall {
  toolCallId: string;
  toolName: string;
  input: unknown;
  providerExecuted?: boolean;
}

export interface Source {
  sourceType: 'url' | 'document';
  url?: string;
  title?: string;
  filename?: string;
  mediaType?: string;
}

export interface Finish {
  type: 'finish';
  finishReason: string;
  rawFinishReason?: string;
}

/**
 * The parts of `fullStream` that mean something to a task.
 * https://github.com/vercel/ai/blob/main/packages/ai/src/generate-text/stream-text-result.ts
 */
export type StreamPart =
  | { type: 'start-step' | 'reset-step' | 'abort' }
  | { type: 'text-delta'; text: string }
  | { type: 'text-end'; citations?: { source: Source }[] }
  | { type: 'file'; file: { base64: string; mediaType: string } }
  | ({ type: 'source' } & Source)
  | ({ type: 'tool-call' } & ToolCall)
  | { type: 'tool-result'; toolCallId: string; output: unknown; preliminary?: boolean }
  | { type: 'tool-error' | 'tool-output-denied'; toolCallId: string }
  | { type: 'tool-approval-request'; approvalId: string; toolCall: ToolCall; reason?: string; isAutomatic?: boolean }
  | { type: 'error'; error: unknown }
  | Finish;
