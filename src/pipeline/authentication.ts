import type { Authenticate, AuthenticationResult } from '../model/caller.js';
import { A2aError } from '../model/errors.js';
import type { Logger } from '../model/log.js';
import { logException } from '../model/log.js';
import type { HeadInterceptor } from './compose.js';

/** Refuses a call unless `authenticate` says who is making it. */
export function authentication(authenticate: Authenticate, log: Logger): HeadInterceptor {
  return async (call, next) => {
    let result: AuthenticationResult;
    try {
      result = await authenticate({ headers: call.headers, query: new URLSearchParams(call.query) });
    } catch (error) {
      if (error instanceof A2aError) throw error;
      logException(log, error, {}, 'the authenticate hook threw, so the call is refused');
    }
    const caller = typeof result === 'string' ? { id: result } : result || undefined;
    if (typeof caller?.id === 'string' && caller.id !== '') {
      if (call.incoming?.record) call.incoming.record.caller = caller;
      return next({ ...call, caller });
    }
    if (result) log.error({}, 'the authenticate hook must return an id or { id }, so the call is refused');
    throw new A2aError(
      'UNAUTHENTICATED',
      "Authentication failed: credentials are missing or wrong. The agent's card says which it takes",
      { headers: { 'www-authenticate': 'Bearer' } },
    );
  };
}
