import type { CallObserver, CallRecord } from '../../model/call-record.js';
import type { ErrorCode } from '../../model/errors.js';
import { isStreaming } from '../../model/operations.js';
import { increment } from '../../server/counters.js';

/** In seconds. */
export const BUCKETS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 600];

export interface Series {
  /** Each has a fixed set of values, so no caller can make the metrics grow. */
  labels: { agent: string; version: string; binding: string; operation: string };
  calls: number;
  seconds: number;
  /** The calls that fell into each bucket, and not into the one before. */
  buckets: number[];
  errors: Map<ErrorCode, number>;
  openStreams: number;
}

/** Counts calls in plain numbers. prom-client would check, sort and join a call's labels for each metric. */
export class CallSeries implements CallObserver {
  protected readonly series: Series[] = [];
  /** By agent, version, binding and operation. Nested, since building a key would cost more than the counting. */
  readonly #index = new Map<unknown, unknown>();

  callBegan(record: CallRecord): void {
    if (isStreaming(record.operation)) this.#seriesOf(record).openStreams++;
  }

  callEnded(record: CallRecord): void {
    const seconds = record.durationMs / 1000;
    const series = this.#seriesOf(record);
    if (isStreaming(record.operation)) series.openStreams--;
    series.calls++;
    series.seconds += seconds;
    const bucket = BUCKETS.findIndex((bound) => seconds <= bound);
    if (bucket !== -1) series.buckets[bucket] = (series.buckets[bucket] ?? 0) + 1;
    if (record.error) increment(series.errors, record.error.code);
  }

  #seriesOf({ agent, version, binding, operation: given }: CallRecord): Series {
    const operation = given === undefined || given === 'extensionMethod' ? 'other' : given;
    const byOperation = childMap(childMap(childMap(this.#index, agent), version), binding);
    let series = byOperation.get(operation) as Series | undefined;
    if (!series) {
      const labels = { agent: agent || '/', version, binding, operation };
      series = { labels, calls: 0, seconds: 0, buckets: BUCKETS.map(() => 0), errors: new Map(), openStreams: 0 };
      byOperation.set(operation, series);
      this.series.push(series);
    }
    return series;
  }
}

function childMap(parent: Map<unknown, unknown>, key: unknown): Map<unknown, unknown> {
  return (parent.get(key) ?? parent.set(key, new Map()).get(key)) as Map<unknown, unknown>;
}
