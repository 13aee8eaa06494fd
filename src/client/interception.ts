import { hasCode } from '../model/errors.js';
import { EventStream, type Listener } from '../model/event-stream.js';
import type {
  CallContext,
  Dispatcher,
  HeaderMap,
  Operation,
  StreamOperation,
  UnaryOperation,
} from '../model/service.js';
import type { StreamResponse } from '../model/task.js';

/** One request to the agent. An interceptor may change it, or pass on another. */
export interface InterceptedCall {
  operation: Operation;
  /** In the shape of 1.0. */
  request: object;
  headers: HeaderMap;
  /** Takes each event, if the operation streams. */
  onEvent?: Listener<StreamResponse>;
}

/** `next` resolves with the result, or when the stream has ended. */
export type Interceptor = (
  call: InterceptedCall,
  next: (call: InterceptedCall) => Promise<unknown>,
) => Promise<unknown>;

/** Gives a bearer token. `refresh` is true when the agent has just refused the last one. */
export type TokenProvider = (options: { refresh: boolean }) => string | Promise<string>;

/** Runs `work` with a token, and once more with a fresh one if that was refused. A refused request did not run. */
export async function withToken<T>(token: TokenProvider, work: (authorization: string) => Promise<T>): Promise<T> {
  const first = await token({ refresh: false });
  try {
    return await work(`Bearer ${first}`);
  } catch (error) {
    const second = hasCode(error, 'UNAUTHENTICATED') ? await token({ refresh: true }) : first;
    if (second === first) throw error;
    return work(`Bearer ${second}`);
  }
}

export function bearing(token: TokenProvider): Interceptor {
  return (call, next) =>
    withToken(token, (authorization) => next({ ...call, headers: { ...call.headers, authorization } }));
}

/** The first interceptor is the outermost. */
export function intercepted(agent: Dispatcher, interceptors: readonly Interceptor[]): Dispatcher {
  if (interceptors.length === 0) return agent;
  const run = (first: InterceptedCall, context: CallContext) => {
    const next =
      (index: number) =>
      (call: InterceptedCall): Promise<unknown> => {
        const interceptor = interceptors[index];
        if (interceptor) return interceptor(call, next(index + 1));
        const { operation, request, headers, onEvent } = call;
        return onEvent
          ? agent.stream(operation as StreamOperation, request as never, { ...context, headers }).pipe(onEvent)
          : agent.unary(operation as UnaryOperation, request as never, { ...context, headers });
      };
    return next(0)(first);
  };
  return {
    unary: (operation, request, context) =>
      run({ operation, request, headers: { ...context.headers } }, context) as never,
    stream: (operation, request, context) =>
      new EventStream(
        async (onEvent, signal) =>
          void (await run({ operation, request, headers: { ...context.headers }, onEvent }, { ...context, signal })),
        context.signal,
      ),
  };
}
