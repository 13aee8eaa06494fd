import { header, VERSION_HEADER, writeExtensions } from '../bindings/headers.js';
import { jsonBody } from '../bindings/http/body.js';
import type { ServedCall } from '../bindings/http/served-call.js';
import { EVENT_STREAM, errorFrame } from '../bindings/http/sse.js';
import { A2aError } from '../model/errors.js';
import type { Limits } from '../model/limits.js';
import { type HeaderMap, isStreaming, type Reply } from '../model/service.js';
import type { Codec, ProtocolVersion } from '../wire/codec.js';
import { parseJson, stringifyJson } from '../wire/json.js';
import { requireExactNumbers } from '../wire/rounding.js';
import { findVersion } from '../wire/versions.js';
import { checkHost, publicUrlOf } from './address.js';
import { CallReport, explainFailure } from './call-report.js';
import type { Endpoint, WireCall } from './endpoint.js';
import { EventWriter } from './event-writer.js';
import type { Exchange } from './exchange.js';
import { nearestVersion, negotiate, statedVersion } from './negotiation.js';

/** How long an accepted stream may hold back its headers, in case its first event is an error. */
const FIRST_EVENT_WAIT_MS = 250;

/** One A2A call over HTTP, on either binding, from its body to its answer. */
export class HttpCall implements WireCall {
  readonly binding: ServedCall['binding'];
  readonly headers: HeaderMap;
  readonly signal: AbortSignal;
  version: ProtocolVersion;
  readonly #stated: string | undefined;
  readonly #report: CallReport;
  #activated: readonly string[] | undefined;
  #events: EventWriter | undefined;

  constructor(
    private readonly exchange: Exchange,
    private readonly served: ServedCall,
    private readonly endpoint: Endpoint,
    readonly query: string,
  ) {
    this.binding = served.binding;
    this.headers = exchange.headers;
    this.signal = exchange.signal;
    this.#stated = statedVersion(exchange.headers, query);
    this.version = nearestVersion(this.#stated, served.impliedVersion);
    this.#report = new CallReport(endpoint.settings, {
      agent: endpoint.path,
      version: this.version.id,
      binding: this.binding,
      operation: undefined,
    });
  }

  get codec(): Codec {
    return this.served.codec(this.version);
  }

  readonly publicUrl = () => publicUrlOf(this.exchange, this.endpoint.path, this.endpoint.settings);

  readonly onReply = ({ extensions }: Reply) => {
    this.#activated = extensions;
    this.#events?.openWithin(FIRST_EVENT_WAIT_MS);
  };

  readonly emit = (event: unknown) => this.#stream().send(this.served.wrap(event));

  async run(): Promise<void> {
    const { exchange, served, endpoint } = this;
    const { settings } = endpoint;
    let error: A2aError | undefined;
    try {
      checkHost(this.headers, settings);
      const hasBody = exchange.method !== 'GET' && exchange.method !== 'HEAD';
      const result = await this.#dispatch(hasBody ? await exchange.readBody(settings.limits.maxBodyBytes) : undefined);
      if (this.#events) this.#events.end();
      else exchange.respond(200, this.#headers('application/json'), jsonBody(served.wrap(result)));
    } catch (failure) {
      error = explainFailure(failure, this.signal, settings, this.#report.labels);
      this.#fail(error);
    }
    this.#report.ended(error);
  }

  /** Apart from `run`, so that an open stream does not hold on to its request's bytes. */
  #dispatch(body: Buffer | { parsed: unknown } | undefined): Promise<unknown> {
    const { endpoint } = this;
    const asked = this.served.decode(body && toJson(body, this.headers, endpoint.settings.limits));
    this.version = nearestVersion(this.#stated, asked.impliedVersion);
    this.#report.labels.operation = asked.operation;
    this.#report.labels.version = this.#stated === undefined || findVersion(this.#stated) ? this.version.id : 'other';
    this.#report.identified(this.headers);
    if (asked.operation && isStreaming(asked.operation)) this.#stream();
    this.version = negotiate(this.#stated, asked.impliedVersion, endpoint.settings.versions);
    if (endpoint.agent.exactNumbers && Buffer.isBuffer(body)) requireExactNumbers(body.toString());
    return asked.operation
      ? endpoint.call(asked.operation, asked.params, this)
      : endpoint.callExtension(asked.extension, this);
  }

  #fail(error: A2aError): void {
    const { status, body } = this.served.fail(error, this.version);
    if (this.#events && (this.#events.isOpen || (this.served.streamsErrors && status === 200))) {
      this.#events.end(errorFrame(body));
    } else {
      this.#events?.abandon();
      this.exchange.respond(status, { ...this.#headers('application/json'), ...error.headers }, stringifyJson(body));
    }
  }

  #stream(): EventWriter {
    this.#events ??= new EventWriter(
      () =>
        this.exchange.respondWithStream({
          ...this.#headers(EVENT_STREAM),
          'cache-control': 'no-store, no-transform',
          'x-accel-buffering': 'no',
        }),
      this.endpoint.settings.heartbeatMs,
    );
    return this.#events;
  }

  #headers(contentType: string): HeaderMap {
    const headers: HeaderMap = { 'content-type': contentType, [VERSION_HEADER]: this.version.id, vary: 'A2A-Version' };
    // A cache would not know an API key for a credential, and would share one caller's task with the next.
    if (this.exchange.method === 'GET') headers['cache-control'] = 'no-store';
    writeExtensions(headers, this.#activated, this.version);
    return headers;
  }
}

const JSON_TYPE = /^application\/([\w.-]+\+)?json\s*(;|$)/i;

/** A web page can post any other type across origins without asking, so nothing else is taken. */
export function toJson(body: Buffer | { parsed: unknown }, headers: HeaderMap, { maxDepth }: Limits): unknown {
  const isBytes = Buffer.isBuffer(body);
  if (isBytes && body.length === 0) return undefined;
  if (!JSON_TYPE.test(header(headers, 'content-type') ?? ''))
    throw unsupported('The body must be JSON: send the header Content-Type: application/json');
  if (!isBytes) return parseJson(stringifyJson(body.parsed), maxDepth);
  if ((headers['content-encoding'] ?? 'identity') !== 'identity')
    throw unsupported('The body must not be compressed: send it with no Content-Encoding');
  return parseJson(body, maxDepth);
}

function unsupported(message: string): A2aError {
  return new A2aError('CONTENT_TYPE_NOT_SUPPORTED', message, { httpStatus: 415 });
}
