import type { CallObserver, CallRecord } from '../../model/call-record.js';
import type { ErrorCode } from '../../model/errors.js';
import { isStreaming } from '../../model/operations.js';
import { type CallLabels, labelsOfCall } from '../../pipeline/metrics.js';
import type { Counters } from '../../server/counters.js';
import { increment } from '../../server/counters.js';

/** In seconds. */
const BUCKETS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 600];

interface Series {
  labels: string;
  calls: number;
  seconds: number;
  buckets: number[];
  errors: Map<ErrorCode, number>;
  openStreams: number;
}

/** Plain counters, written out in Prometheus's text format only when they are asked for. */
export class Metrics implements CallObserver {
  /** By agent, version, binding and operation. Nested, since building a key would cost more than the counting. */
  readonly #index = new Map<unknown, unknown>();
  readonly #series: Series[] = [];

  callBegan(record: CallRecord): void {
    const labels = labelsOfCall(record.agent, record);
    if (isStreaming(labels.operation)) this.#seriesOf(labels).openStreams++;
  }

  callEnded(record: CallRecord): void {
    const labels = labelsOfCall(record.agent, record);
    const [seconds, error] = [record.durationMs / 1000, record.error?.code];
    const series = this.#seriesOf(labels);
    if (isStreaming(labels.operation)) series.openStreams--;
    series.calls++;
    series.seconds += seconds;
    const bucket = BUCKETS.findIndex((bound) => seconds <= bound);
    if (bucket !== -1) series.buckets[bucket] = (series.buckets[bucket] ?? 0) + 1;
    if (error) increment(series.errors, error);
  }

  /** `agentsUp` is each agent's health by its path. */
  toText({ losses, repairs, webhooks }: Counters, agentsUp: Map<string, boolean>): string {
    const each = (lines: (series: Series) => string[]) => this.#series.flatMap(lines);
    const { user, system } = process.cpuUsage();
    return [
      formatMetric(
        'a2a_calls_total',
        'counter',
        'Calls that have ended',
        each(({ labels, calls }) => [`{${labels}} ${calls}`]),
      ),
      formatMetric(
        'a2a_errors_total',
        'counter',
        'Calls that ended with an error',
        each(({ labels, errors }) => [...errors].map(([code, count]) => `{${labels},code="${code}"} ${count}`)),
      ),
      formatMetric(
        'a2a_call_duration_seconds',
        'histogram',
        'Time from reading a request to the end of its answer or stream',
        each(histogram),
      ),
      formatMetric(
        'a2a_open_streams',
        'gauge',
        'Streams that are open',
        each(({ labels, openStreams }) => [`{${labels}} ${openStreams}`]),
      ),
      formatMetric(
        'a2a_translation_losses_total',
        'counter',
        'Things that translation left out',
        [...losses].map(([loss, count]) => `{loss="${loss}"} ${count}`),
      ),
      formatMetric(
        'a2a_repairs_total',
        'counter',
        "Things that were mended in agents' answers",
        [...repairs].flatMap(([agent, counts]) =>
          [...counts].map(([repair, count]) => `{${formatLabels({ agent: agent || '/', repair })}} ${count}`),
        ),
      ),
      formatMetric(
        'a2a_webhook_deliveries_total',
        'counter',
        'Posts to webhooks',
        [...webhooks].flatMap(([agent, outcomes]) =>
          [...outcomes].map(([outcome, count]) => `{${formatLabels({ agent: agent || '/', outcome })}} ${count}`),
        ),
      ),
      formatMetric(
        'a2a_agent_up',
        'gauge',
        'Whether the agent can take calls',
        [...agentsUp].map(([agent, isUp]) => `{${formatLabels({ agent: agent || '/' })}} ${Number(isUp)}`),
      ),
      formatMetric('process_cpu_seconds_total', 'counter', 'CPU time used', [` ${(user + system) / 1e6}`]),
      formatMetric('process_resident_memory_bytes', 'gauge', 'Resident memory', [` ${process.memoryUsage.rss()}`]),
    ].join('');
  }

  #seriesOf({ agent, version, binding, operation }: CallLabels): Series {
    const byOperation = childMap(childMap(childMap(this.#index, agent), version), binding);
    let series = byOperation.get(operation) as Series | undefined;
    if (!series) {
      const labels = formatLabels({ agent: agent || '/', version, binding, operation: operation ?? 'other' });
      series = { labels, calls: 0, seconds: 0, buckets: BUCKETS.map(() => 0), errors: new Map(), openStreams: 0 };
      byOperation.set(operation, series);
      this.#series.push(series);
    }
    return series;
  }
}

function childMap(parent: Map<unknown, unknown>, key: unknown): Map<unknown, unknown> {
  return (parent.get(key) ?? parent.set(key, new Map()).get(key)) as Map<unknown, unknown>;
}

function formatLabels(values: Record<string, string>): string {
  return Object.entries(values)
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
    .join(',');
}

function histogram({ labels, buckets, calls, seconds }: Series): string[] {
  const upTo = (index: number) => buckets.slice(0, index + 1).reduce((sum, count) => sum + count);
  return [
    ...BUCKETS.map((bound, index) => `_bucket{${labels},le="${bound}"} ${upTo(index)}`),
    `_bucket{${labels},le="+Inf"} ${calls}`,
    `_sum{${labels}} ${seconds}`,
    `_count{${labels}} ${calls}`,
  ];
}

function formatMetric(name: string, type: string, help: string, samples: string[]): string {
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${samples.map((sample) => `${name}${sample}\n`).join('')}`;
}
