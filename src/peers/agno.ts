import { objectsIn } from '../model/fields.js';
import { fieldOf } from '../model/json/fields.js';
import type { Fields } from '../model/json.js';
import { isObject } from '../model/json.js';
import type { Operation } from '../model/operations.js';
import type { Message } from '../model/task.js';

// Agno, as an agent. https://github.com/agno-agi/agno/blob/main/libs/agno/agno/os/interfaces/a2a/router.py

const STREAM_ROUTE = 'message:stream';
const SIBLING_ROUTES: Partial<Record<Operation, string>> = {
  sendMessage: 'message:send',
  getTask: 'tasks:get',
  cancelTask: 'tasks:cancel',
};

/** Its card's JSON-RPC address ends in `/v1/message:stream`, which only streams. Other methods have routes beside it. */
export function isAgnoPath(path: string): boolean {
  return path.endsWith(`/v1/${STREAM_ROUTE}`);
}

/** Those for a task want its `contextId` beside its `id`. */
export function agnoPathFor(path: string, operation: Operation): string | undefined {
  const route = SIBLING_ROUTES[operation];
  return route && path.slice(0, -STREAM_ROUTE.length) + route;
}

/**
 * It ends the stream of a run that has failed as `completed`, with the text so far. The only sign is that the message
 * in the closing Task has no metadata, where a finished run has its metrics. The stored task has the true state.
 * https://github.com/agno-agi/agno/blob/main/libs/agno/agno/os/interfaces/a2a/utils.py
 */
export function mayHideAgnoFailure(result: unknown): result is Fields {
  if (!isObject(result) || result.kind !== 'task' || !isObject(result.status)) return false;
  const last = objectsIn(result.history).at(-1);
  return result.status.state === 'completed' && last?.role === 'agent' && last.metadata === undefined;
}

/** It streams the model's reasoning as Messages, among those that are chunks of the answer. See the same file. */
export function isAgnoReasoning({ metadata }: Message): boolean {
  return fieldOf(metadata, 'agno_content_category') === 'reasoning';
}
