import type { ClientPlatform } from '../../bindings/transport.js';
import type { OpenTelemetryTracer } from './tracer.js';

/**
 * Where each copy of the API keeps what is registered. Looking there spares loading it.
 * https://github.com/open-telemetry/opentelemetry-js/blob/api/v1.9.0/api/src/internal/global-utils.ts
 */
const REGISTRY = Symbol.for('opentelemetry.js.api.1');

let tracer: OpenTelemetryTracer | Promise<OpenTelemetryTracer> | undefined;

export function hasTracerProvider(): boolean {
  return (globalThis as { [REGISTRY]?: { trace?: unknown } })[REGISTRY]?.trace !== undefined;
}

/** Nothing until an SDK is registered, which may be at any time. The first calls after that wait for the API to load. */
export function currentTracer(): typeof tracer {
  if (!hasTracerProvider()) return undefined;
  tracer ??= import('./tracer.js').then((loaded) => (tracer = new loaded.OpenTelemetryTracer()));
  return tracer;
}

export const traceCalls: NonNullable<ClientPlatform['traceCalls']> = (wireOf) => (call, next) => {
  const current = currentTracer();
  if (!current) return next(call);
  return current instanceof Promise
    ? current.then((loaded) => loaded.callAgent(call, next, wireOf(call)))
    : current.callAgent(call, next, wireOf(call));
};
