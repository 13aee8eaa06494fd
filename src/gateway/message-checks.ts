import { readExtensions } from '../bindings/headers.js';
import type { Interceptor, Next, SendCall } from '../model/call.js';
import { isSend } from '../model/call.js';
import type { A2aError } from '../model/errors.js';
import type { HeaderMap } from '../model/headers.js';
import type { Message, StreamResponse } from '../model/task.js';
import { contextMismatch, requireExtensions } from '../pipeline/message-rules.js';
import type { Upstreams } from './upstreams.js';

/** The checks that 1.0 asks of an agent and 0.3 agents do not make. `ownHeaders` may ask for extensions too. */
export function messageChecks(upstreams: Upstreams, ownHeaders: HeaderMap): Interceptor {
  const ownExtensions = readExtensions(ownHeaders);
  return (call, next) => {
    if (!isSend(call)) return next(call);
    const card = upstreams.of(call.incoming?.headers).current?.discovery.card;
    if (card?.capabilities.extensions)
      requireExtensions(card, [...(call.extensions ?? []), ...readExtensions(call.headers), ...ownExtensions]);
    const { taskId, contextId } = call.request.message;
    return taskId && contextId ? sendCheckingContext(call, next) : next(call);
  };
}

/** With no state and no extra request, a task's context shows only in the agent's answer. */
async function sendCheckingContext(call: SendCall, next: Next): Promise<unknown> {
  const { message } = call.request;
  if (call.operation === 'sendMessage') {
    const response = await next(call);
    const mismatch = mismatchIn(response, message);
    if (mismatch) throw mismatch;
    return response;
  }

  let isFirst = true;
  let mismatch: A2aError | undefined;
  const onEvent = (event: StreamResponse) => {
    if (isFirst) mismatch = mismatchIn(event, message);
    isFirst = false;
    return mismatch ? 'stop' : call.onEvent(event);
  };
  await next({ ...call, onEvent });
  if (mismatch) throw mismatch;
  return undefined;
}

/** Only a Task is checked: some agents label their updates with whatever context the message had. */
function mismatchIn({ task }: StreamResponse, message: Message): A2aError | undefined {
  if (!task?.contextId || task.id !== message.taskId) return undefined;
  return contextMismatch(
    message,
    task.contextId,
    '. The agent took the message all the same: get the task before sending it again',
  );
}
