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
export function agnoPathFor(path: string, operation: Operation): string | undefined {
  const route = path.endsWith(`/v1/${STREAM_ROUTE}`) ? SIBLING_ROUTES[operation] : undefined;
  return route && path.slice(0, -STREAM_ROUTE.length) + route;
}

/** It streams the model's reasoning as Messages, among those that are chunks of the answer. */
export function isAgnoReasoning({ metadata }: Message): boolean {
  return metadata?.agno_content_category === 'reasoning';
}
