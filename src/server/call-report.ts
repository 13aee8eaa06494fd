import { header } from '../bindings/headers.js';
import { type A2aError, hasCode, toA2aError } from '../model/errors.js';
import { logException } from '../model/log.js';
import { type HeaderMap, isStreaming } from '../model/service.js';
import type { CallLabels } from './admin/metrics.js';
import { CALLER_LEFT } from './exchange.js';
import type { ServerSettings } from './served-agent.js';

/** What the logs and the metrics learn of one call, on any binding. */
export class CallReport {
  readonly #began: number;
  #isStreaming = false;

  constructor(
    private readonly settings: ServerSettings,
    readonly labels: CallLabels,
  ) {
    this.#began = settings.metrics ? performance.now() : 0;
  }

  /** The labels are now known. A call counts towards its version's use from here, even if it is refused. */
  identified(headers: HeaderMap): void {
    const { metrics } = this.settings;
    const { agent, version, operation } = this.labels;
    if (!metrics || !operation) return;
    if (version !== 'other') metrics.use.record(agent, version, header(headers, 'user-agent'));
    this.#isStreaming = isStreaming(operation);
    if (this.#isStreaming) metrics.recordStream(this.labels, 1);
  }

  ended(error?: A2aError): void {
    const { metrics, log } = this.settings;
    const code = error === CALLER_LEFT ? undefined : error?.code;
    if (this.#isStreaming) metrics?.recordStream(this.labels, -1);
    metrics?.recordCall(this.labels, (performance.now() - this.#began) / 1000, code);
    log.debug(code ? { ...this.labels, error: code } : this.labels, 'call');
  }
}

/** What the caller may be told of a failure. An exception that nobody expected is logged. */
export function explainFailure(
  failure: unknown,
  signal: AbortSignal,
  { log }: ServerSettings,
  fields: object,
): A2aError {
  const error = toA2aError(signal.aborted ? signal.reason : failure);
  if (signal.aborted || error === CALLER_LEFT) return error;
  if (error !== failure) logException(log, failure, fields, 'a call failed unexpectedly');
  else if (hasCode(error, 'INVALID_AGENT_RESPONSE', 'TIMEOUT', 'STREAM_CUT', 'UNAVAILABLE'))
    log.warn({ ...fields, code: error.code }, 'the agent failed a call');
  return error;
}
