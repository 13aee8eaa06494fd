import type { CallOptions, Next, OperationCall } from '../../model/call.js';
import { createCall } from '../../model/call.js';
import { errorWithTaskId, hasCode, isAuthError, isTransient } from '../../model/errors.js';
import { appendParts, hasContent, hasText } from '../../model/parts.js';
import type { Message, Task, TaskState } from '../../model/task.js';
import { isFromUser, isSettled, isTerminal, textOf } from '../../model/task.js';

export function isUnsuccessful(state: TaskState): boolean {
  return isTerminal(state) && state !== 'TASK_STATE_COMPLETED';
}

/** Whether a client that looks in the artifacts and the status finds anything. */
export function hasAnswer({ artifacts, status }: Task): boolean {
  return artifacts?.some(({ parts }) => hasContent(parts)) === true || hasContent(status.message?.parts);
}

/**
 * The task with what the agent said last put where clients look, if it is only in the history. `isHistoryCut` if the
 * caller asked for part of the history.
 */
export function withAnswerFromHistory(task: Task, isHistoryCut: boolean, call: CallOptions): Task {
  const { history, artifacts = [], status } = task;
  if (!history?.length || !isSettled(status.state) || hasContent(status.message?.parts)) return task;
  const isCompleted = status.state === 'TASK_STATE_COMPLETED';
  if (isCompleted && artifacts.some(({ parts }) => hasText(parts))) return task;

  const turnBegins = history.findLastIndex(isFromUser) + 1;
  // A real history has the user's message, and beside other output its last words are only a note of progress.
  const isOnlyAnswer = turnBegins === 0 && !isHistoryCut;
  const needsWords = isCompleted ? !hasAnswer(task) : !isTerminal(status.state);
  const message = isOnlyAnswer || needsWords ? lastAgentMessage(history.slice(turnBegins)) : undefined;
  if (!message) return task;

  call.onRepair?.('answer-in-history');
  if (!isCompleted) return { ...task, status: { ...status, message } };
  return {
    ...task,
    artifacts: [{ artifactId: answerIdFor(message), name: 'answer', parts: message.parts }, ...artifacts],
  };
}

export function answerIdFor({ messageId }: Message): string {
  return messageId || 'answer';
}

/** More notes of progress than this in a row are not likely. */
const MAX_NOTES = 16;
/** Texts that are all shorter than this are tokens, though no space shows it. */
const MIN_NOTE_CHARS = 6;

/** The last message, joined with those before it if they are its chunks, rather than notes of progress. */
function lastAgentMessage(messages: Message[]): Message | undefined {
  const said = messages.filter(({ parts }) => hasContent(parts));
  const last = said.at(-1);
  if (!last) return undefined;
  const texts = said.map((message) => textOf(message, ''));
  const before = texts.slice(0, -1).join('');
  const isGrowing = texts.every((text, index) => text !== texts[index - 1] && text.startsWith(texts[index - 1] ?? ''));
  if ((isGrowing || texts.at(-1)?.startsWith(before)) && said.length > 2) return last;
  const areTokens =
    said.length > MAX_NOTES ||
    texts.every(({ length }) => length > 0 && length < MIN_NOTE_CHARS) ||
    texts.some((text, index) => index > 0 && (/^ /.test(text) || / $/.test(texts[index - 1] ?? '')));
  const chunks = areTokens ? said : said.slice(said.findLastIndex(({ messageId }) => messageId !== last.messageId) + 1);
  return {
    ...last,
    parts: appendParts(
      [],
      chunks.flatMap(({ parts }) => parts),
    ),
  };
}

/** Some agents give no history unless a length is named, and a length of 0 is all of it to some and none to others. */
export const WHOLE_HISTORY = 100_000;

/** A function that fetches the task with all its history, or with the default amount if the agent caps the length. */
export function wholeTaskGetter(call: OperationCall, id: string, next: Next): () => Promise<Task> {
  const context = { ...call, onReply: undefined };
  let historyLength: number | undefined = WHOLE_HISTORY;
  const get = () => next(createCall('getTask', { id, tenant: call.request.tenant, historyLength }, context));
  return () =>
    get().catch((error) => {
      // LangGraph refuses a length over 10.
      if (historyLength === undefined || !hasCode(error, 'INVALID_PARAMS')) throw error;
      historyLength = undefined;
      return get();
    });
}

/**
 * The whole task, for a success that came without its content. It has the answer, or shows that there was no success.
 * Nothing if the agent can give neither.
 */
export async function fetchAnswer(call: OperationCall, taskId: string, next: Next): Promise<Task | undefined> {
  try {
    const task = withAnswerFromHistory(await wholeTaskGetter(call, taskId, next)(), false, call);
    const hasFailed = isUnsuccessful(task.status.state);
    if (!hasFailed && !hasAnswer(task)) return undefined;
    call.onRepair?.(hasFailed ? 'hidden-failure' : 'fetched-answer');
    return task;
  } catch (error) {
    // There may well be an answer, so this must not pass for an empty one.
    if (isTransient(error) || isAuthError(error) || call.signal?.aborted) throw errorWithTaskId(error, taskId);
    return undefined;
  }
}
