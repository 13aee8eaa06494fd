import { isBusy } from '../model/budget.js';
import type { A2aError } from '../model/errors.js';
import { CALLER_LEFT, hasCode, toA2aError } from '../model/errors.js';
import type { Logger } from '../model/log.js';
import { logException } from '../model/log.js';
import type { HeadInterceptor } from './compose.js';
import { errorCodeOf, labelsOfCall } from './metrics.js';

/** Logs each call at debug level, and turns whatever it fails with into an error that the caller may see. */
export function callLogging(log: Logger, agentPath: string): HeadInterceptor {
  return (call, next) =>
    next(call).then(
      (result) => {
        log.debug(labelsOfCall(agentPath, call), 'call');
        return result;
      },
      (failure) => {
        const labels = labelsOfCall(agentPath, call);
        const error = explainFailure(failure, call.signal, log, labels);
        log.debug({ ...labels, error: errorCodeOf(error) }, 'call');
        throw error;
      },
    );
}

/** What the caller may be told of a failure. An exception that nobody expected is logged. */
export function explainFailure(
  failure: unknown,
  signal: AbortSignal | undefined,
  log: Logger,
  fields: object,
): A2aError {
  const error = toA2aError(signal?.aborted ? signal.reason : failure);
  if (signal?.aborted || error === CALLER_LEFT) return error;
  if (error !== failure) logException(log, failure, fields, 'a call failed unexpectedly');
  else if (isBusy(error)) log.warn(fields, error.message);
  else if (hasCode(error, 'INVALID_AGENT_RESPONSE', 'TIMEOUT', 'STREAM_CUT', 'UNAVAILABLE'))
    log.warn({ ...fields, code: error.code }, 'the agent failed a call');
  return error;
}
