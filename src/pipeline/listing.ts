import type { Call, Interceptor } from '../model/call.js';

/**
 * Callers who cannot be told apart must not list each other's tasks, so they get only a context that they name.
 * `isToldApart` says whether the agent will know this caller from the rest.
 * https://github.com/a2aproject/A2A/blob/v1.0.1/docs/specification.md#314-list-tasks
 */
export function listingRules(isToldApart: (call: Call) => boolean): Interceptor {
  return (call, next) => {
    if (call.operation !== 'listTasks' || call.request.contextId || isToldApart(call)) return next(call);
    // The request still goes on, to be checked like any other, but it matches nothing.
    return next({ ...call, request: { ...call.request, contextId: crypto.randomUUID() } });
  };
}
