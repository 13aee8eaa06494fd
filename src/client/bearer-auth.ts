import type { Interceptor } from '../model/call.js';
import { isSend, watchCall } from '../model/call.js';
import { hasCode } from '../model/errors.js';

/** Returns a bearer token. `refresh` is true when the agent has just rejected the previous one. */
export type TokenProvider = (options: { refresh: boolean }) => string | Promise<string>;

/** Runs `work` with a token, and once more with a fresh one if that was refused and `mayRepeat` allows. */
export async function withToken<T>(
  token: TokenProvider,
  work: (authorization: string) => Promise<T>,
  mayRepeat = () => true,
): Promise<T> {
  const first = await token({ refresh: false });
  try {
    return await work(`Bearer ${first}`);
  } catch (error) {
    const second = hasCode(error, 'UNAUTHENTICATED') && mayRepeat() ? await token({ refresh: true }) : first;
    if (second === first) throw error;
    return work(`Bearer ${second}`);
  }
}

/** Sends the token with each call. A message that the agent has accepted may have run, so that is never repeated. */
export function bearerAuth(token: TokenProvider): Interceptor {
  return (given, next) => {
    const { call, isAccepted, hasBegun } = watchCall(given);
    const send = (authorization: string) => next({ ...call, headers: { ...call.headers, authorization } });
    return withToken(token, send, () => !hasBegun() && !(isSend(call) && isAccepted()));
  };
}
