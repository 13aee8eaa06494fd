import type { CallObserver, CallRecord } from '../../model/call-record.js';
import type { ErrorCode } from '../../model/errors.js';
import { isFault, reasonFor } from '../../server/health/reasons.js';
import { isFromClient } from '../usage/callers.js';

export const RECENT_MINUTES = 15;
const MINUTE_MS = 60_000;
const KEPT_ERRORS = 10;
/** Each bucket of latency reaches 10% further than the last, from 0.1 ms up to a day. */
const [MIN_LATENCY_MS, LOG_GROWTH, BUCKET_COUNT] = [0.1, Math.log(1.1), 216];

/** One caller's calls that failed with the same operation and reason. */
export interface ErrorEntry {
  agent: string;
  operation: CallRecord['operation'];
  caller: string | undefined;
  code: ErrorCode;
  reason: string;
  count: number;
  lastAt: number;
}

/** One agent's calls in the last `RECENT_MINUTES`. */
export interface RecentCalls {
  calls: number;
  /** Calls that the agent or this server could not answer. */
  failed: number;
  /** When the minute of the first failed call began. */
  failingSince: number;
  /** Callers' mistakes, refused credentials and limits. */
  refused: number;
  /** Latency of the messages that succeeded, until the response ended or the caller disconnected. */
  latency: { medianMs: number; p95Ms: number } | undefined;
  open: number;
  /** The latest of each kind, however old. They are kept apart, so that a scanner cannot push out a failure. */
  failures: ErrorEntry[];
  refusals: ErrorEntry[];
}

interface Minute {
  number: number;
  calls: number;
  failed: number;
  refused: number;
  latencies: Uint32Array;
}

type AgentActivity = Pick<RecentCalls, 'open' | 'failures' | 'refusals'> & { minutes: Minute[] };

/** Keeps this process's recent calls, errors and latency for the status page, in memory that does not grow. */
export class Activity implements CallObserver {
  readonly startedAt = Date.now();
  readonly #agents = new Map<string, AgentActivity>();

  callBegan({ agent }: CallRecord): void {
    this.#of(agent).open++;
  }

  callEnded(record: CallRecord): void {
    const { agent, operation, error, durationMs } = record;
    const activity = this.#of(agent);
    activity.open--;
    if (!isFromClient(record)) return;
    const now = Date.now();
    const minute = minuteOf(activity.minutes, Math.floor(now / MINUTE_MS));
    minute.calls++;
    if (error) {
      const hasFailed = record.agentOutcome === 'failed' || isFault(error);
      minute[hasFailed ? 'failed' : 'refused']++;
      const caller = record.caller?.id.slice(0, 200) ?? record.client.address();
      const entry = { agent, operation, caller, code: error.code, reason: reasonFor(error), count: 1, lastAt: now };
      remember(hasFailed ? activity.failures : activity.refusals, entry);
    } else if (operation === 'sendMessage' || operation === 'sendStreamingMessage') {
      const bucket = Math.min(
        Math.max(Math.round(Math.log(durationMs / MIN_LATENCY_MS) / LOG_GROWTH), 0),
        BUCKET_COUNT - 1,
      );
      minute.latencies[bucket] = (minute.latencies[bucket] ?? 0) + 1;
    }
  }

  recent(agent: string, now: number): RecentCalls {
    const { minutes: all, open, failures, refusals } = this.#of(agent);
    const minutes = all.filter(({ number }) => now / MINUTE_MS - number < RECENT_MINUTES);
    const sum = (count: (minute: Minute) => number) => minutes.reduce((total, minute) => total + count(minute), 0);
    let messages = 0;
    const upTo = Array.from(
      { length: BUCKET_COUNT },
      (_, bucket) => (messages += sum((one) => one.latencies[bucket] ?? 0)),
    );
    const quantile = (share: number) =>
      MIN_LATENCY_MS * Math.exp(LOG_GROWTH * upTo.findIndex((count) => count >= share * messages));
    return {
      calls: sum(({ calls }) => calls),
      failed: sum(({ failed }) => failed),
      failingSince: (minutes.findLast(({ failed }) => failed > 0)?.number ?? 0) * MINUTE_MS,
      refused: sum(({ refused }) => refused),
      latency: messages > 0 ? { medianMs: quantile(0.5), p95Ms: quantile(0.95) } : undefined,
      open,
      failures,
      refusals,
    };
  }

  #of(agent: string): AgentActivity {
    let activity = this.#agents.get(agent);
    if (!activity) {
      activity = { open: 0, failures: [], refusals: [], minutes: [] };
      this.#agents.set(agent, activity);
    }
    return activity;
  }
}

/** `minutes` has the latest first. */
function minuteOf(minutes: Minute[], number: number): Minute {
  if (minutes[0]?.number === number) return minutes[0];
  const minute = { number, calls: 0, failed: 0, refused: 0, latencies: new Uint32Array(BUCKET_COUNT) };
  if (minutes.unshift(minute) > RECENT_MINUTES) minutes.pop();
  return minute;
}

/** `entries` has the latest first. */
function remember(entries: ErrorEntry[], entry: ErrorEntry): void {
  const index = entries.findIndex(
    ({ operation, caller, reason }) =>
      operation === entry.operation && caller === entry.caller && reason === entry.reason,
  );
  if (index !== -1) entry.count += entries.splice(index, 1)[0]?.count ?? 0;
  if (entries.unshift(entry) > KEPT_ERRORS) entries.pop();
}
