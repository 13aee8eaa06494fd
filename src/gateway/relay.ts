import { wasNotUnderstood } from '../client/index.js';
import type { Call, Handler } from '../model/call.js';
import { isSend, watchCall } from '../model/call.js';
import { A2aError, hasCode } from '../model/errors.js';
import type { Forward } from './forwarding.js';
import type { UpstreamState } from './upstream.js';
import type { Upstreams } from './upstreams.js';

/** Passes each call on to the agent behind `upstreams`. */
export function relayHandler(upstreams: Upstreams): Handler {
  return async (given) => {
    const { call, isAccepted, hasBegun } = watchCall(given);
    const callerHeaders = call.incoming?.headers;
    const state = upstreams.of(callerHeaders).current ?? (await upstreams.fresh(callerHeaders));
    try {
      return await state.remote(call);
    } catch (error) {
      if (hasBegun()) throw error;
      if (isSend(call) && isAccepted() && hasCode(error, 'UNAUTHENTICATED')) throw withoutChallenge(error as A2aError);
      // The agent may have come back with another card, and its endpoint elsewhere.
      const mayRepeat = call.operation !== 'extensionMethod' && neverRan(error, isAccepted());
      const moved = mayRepeat ? await upstreams.of(callerHeaders).changedFrom(state) : undefined;
      if (!moved) throw error;
      return moved.remote({ ...call, ...forwardAgain(call, state, moved) });
    }
  };
}

/** The new card may name other keys than the old one did. What interceptors have set or removed stays so. */
function forwardAgain(call: Call, before: UpstreamState, after: UpstreamState): ReturnType<Forward> {
  const incoming = call.incoming ?? call;
  const [old, latest] = [before.forward(incoming), after.forward(incoming)];
  const headers = { ...latest.headers };
  for (const name in { ...old.headers, ...call.headers })
    if (call.headers[name] !== old.headers[name]) headers[name] = call.headers[name];
  return { headers, query: latest.query };
}

/** A 401 tells a caller to try again with fresh credentials, which would run an accepted message twice. */
function withoutChallenge({ message, taskId, diagnosis }: A2aError): A2aError {
  return new A2aError('AGENT_ERROR', message, { taskId, diagnosis });
}

/** Once a call has been accepted, a refused connection is that of a later request for its task. */
function neverRan(error: unknown, isAccepted: boolean): boolean {
  const cause = error instanceof A2aError ? (error.cause as { code?: string } | undefined) : undefined;
  return wasNotUnderstood(error) || (!isAccepted && cause?.code === 'ECONNREFUSED');
}
