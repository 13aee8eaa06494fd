// The standard variables. https://opentelemetry.io/docs/specs/otel/configuration/sdk-environment-variables/

const PROTOCOLS = ['http/protobuf', 'http/json'];
const PROPAGATORS = ['tracecontext', 'baggage', 'none'];
const SAMPLERS = ['always_on', 'always_off', 'traceidratio'].flatMap((name) => [name, `parentbased_${name}`]);

export interface TracingChoice {
  protocol: string;
  propagators: string[];
}

/**
 * What the environment asks for, or nothing if tracing is off. These variables are often set for a whole cluster, so
 * what is not supported is warned of, and stops no server.
 */
export function readTracingChoice(env: NodeJS.ProcessEnv, warn: (problem: string) => void): TracingChoice | undefined {
  const read = (name: string) => env[name]?.trim().toLowerCase() || undefined;
  /** The variable for traces outranks the one for all signals. */
  const otlpName = (suffix: string) =>
    `OTEL_EXPORTER_OTLP_${read(`OTEL_EXPORTER_OTLP_TRACES_${suffix}`) ? 'TRACES_' : ''}${suffix}`;
  function supported(name: string, known: string[], fallback: string, consequence: string): string[] {
    const given = (read(name) ?? fallback).split(',').map((item) => item.trim());
    for (const item of given.filter((each) => !known.includes(each)))
      warn(`${name}=${item.slice(0, 50)} is not supported, so ${consequence}. Use one of ${known.join(', ')}`);
    return given.filter((item) => known.includes(item));
  }

  const endpoint = read(otlpName('ENDPOINT'));
  if (read('OTEL_SDK_DISABLED') === 'true' || !(endpoint || read('OTEL_TRACES_EXPORTER'))) return undefined;
  if (!supported('OTEL_TRACES_EXPORTER', ['otlp', 'none'], 'otlp', 'it gets no spans').includes('otlp'))
    return undefined;
  const [protocol] = supported(otlpName('PROTOCOL'), PROTOCOLS, 'http/protobuf', 'tracing is off');
  if (!protocol) return undefined;
  if (endpoint && !(/^https?:\/\//.test(endpoint) && URL.canParse(endpoint))) {
    warn(`${otlpName('ENDPOINT')} must be a URL that starts with http:// or https://, so tracing is off`);
    return undefined;
  }

  const [sampler] = supported('OTEL_TRACES_SAMPLER', SAMPLERS, 'parentbased_always_on', 'the default is used');
  const ratio = Number(read('OTEL_TRACES_SAMPLER_ARG') ?? 1);
  if (sampler?.endsWith('ratio') && !(ratio >= 0 && ratio <= 1))
    warn('OTEL_TRACES_SAMPLER_ARG must be a number from 0 to 1, so 1 is used');
  // The SDK reads this one itself, and only in lower case.
  if (sampler && env.OTEL_TRACES_SAMPLER) env.OTEL_TRACES_SAMPLER = sampler;
  return {
    protocol,
    propagators: supported('OTEL_PROPAGATORS', PROPAGATORS, 'tracecontext,baggage', 'it is left out'),
  };
}
