import { A2aError, hasCode } from '../../model/errors.js';
import type { JsonValue } from '../../model/json.js';
import type { Step } from '../../model/steps.js';
import { type Part, type TaskState, textOf } from '../../model/task.js';
import { type FileCatalog, isFile, mediaTypeOf, textOfFile } from './files.js';

/** The result of a tool from `toAiSdkTool`. */
export interface AiSdkToolOutput {
  status: 'answer' | 'question' | 'failure';
  /** The answer, the question, or the reason for the failure. */
  text: string;
  /** The text that the agent had given before it asked or failed. */
  partialAnswer?: string;
  data?: JsonValue[];
  /** A short text file has its `text`. */
  files?: { name: string; mediaType: string; url?: string; text?: string }[];
  /** What the call threw. The model is not shown it. */
  error?: unknown;
}

/** What a state means to the model, and the text for when the agent gave none. */
const MEANINGS: Partial<Record<TaskState, [AiSdkToolOutput['status'], string]>> = {
  TASK_STATE_COMPLETED: ['answer', ''],
  TASK_STATE_INPUT_REQUIRED: ['question', 'More input is needed.'],
  TASK_STATE_AUTH_REQUIRED: ['question', 'Credentials are needed.'],
  TASK_STATE_REJECTED: ['failure', 'The agent refused the request.'],
  TASK_STATE_CANCELED: ['failure', 'The task was cancelled.'],
};

/** The outcome of a message, whose files join the catalog. */
export function toToolOutput({ task, message, update }: Step, catalog: FileCatalog): AiSdkToolOutput {
  const [status, fallback] = MEANINGS[task?.status.state ?? 'TASK_STATE_COMPLETED'] ?? ['failure', 'The task failed.'];
  const lastWord = message ?? update?.message ?? task?.status.message;
  const artifacts = task?.artifacts ?? [];
  const answer = joinLines(artifacts.map((artifact) => textOf(artifact, '')));
  const said = lastWord ? textOf(lastWord) : '';
  const parts = [...artifacts.flatMap((artifact) => artifact.parts), ...(lastWord?.parts ?? [])];
  const data = parts.flatMap((part) => (part.data === undefined ? [] : [part.data]));
  const files = parts.filter(isFile).map((file) => describeFile(catalog.add(file), file));
  return {
    status,
    text: status === 'answer' ? joinLines([answer, said === answer ? '' : said]) : said || fallback,
    ...(status !== 'answer' && answer && { partialAnswer: answer }),
    ...(data.length > 0 && { data }),
    ...(files.length > 0 && { files }),
  };
}

/** A model may repeat what it reads, so it gets an error's text only where that is about its own message. */
export function toFailure(error: unknown): AiSdkToolOutput {
  const code = error instanceof A2aError ? error.code : 'INTERNAL_ERROR';
  const text = hasCode(error, 'CONTENT_TYPE_NOT_SUPPORTED')
    ? `The agent refused the message: ${(error as A2aError).message}`
    : `The call failed with ${code}. It is not known whether the agent acted on it.`;
  return { status: 'failure', text, error };
}

function describeFile(name: string, file: Part) {
  return { name, mediaType: mediaTypeOf(file), url: file.url, text: textOfFile(file) };
}

function joinLines(texts: string[]): string {
  return texts.filter(Boolean).join('\n');
}
