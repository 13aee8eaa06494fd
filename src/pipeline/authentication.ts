import type { Authenticate, AuthenticationResult } from '../model/caller.js';
import type { Diagnosis } from '../model/errors.js';
import { A2aError } from '../model/errors.js';
import type { HeaderMap } from '../model/headers.js';
import type { HeadInterceptor } from './compose.js';

/** Refuses a call unless `authenticate` says who is making it. */
export function authentication(authenticate: Authenticate): HeadInterceptor {
  return async (call, next) => {
    let result: AuthenticationResult;
    try {
      result = await authenticate({ headers: call.headers, query: new URLSearchParams(call.query) });
    } catch (error) {
      if (error instanceof A2aError) throw error;
      throw unauthenticated({ reason: 'The authenticate hook threw', thrown: { value: error } });
    }
    const caller = typeof result === 'string' ? { id: result } : result || undefined;
    if (typeof caller?.id === 'string' && caller.id !== '') {
      if (call.incoming?.record) call.incoming.record.caller = caller;
      return next({ ...call, caller });
    }
    throw unauthenticated({
      reason: result ? 'The authenticate hook must return an id or { id }' : missingCredentialsReason(call.headers),
    });
  };
}

function missingCredentialsReason(headers: HeaderMap): string {
  return headers.authorization || headers['x-api-key']
    ? 'The key or token is wrong, or has expired'
    : 'The caller is not known, and sent neither Authorization nor X-API-Key';
}

function unauthenticated(diagnosis: Diagnosis): A2aError {
  return new A2aError(
    'UNAUTHENTICATED',
    "Authentication failed: credentials are missing or wrong. The agent's card says which it takes",
    { headers: { 'www-authenticate': 'Bearer' }, diagnosis },
  );
}
