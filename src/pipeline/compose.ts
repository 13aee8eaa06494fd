import type { Call, CallContext, Handler, Interceptor, Next } from '../model/call.js';
import { watchCall } from '../model/call.js';
import type { Client } from '../model/call-record.js';
import { type A2aError, ownError } from '../model/errors.js';
import { type HeaderMap, lowerCaseNames } from '../model/headers.js';
import { isObject } from '../model/json.js';
import type { Binding } from '../model/operations.js';
import { isStreaming } from '../model/operations.js';

/** A call whose request has not been read yet. It has no operation if the request never became a call. */
export interface CallHead extends CallContext {
  operation: Call['operation'] | undefined;
  binding: Binding;
  client: Client;
  /** Headers to add to the answer, for a request that was refused before it had an `incoming`. */
  answerHeaders?: HeaderMap;
}

/** An interceptor that needs no more than a call's head, and so can run before the request has been checked. */
export type HeadInterceptor = <C extends CallHead>(call: C, next: (call: C) => Promise<unknown>) => Promise<unknown>;

type Link<C> = (call: C) => Promise<unknown>;

/** `handler` inside the interceptors, of which the first is the outermost. One that is off is left out. */
export function compose<C>(
  interceptors: readonly (((call: C, next: Link<C>) => Promise<unknown>) | undefined)[],
  handler: Link<C>,
): Link<C> {
  return interceptors
    .filter((interceptor) => interceptor !== undefined)
    .reduceRight<Link<C>>(
      (next, interceptor) => rejectOnThrow((call) => interceptor(call, next)),
      rejectOnThrow(handler),
    );
}

/** `compose` for whole calls. Every handler gives the result that goes with the operation, which its type cannot say. */
export const withInterceptors = compose as (
  interceptors: readonly (Interceptor | undefined)[],
  handler: Handler,
) => Next;

/** So that an interceptor sees a failure the same way whether or not the next one is an async function. */
function rejectOnThrow<C>(link: Link<C>): Link<C> {
  return (call) => {
    try {
      return link(call);
    } catch (error) {
      return Promise.reject(error);
    }
  };
}

/** Users' interceptors, each with headers of its own to change, and checked for returning a result. */
export function userInterceptors(given: readonly Interceptor[] = []): Interceptor[] {
  if (!Array.isArray(given) || given.some((interceptor) => typeof interceptor !== 'function'))
    throw new TypeError('The option interceptors must be a list of functions');
  return given.map((interceptor: Interceptor) => async (call, next) => {
    // A gateway passes on only the call's own headers. The rest of the caller's are inherited, to be read by name.
    const headers = Object.assign(Object.create(call.incoming?.headers ?? Object.prototype), call.headers);
    const { operation } = call;
    const watched = watchCall({ ...call, headers });
    const result = await interceptor(watched.call, (passed) => {
      // A call that is written out afresh still has its caller, its signal and the rest.
      const onEvent = isStreaming(passed.operation) ? (passed.onEvent ?? watched.call.onEvent) : undefined;
      return next({ ...call, ...passed, onEvent, headers: lowerCaseNames(passed.headers ?? call.headers) });
    });
    const needsResult = operation !== 'extensionMethod' && operation !== 'deleteTaskPushNotificationConfig';
    if (needsResult && !isObject(result) && !isStreaming(operation)) throw noAnswer();
    if (isStreaming(operation) && !watched.hasBegun()) throw noAnswer();
    return result;
  });
}

function noAnswer(): A2aError {
  return ownError('INTERNAL_ERROR', 'An interceptor gave no answer. It must return what next() gives it');
}
