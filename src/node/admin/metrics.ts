import { Counter, Gauge, type Metric, Registry } from 'prom-client';
import type { Counters } from '../../server/counters.js';
import { BUCKETS, CallSeries, type Series } from './call-series.js';

type Sample = [labels: Record<string, string>, value: number];

/** A server's metrics. Its counts are handed to prom-client only when they are scraped. */
export class Metrics extends CallSeries {
  /** `agentsUp` is each agent's health by its path. */
  toText({ losses, repairs, webhooks, tasks }: Counters, agentsUp: Map<string, boolean>): Promise<string> {
    const { series } = this;
    const { user, system } = process.cpuUsage();
    const registry = new Registry();
    const add = (Kind: typeof Counter | typeof Gauge, name: string, help: string, samples: Sample[]) => {
      const metric = new Kind({ name, help, labelNames: Object.keys(samples[0]?.[0] ?? {}), registers: [registry] });
      // With no labels named, prom-client would write a zero that has none.
      metric.remove({});
      for (const [labels, value] of samples) metric.inc(labels, value);
    };
    const each = (valueIn: (one: Series) => number) => series.map((one): Sample => [one.labels, valueIn(one)]);
    const errors = series.flatMap(({ labels, errors }) => samplesOf(errors, 'code', labels));
    const health = [...agentsUp].map(([agent, isUp]): Sample => [{ agent: agent || '/' }, Number(isUp)]);

    add(
      Counter,
      'a2a_calls_total',
      'Calls that have ended',
      each(({ calls }) => calls),
    );
    add(Counter, 'a2a_errors_total', 'Calls that ended with an error', errors);
    registry.registerMetric(durationHistogram(series));
    add(
      Gauge,
      'a2a_open_streams',
      'Streams that are open',
      each(({ openStreams }) => openStreams),
    );
    add(Counter, 'a2a_tasks_total', 'Tasks that finished or paused', byAgent(tasks, 'outcome'));
    add(Counter, 'a2a_translation_losses_total', 'Things that translation left out', samplesOf(losses, 'loss'));
    add(Counter, 'a2a_repairs_total', "Repairs made to agents' answers", byAgent(repairs, 'repair'));
    add(Counter, 'a2a_webhook_deliveries_total', 'Posts to webhooks', byAgent(webhooks, 'outcome'));
    add(Gauge, 'a2a_agent_up', 'Whether the agent can take calls', health);
    add(Counter, 'process_cpu_seconds_total', 'CPU time used', [[{}, (user + system) / 1e6]]);
    add(Gauge, 'process_resident_memory_bytes', 'Resident memory', [[{}, process.memoryUsage.rss()]]);
    return registry.metrics();
  }
}

function samplesOf(counts: ReadonlyMap<string, number>, label: string, others: Sample[0] = {}): Sample[] {
  return [...counts].map(([value, count]) => [{ ...others, [label]: value }, count]);
}

function byAgent(counts: ReadonlyMap<string, ReadonlyMap<string, number>>, label: string): Sample[] {
  return [...counts].flatMap(([agent, own]) => samplesOf(own, label, { agent: agent || '/' }));
}

/** prom-client's own histogram takes only one observation at a time, so this gives the registry what that would. */
function durationHistogram(series: readonly Series[]): Metric {
  const name = 'a2a_call_duration_seconds';
  const values = series.flatMap(({ labels, buckets, calls, seconds }) => {
    const upTo = (index: number) => buckets.slice(0, index + 1).reduce((sum, count) => sum + count);
    const bucket = (le: number | string, value: number) => ({
      metricName: `${name}_bucket`,
      labels: { ...labels, le },
      value,
    });
    return [
      ...BUCKETS.map((bound, index) => bucket(bound, upTo(index))),
      bucket('+Inf', calls),
      { metricName: `${name}_sum`, labels, value: seconds },
      { metricName: `${name}_count`, labels, value: calls },
    ];
  });
  const help = 'Time from reading a request to the end of its answer or stream';
  return { name, get: async () => ({ name, help, type: 'histogram', values }) } as unknown as Metric;
}
