import { CompositePropagator, W3CBaggagePropagator, W3CTraceContextPropagator } from '@opentelemetry/core';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BatchSpanProcessor, NodeTracerProvider, type SpanExporter } from '@opentelemetry/sdk-trace-node';
import type { Logger } from '../../model/log.js';
import { causeCodeOf } from '../../pipeline/logging/reasons.js';
import type { TracingChoice } from './environment.js';

/** Registers OpenTelemetry's SDK, which reads the rest of its variables itself. */
export async function registerSdk({ protocol, propagators }: TracingChoice, log: Logger): Promise<void> {
  const { OTLPTraceExporter } = await (protocol === 'http/json'
    ? import('@opentelemetry/exporter-trace-otlp-http')
    : import('@opentelemetry/exporter-trace-otlp-proto'));
  const provider = new NodeTracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ 'service.name': 'a2a-interop' }))
      .merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(withHealthLog(new OTLPTraceExporter(), log))],
  });
  provider.register({
    propagator: new CompositePropagator({
      propagators: [
        ...(propagators.includes('tracecontext') ? [new W3CTraceContextPropagator()] : []),
        ...(propagators.includes('baggage') ? [new W3CBaggagePropagator()] : []),
      ],
    }),
  });
}

/** Logs when exports begin to fail, and when they work again. An error's text may quote the collector's headers. */
function withHealthLog(exporter: SpanExporter, log: Logger): SpanExporter {
  let isFailing = false;
  return {
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        const hasFailed = result.code !== 0;
        const { code } = (result.error ?? {}) as { code?: unknown };
        const why = { status: typeof code === 'number' ? code : undefined, cause: causeCodeOf(result.error) };
        if (hasFailed && !isFailing) log.warn(why, 'the collector does not take spans, so they are dropped');
        if (isFailing && !hasFailed) log.info({}, 'the collector takes spans again');
        isFailing = hasFailed;
        done(result);
      }),
    shutdown: () => exporter.shutdown(),
  };
}
