import { settlesWithin } from '../../model/async.js';
import type { Logger } from '../../model/log.js';
import { hasTracerProvider } from '../../node/tracing/lazy.js';
import { readTracingChoice } from './environment.js';

/** A collector that is down must not hold up a restart for longer. */
const FLUSH_MS = 3000;

/** Turns tracing on if the `OTEL_*` variables ask for it. An SDK that an agent or `--import` has registered is kept. */
export async function startTracing(log: Logger): Promise<void> {
  const choice = hasTracerProvider() ? undefined : readTracingChoice(process.env, (problem) => log.warn({}, problem));
  if (!choice) return;
  await (await import('./sdk.js')).registerSdk(choice, log);
  log.info({ protocol: choice.protocol }, 'tracing is on');
}

/** Sends the spans that are waiting, whoever registered the SDK. */
export async function flushSpans(log: Logger): Promise<void> {
  if (!hasTracerProvider()) return;
  const { trace } = await import('@opentelemetry/api');
  const proxy = trace.getTracerProvider() as { getDelegate?(): { forceFlush?(): Promise<void> } };
  const flushing = Promise.resolve(proxy.getDelegate?.().forceFlush?.());
  if (!(await settlesWithin(flushing, FLUSH_MS))) log.warn({}, 'the collector did not take the last spans in time');
}
