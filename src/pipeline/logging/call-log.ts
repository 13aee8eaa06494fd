import type { CallObserver, RequestRecord } from '../../model/call-record.js';
import type { A2aError, ErrorCode } from '../../model/errors.js';
import { ERROR_KINDS } from '../../model/errors.js';
import type { Logger, LogLevel } from '../../model/log.js';
import { describeException, exceptionHint } from '../../model/log.js';
import { requestFields } from './fields.js';
import { causeCodeOf, isCallersMistake, isRefusedCaller, reasonOf } from './reasons.js';
import { LogThrottle } from './throttle.js';

/** The message of each line about a notification, whichever server it was on. */
export const NOTIFICATION_DROPPED = 'a notification was dropped';

/** Something that went wrong, as far as it decides whether a line is a repeat. It holds no ids and no content. */
export interface Failure {
  level: 'info' | 'warn' | 'error';
  message: string;
  agent: string | undefined;
  operation: string | undefined;
  code?: ErrorCode;
  reason: string;
  /** The statuses and codes that came with it. */
  statuses?: object;
  /** What was thrown, if that is what went wrong. */
  thrown?: { value: unknown };
}

/** Writes one line for each thing that fails on a server and, as an access log, for each call. */
export class CallLog implements CallObserver {
  readonly #throttle: LogThrottle;

  constructor(
    private readonly log: Logger,
    private readonly isAccessLog: boolean,
  ) {
    this.#throttle = new LogThrottle(log);
  }

  callEnded(record: RequestRecord): void {
    const { error, agent, operation } = record;
    if (error) this.#callFailed(record, error);
    else if (record.wasAbandoned) {
      const reason = 'The caller closed its connection before the answer';
      const failure = { level: 'info', message: 'a call was abandoned', agent, operation, reason } as const;
      this.write(failure, () => requestFields(record), this.isAccessLog);
    } else {
      const level = this.isAccessLog ? 'info' : 'debug';
      if (this.#isOn(level)) this.log[level](requestFields(record), 'call');
    }
  }

  /** `getFields` gives what differs between repeats, and is called only for a line that is written. */
  write(failure: Failure, getFields: () => object, keepsRepeats = false): void {
    this.#writeLine(failure, getFields, keepsRepeats);
    if (failure.thrown) this.log.showException?.(failure.thrown.value);
  }

  #writeLine(failure: Failure, getFields: () => object, keepsRepeats: boolean): void {
    const { level, message, operation, code, reason, statuses, thrown } = failure;
    if (!this.#isOn(level)) return;
    const exception = thrown && describeException(thrown.value);
    const broad = { agent: failure.agent === undefined ? undefined : failure.agent || '/', code };
    const thrownAt = exception && { name: exception.name, at: exception.at.slice(0, 1) };
    const detail = { operation, reason, ...statuses, exception: thrownAt };
    const isKept = keepsRepeats || this.#throttle.admit({ level, message, broad, detail });
    if (!isKept && !this.#isOn('debug')) return;
    const fields = { ...getFields(), ...broad, ...detail, exception };
    this.log[isKept ? level : 'debug'](thrown ? { ...fields, hint: exceptionHint(this.log) } : fields, message);
    // Its text may hold secrets or message content.
    if (thrown) this.log.debug({ ...fields, err: thrown.value }, "the exception's text");
  }

  /** Says how many repeats have been left out and not yet counted in the log. */
  flush(): void {
    this.#throttle.flush();
  }

  #callFailed(record: RequestRecord, error: A2aError): void {
    const { agent, operation, upstreamGrpcStatus, webhookStatus } = record;
    const { code, rpcCode, diagnosis } = error;
    const statuses = {
      upstreamStatus: diagnosis?.upstreamStatus ?? record.upstreamStatus,
      upstreamGrpcStatus,
      webhookStatus,
      rpcCode: rpcCode === ERROR_KINDS[code].rpc ? undefined : rpcCode,
      cause: causeCodeOf(error),
    };
    const [level, message] = headlineOf(error, operation === 'notify');
    const thrown = diagnosis?.thrown;
    const failure = { level, message, agent, operation, code, reason: reasonOf(error), statuses, thrown };
    this.write(failure, () => requestFields(record), this.isAccessLog);
  }

  #isOn(level: LogLevel): boolean {
    return this.log.isLevelEnabled?.(level) ?? true;
  }
}

function headlineOf(error: A2aError, isNotification: boolean): [Failure['level'], string] {
  const isUnexpected = error.diagnosis?.thrown !== undefined;
  if (isNotification) return [isUnexpected ? 'error' : 'warn', NOTIFICATION_DROPPED];
  if (isRefusedCaller(error)) return [isUnexpected ? 'error' : 'warn', 'a call was refused'];
  if (isUnexpected) return ['error', 'a call failed unexpectedly'];
  return [isCallersMistake(error) ? 'info' : 'warn', 'a call failed'];
}
