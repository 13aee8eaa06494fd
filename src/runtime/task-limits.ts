import { type Budget, BYTES_PER_VALUE } from '../model/budget.js';
import { type A2aError, ownError } from '../model/errors.js';
import { MAX_PROTOCOL_VALUES } from '../model/json/parse.js';
import { RawJson } from '../model/json/raw.js';
import { sizeOfBody, stringifyInPieces } from '../model/json/stringify.js';
import { ANSWER_FACTOR, type Limits, limitsFrom } from '../model/limits.js';
import type { Message } from '../model/task.js';

export interface TaskSize {
  bytes: number;
  /** All its JSON values. */
  values: number;
  /** The JSON values outside `data` and `metadata`. */
  protocolValues: number;
}

/** Keeps a task from growing, message by message, past what this server can load and a client can read. */
export class TaskLimits {
  readonly #max: TaskSize;

  constructor(
    limits: Limits,
    private readonly budget: Budget,
  ) {
    // A low limit on one request is no limit on a conversation.
    const usual = limitsFrom();
    this.#max = {
      bytes: Math.max(limits.maxAnswerBytes, usual.maxAnswerBytes),
      values: Math.max(limits.maxValues, usual.maxValues) * ANSWER_FACTOR,
      protocolValues: MAX_PROTOCOL_VALUES,
    };
  }

  /** It throws a 413 unless the task has room for the message, and for an answer as large. */
  requireRoom(task: Partial<TaskSize>, message: TaskSize): void {
    for (const key of ['bytes', 'values', 'protocolValues'] as const) {
      if ((task[key] ?? 0) + 2 * message[key] > this.#max[key])
        throw taskIsFull(`${this.#max[key]} ${key === 'bytes' ? key : 'JSON values'}`);
    }
    const bytes = (task.bytes ?? 0) + message.bytes + ((task.values ?? 0) + message.values) * BYTES_PER_VALUE;
    if (bytes > this.budget.maxRequestBytes) throw taskIsFull(`${this.budget.maxRequestBytes} bytes of memory`);
  }
}

/** `built` is the same message, with its payloads as plain values. */
export function sizeOfMessage(message: Message, built: Message): TaskSize {
  return {
    bytes: sizeOfBody(stringifyInPieces(message)),
    values: countValues(built),
    protocolValues: countValues(message),
  };
}

function countValues(value: unknown): number {
  if (typeof value !== 'object' || value === null || value instanceof RawJson) return 1;
  let count = 1;
  for (const item of Array.isArray(value) ? value : Object.values(value)) count += countValues(item);
  return count;
}

function taskIsFull(limit: string): A2aError {
  return ownError(
    'TOO_LARGE',
    `This message would take its task past the limit of ${limit}, so it has not run. Send it with no taskId, to begin a new task`,
  );
}
