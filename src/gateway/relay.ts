import type { Remote } from '../client/remote.js';
import { wasNotUnderstood } from '../client/wire-set.js';
import { A2aError } from '../model/errors.js';
import { EventStream } from '../model/event-stream.js';
import { type A2aService, type CallContext, type ExtensionHandler, serviceFrom } from '../model/service.js';
import type { Upstream } from './upstream.js';

/** The agent behind `upstream` as a service, called with each caller's own credentials. */
export function relayTo(upstream: Upstream): { service: A2aService; extension: ExtensionHandler } {
  async function relay<T>(
    context: CallContext,
    call: (remote: Remote, context: CallContext) => Promise<T>,
    mayRepeat: () => boolean,
  ): Promise<T> {
    const known = upstream.current ?? (await upstream.fresh(context.incoming?.headers));
    try {
      return await call(known.remote, known.forward(context));
    } catch (error) {
      // The agent may have come back with another card, and its endpoint elsewhere.
      const moved = mayRepeat() && neverRan(error) ? await upstream.changedFrom(known) : undefined;
      if (!moved) throw error;
      return call(moved.remote, moved.forward(context));
    }
  }

  const service = serviceFrom<CallContext>({
    unary: (operation, request, context) =>
      relay(context, (remote, forwarded) => remote.unary(operation, request, forwarded), always),
    stream: (operation, request, context) =>
      new EventStream((emit, signal) => {
        let hasBegun = false;
        const pipe = (remote: Remote, forwarded: CallContext) =>
          remote.stream(operation, request, forwarded).pipe((event) => {
            hasBegun = true;
            return emit(event);
          }, signal);
        return relay(context, pipe, () => !hasBegun);
      }, context.signal),
  });
  return {
    service,
    extension: (call, context, emit) =>
      relay(context, (remote, forwarded) => remote.extension(call, forwarded, emit), never),
  };
}

const always = () => true;
const never = () => false;

function neverRan(error: unknown): boolean {
  const cause = error instanceof A2aError ? (error.cause as { code?: string } | undefined) : undefined;
  return wasNotUnderstood(error) || cause?.code === 'ECONNREFUSED';
}
