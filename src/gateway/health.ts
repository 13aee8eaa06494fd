import { wasNotUnderstood } from '../client/index.js';
import type { Handler, Interceptor } from '../model/call.js';
import { createCall, isSend } from '../model/call.js';
import { hasCode, isAuthError, toA2aError } from '../model/errors.js';
import { PROBE_USER_AGENT } from '../model/headers.js';
import type { StreamResponse } from '../model/task.js';
import type { FailedTasks, ServedAgent } from '../server/index.js';
import { isFault } from '../server/index.js';
import { credentialsRefused } from './own-credentials.js';

/** Notes in each call's record how the agent did. What the gateway answers or refuses by itself never gets here. */
export function recordOutcomes(failedTasks: FailedTasks): Interceptor {
  const noteState = ({ task, statusUpdate, message }: StreamResponse) =>
    failedTasks.note(message ? 'TASK_STATE_COMPLETED' : (task ?? statusUpdate)?.status.state);

  return (call, next) => {
    const record = call.incoming?.record;
    if (!record) return next(call);
    let last: StreamResponse | undefined;
    const onEvent = (event: StreamResponse) => {
      last = event;
      return call.onEvent?.(event);
    };
    return next(call.operation === 'sendStreamingMessage' ? { ...call, onEvent } : call).then(
      (result) => {
        record.agentOutcome = 'answered';
        if (isSend(call)) noteState(last ?? (result as StreamResponse | undefined) ?? {});
        return result;
      },
      (error) => {
        // A caller's own deadline is no fault of the agent. Not knowing how to take a message is one.
        if (!call.signal?.aborted && (isFault(toA2aError(error)) || (isSend(call) && wasNotUnderstood(error))))
          record.agentOutcome = 'failed';
        throw error;
      },
    );
  };
}

/**
 * A health probe. It asks the relay for a task that cannot exist, which a working agent refuses with no side effect.
 */
export function createProbe(relay: Handler, passesCredentials: boolean): ServedAgent['probe'] {
  return (signal) => {
    const context = { signal, headers: { 'user-agent': PROBE_USER_AGENT } };
    return relay(createCall('getTask', { id: crypto.randomUUID() }, context)).then(
      () => undefined,
      (failure) => {
        const error = toA2aError(failure);
        // The probe comes from no caller, and an agent may refuse it just for that.
        if (isAuthError(error))
          return passesCredentials ? undefined : { error: credentialsRefused(error), isCertain: false };
        if (!isFault(error) && !wasNotUnderstood(error)) return undefined;
        return { error, isCertain: hasCode(error, 'UNAVAILABLE', 'TIMEOUT', 'INVALID_AGENT_CARD') };
      },
    );
  };
}
