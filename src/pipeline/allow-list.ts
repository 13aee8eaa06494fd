import { ownError } from '../model/errors.js';
import type { HeadInterceptor } from './compose.js';

/** Refuses every caller whose id is not listed. */
export function allowList(callerIds: readonly string[]): HeadInterceptor {
  const allowed = new Set(callerIds);
  return (call, next) => {
    if (call.caller && allowed.has(call.caller.id)) return next(call);
    throw ownError('PERMISSION_DENIED', 'This caller is not allowed to reach this agent');
  };
}
