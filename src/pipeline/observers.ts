import type { CallObserver, CallRecord } from '../model/call-record.js';
import { CALLER_LEFT, toA2aError } from '../model/errors.js';
import type { HeadInterceptor } from './compose.js';

/** Keeps a record of each call to the agent under `agent`, and shows it to `observers` as the call begins and ends. */
export function observing(observers: readonly CallObserver[], agent: string): HeadInterceptor {
  return (call, next) => {
    const { version = 'other', binding, operation, headers, client } = call;
    const record: CallRecord = {
      agent,
      version,
      binding,
      operation,
      headers,
      client,
      caller: undefined,
      error: undefined,
      durationMs: 0,
      agentOutcome: undefined,
    };
    const began = performance.now();
    const end = () => {
      record.durationMs = performance.now() - began;
      for (const observer of observers) observer.callEnded(record);
    };
    if (call.incoming) call.incoming.record = record;
    for (const observer of observers) observer.callBegan?.(record);
    return next(call).then(
      (result) => {
        end();
        return result;
      },
      (error) => {
        if (error !== CALLER_LEFT) record.error = toA2aError(error);
        end();
        throw error;
      },
    );
  };
}
