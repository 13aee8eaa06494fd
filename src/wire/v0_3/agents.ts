import type { Interceptor } from '../../model/call.js';
import { A2aError, hasCode } from '../../model/errors.js';
import { recodeError } from '../../peers/index.js';
import { subscribeWithTask } from './subscription.js';

/** Makes a 0.3 agent behave as 1.0 has it. A caller that is itself of 0.3 gets the agent as it is. */
export const agentAdapter: Interceptor = (call, next) => {
  if (call.version === '0.3') {
    // Some 0.3 agents have a list of their own making, which their own callers may use.
    if (call.operation !== 'listTasks') return next(call);
    return next(call).catch((error) => Promise.reject(hasCode(error, 'METHOD_NOT_FOUND') ? noListTasks() : error));
  }
  switch (call.operation) {
    case 'listTasks':
      throw noListTasks();
    case 'subscribeToTask':
      return subscribeWithTask(call, next);
    case 'createTaskPushNotificationConfig': {
      // A 0.3 agent gives every config with no id the same one, so each would replace the last.
      // https://github.com/a2aproject/a2a-js/blob/v0.3.14/src/server/push_notification/push_notification_store.ts#L16-L18
      const request = { ...call.request, id: call.request.id || crypto.randomUUID() };
      return next({ ...call, request }).catch(throwRecoded);
    }
    default:
      return next(call).catch(throwRecoded);
  }
};

function noListTasks(): A2aError {
  return new A2aError('UNSUPPORTED_OPERATION', 'The agent speaks A2A 0.3, which has no ListTasks');
}

function throwRecoded(error: unknown): never {
  throw error instanceof A2aError ? recodeError(error) : error;
}
