import { answerTimedOut } from '../../bindings/http/errors.js';
import { timeoutFor } from '../../bindings/transport.js';
import type { Interceptor, Next, OperationCall, SendCall } from '../../model/call.js';
import { createCall, watchCall } from '../../model/call.js';
import { A2aError, hasCode, nothingToSubscribeTo } from '../../model/errors.js';
import type { Listener } from '../../model/event-stream.js';
import type { Message, SendMessageResponse, StreamResponse, Task } from '../../model/task.js';
import { isPaused, isSettled, isTerminal } from '../../model/task.js';
import { foldStream } from './answers.js';
import { pollTask, streamByPolling } from './polling.js';

export interface GapOptions {
  /** What the card says. */
  canStream: boolean;
  /** How long a send may be waited for. */
  waitMs: number | undefined;
  maxBytes: number;
  /** Whether only a stream tells a new task's id in time to cancel it. */
  namesTasksByStream(): boolean;
}

/** Emulates the operations that an agent lacks, such as a stream by polling. It falls back only if nothing has run. */
export function fillGaps({ canStream, waitMs, maxBytes, namesTasksByStream }: GapOptions): Interceptor {
  let lacksSend = false;

  function sendAndNameTask(call: OperationCall<'sendMessage'>, next: Next) {
    // A stream that has begun has no time limit, but a send has.
    const limitMs = timeoutFor('sendMessage', { timeoutMs: waitMs });
    const limit = new AbortController();
    const timer = setTimeout(() => limit.abort(answerTimedOut(limitMs)), limitMs);
    const signal = call.signal ? AbortSignal.any([call.signal, limit.signal]) : limit.signal;
    const streamAndName = (streaming: OperationCall<'sendStreamingMessage'>) => {
      const onEvent: Listener<StreamResponse> = (event) => {
        if (event.task) call.onTaskId?.(event.task.id);
        return streaming.onEvent(event);
      };
      return stream({ ...streaming, onEvent, signal }, next);
    };
    return foldStream(call, streamAndName, maxBytes).finally(() => clearTimeout(timer));
  }

  async function sendByStream(call: OperationCall<'sendMessage'>, next: Next, refusal?: unknown) {
    const response = await foldStream(call, next, maxBytes).catch((error) => {
      throw refusal && isRefusalToStream(error) ? refusal : error;
    });
    lacksSend = true;
    call.onRepair?.('send-from-stream');
    return response;
  }

  async function waitFor(call: OperationCall<'sendMessage'>, first: Task, next: Next): Promise<SendMessageResponse> {
    call.onRepair?.('waited');
    let latest = first;
    for await (const { task } of pollTask(call, first, next, waitMs ? Date.now() + waitMs : Infinity)) latest = task;
    return { task: latest };
  }

  function send(call: OperationCall<'sendMessage'>, next: Next): Promise<SendMessageResponse> {
    const settle = (response: SendMessageResponse) => {
      const { task } = response;
      const isDone = !task || isSettled(task.status.state) || call.request.configuration?.returnImmediately;
      return isDone ? response : waitFor(call, task, next);
    };
    if (call.onTaskId && canStream && !call.request.message.taskId && namesTasksByStream())
      return sendAndNameTask(call, next).then(settle);
    if (lacksSend) return sendByStream(call, next).then(settle);
    return next(call).then(settle, async (error) => {
      if (!canStream || !(await isMissingMethod(error, call, next))) throw error;
      return sendByStream(call, next, error).then(settle);
    });
  }

  async function stream(call: OperationCall<'sendStreamingMessage'>, next: Next): Promise<void> {
    if (canStream) {
      const watched = watchCall(call);
      try {
        return await next(watched.call);
      } catch (error) {
        if (watched.hasBegun() || !(await isMissingMethod(error, call, next))) throw error;
      }
    }
    // A follow-up that returned at once might show the last turn's pause, which would look like this one's.
    const { request } = call;
    const configuration = { ...request.configuration, returnImmediately: request.message.taskId === undefined };
    const response = await next(createCall('sendMessage', { ...request, configuration }, call));
    call.onRepair?.('stream-from-polling');
    const { task } = response;
    if ((await call.onEvent(response)) !== 'stop' && task && !isSettled(task.status.state))
      await streamByPolling(call, task, next);
  }

  async function subscribe(call: OperationCall<'subscribeToTask'>, next: Next): Promise<void> {
    const first = canStream ? await subscribeUntilGap(call, next) : 'refused';
    if (!first) return;
    const task = first === 'refused' ? await next(createCall('getTask', call.request, call)) : first;
    if (isTerminal(task.status.state)) throw nothingToSubscribeTo();
    call.onRepair?.('stream-from-polling');
    if (first === 'refused' && (await call.onEvent({ task })) === 'stop') return;
    await streamByPolling(call, task, next);
  }

  return (call, next) => {
    if (call.operation === 'sendMessage') return send(call, next);
    if (call.operation === 'sendStreamingMessage') return stream(call, next);
    return call.operation === 'subscribeToTask' ? subscribe(call, next) : next(call);
  };
}

/** Resolves with nothing if the agent's own subscription did it all, or with a paused task that it left at once. */
async function subscribeUntilGap(
  call: OperationCall<'subscribeToTask'>,
  next: Next,
): Promise<Task | 'refused' | undefined> {
  let events = 0;
  let paused: Task | undefined;
  const onEvent: Listener<StreamResponse> = (event) => {
    const flow = call.onEvent(event);
    const { task } = event;
    paused = ++events === 1 && task && isPaused(task.status.state) && flow !== 'stop' ? task : undefined;
    return flow;
  };
  try {
    await next({ ...call, onEvent });
    return paused;
  } catch (error) {
    // UNSUPPORTED_OPERATION may also mean that the task has finished.
    const isMissing =
      error instanceof A2aError && (hasCode(error.cause, 'METHOD_NOT_FOUND') || /stream/i.test(error.message));
    if (events > 0 || !isRefusalToStream(error) || !(isMissing || hasCode(error, 'METHOD_NOT_FOUND'))) throw error;
    return 'refused';
  }
}

/** Whether the agent lacks this way to send. It may instead have run the message, and passed on another service's error. */
async function isMissingMethod(error: unknown, call: SendCall, next: Next): Promise<boolean> {
  if (!isRefusalToStream(error)) return false;
  const { message: text, cause = error } = error as Error;
  if (hasCode(cause, 'METHOD_NOT_FOUND')) {
    if (!/method|found|unknown|support|implement|stream|send|404/i.test(text)) return false;
  } else if (/\bstream/i.test(text)) return true;
  else if (!call.onEvent) return false;
  // No agent can act on this, so one that has the method refuses it in another way.
  const id = crypto.randomUUID();
  const message: Message = { messageId: id, taskId: id, role: 'ROLE_USER', parts: [] };
  const request = { tenant: call.request.tenant, message };
  const probe = { ...call, request, onReply: undefined, onEvent: call.onEvent && (() => 'stop') } as SendCall;
  return next(probe).then(() => false, isRefusalToStream);
}

/** A card may promise a stream that the agent then refuses. The same code also refuses a task's next message. */
function isRefusalToStream(error: unknown): boolean {
  return (
    hasCode(error, 'METHOD_NOT_FOUND', 'UNSUPPORTED_OPERATION') &&
    !/terminal|finished|running/i.test((error as Error).message)
  );
}
