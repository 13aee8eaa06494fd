import type { Call, Interceptor } from '../model/call.js';
import type { StreamResponse, Task } from '../model/task.js';
import { trimHistory } from '../model/task.js';

/**
 * Gives each task no more history than was asked for. SDKs disagree on what 0 means, and some ignore it.
 * https://github.com/a2aproject/A2A/blob/v1.0.1/docs/specification.md#324-history-length-semantics
 */
export const historyLength: Interceptor = (call, next) => {
  const length = requestedLength(call);
  if (length === undefined) return next(call);
  const trim = (task: Task) => trimHistory(task, length);
  const trimEvent = (event: StreamResponse) => (event.task ? { ...event, task: trim(event.task) } : event);
  switch (call.operation) {
    case 'getTask':
      return next(call).then(trim);
    case 'listTasks':
      return next(call).then((page) => ({ ...page, tasks: page.tasks.map(trim) }));
    case 'sendMessage':
      return next(call).then(trimEvent);
    default:
      return next({ ...call, onEvent: (event: StreamResponse) => call.onEvent?.(trimEvent(event)) });
  }
};

function requestedLength(call: Call): number | undefined {
  switch (call.operation) {
    case 'getTask':
    case 'listTasks':
      return call.request.historyLength;
    case 'sendMessage':
    case 'sendStreamingMessage':
      return call.request.configuration?.historyLength;
    default:
      return undefined;
  }
}
