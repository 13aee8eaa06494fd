import type { Call, Interceptor } from '../model/call.js';

/**
 * Callers who cannot be told apart must not list each other's tasks, so they get only a context that they name.
 * `isToldApart` says whether the agent will know this caller from the rest.
 * https://github.com/a2aproject/A2A/blob/v1.0.1/docs/specification.md#314-list-tasks
 */
export function listingRules(isToldApart: (call: Call) => boolean): Interceptor {
  return (call, next) => {
    if (call.operation !== 'listTasks') return next(call);
    const named = call.request.contextId;
    if (!named && isToldApart(call)) return next(call);
    // A request that names none still goes on, to be checked like any other, but it matches nothing.
    const contextId = named || crypto.randomUUID();
    return next({ ...call, request: { ...call.request, contextId } }).then((page) => {
      // An agent may ignore the filter.
      const tasks = page.tasks.filter((task) => task.contextId === contextId);
      if (tasks.length === page.tasks.length) return page;
      return { ...page, tasks, totalSize: tasks.length, nextPageToken: named ? page.nextPageToken : '' };
    });
  };
}
