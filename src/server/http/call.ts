import { writeExtensions } from '../../bindings/headers.js';
import type { InboundRequest } from '../../bindings/http/inbound.js';
import { EVENT_STREAM, errorFrame } from '../../bindings/http/sse.js';
import { codecOfWire } from '../../bindings/index.js';
import { JsonRpcRequest } from '../../bindings/jsonrpc/server.js';
import { BYTES_PER_VALUE, Reservation } from '../../model/budget.js';
import type { Reply } from '../../model/call.js';
import type { Client } from '../../model/call-record.js';
import type { A2aError } from '../../model/errors.js';
import { toA2aError } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import { VERSION_HEADER } from '../../model/headers.js';
import { sizeOfBody, stringifyInPieces, stringifyJson, type TextBody } from '../../model/json/stringify.js';
import { withWrittenTask } from '../../model/json/written.js';
import { isStreaming, runsTask } from '../../model/operations.js';
import { clientFormOf } from '../../peers/client-forms.js';
import type { CallHead } from '../../pipeline/compose.js';
import type { ProtocolVersion } from '../../wire/version.js';
import { findVersion } from '../../wire/versions.js';
import { clientAddressOf } from '../client-address.js';
import type { Endpoint, WireCall } from '../endpoint.js';
import { refuseCall } from '../endpoint.js';
import { errorFormOf, nearestVersion, negotiate, readStatedVersion } from '../negotiation.js';
import { checkHost, publicUrlOf } from './address.js';
import { parseBody } from './body.js';
import { BATCH_CHARS, EventWriter } from './event-writer.js';
import type { HttpExchange, RequestBody } from './exchange.js';

/** How long an accepted stream may hold back its headers, in case its first event is an error. */
const FIRST_EVENT_WAIT_MS = 250;

/** One A2A call over HTTP, on either binding, from its body to its answer. */
export class HttpCall implements Client {
  readonly #stated: string | undefined;
  /** The version to answer in, which is a guess until the body has been read. */
  #version: ProtocolVersion;
  #operation: CallHead['operation'];
  #activated: readonly string[] | undefined;
  readonly #answerHeaders: HeaderMap = {};
  #events: EventWriter | undefined;
  readonly #reservation: Reservation;

  constructor(
    private readonly exchange: HttpExchange,
    private inbound: InboundRequest,
    private readonly endpoint: Endpoint,
    private readonly path: string,
    private readonly query: string,
  ) {
    this.#reservation = new Reservation(endpoint.settings.budget);
    this.#stated = readStatedVersion(exchange.headers, query);
    this.#version = nearestVersion(this.#stated, inbound.impliedVersion);
  }

  address(): string | undefined {
    return clientAddressOf(this.exchange.headers, this.exchange.remoteAddress, this.endpoint.settings.trustProxy);
  }

  async run(): Promise<void> {
    const { exchange, endpoint } = this;
    const { settings } = endpoint;
    let handling: Promise<unknown>;
    try {
      checkHost(exchange.headers, settings);
      const hasBody = exchange.method !== 'GET' && exchange.method !== 'HEAD';
      handling = endpoint.handle(
        this.#decode(hasBody ? await exchange.readBody(settings.maxRequestBytes, this.#reservation) : undefined),
      );
    } catch (failure) {
      handling = refuseCall(settings, endpoint.path, this.#head(), failure);
    }
    try {
      await handling;
    } catch (error) {
      this.#fail(toA2aError(error));
    } finally {
      this.#reservation.release();
    }
  }

  /** Apart from `run`, so that an open stream does not hold on to its request's bytes. */
  #decode(body: RequestBody | undefined): WireCall {
    const { exchange, endpoint } = this;
    const { headers, signal, native, waitUntil } = exchange;
    const reservation = this.#reservation;
    const json =
      body &&
      parseBody(body, headers, endpoint.reading, (values) =>
        reservation.hold(reservation.held + values * BYTES_PER_VALUE),
      );
    const form = exchange.method === 'POST' ? clientFormOf(this.path, json, this.#stated) : undefined;
    if (form) this.inbound = new JsonRpcRequest(form);
    const { inbound } = this;
    const decoded = inbound.decode(json);
    this.#operation = decoded.operation;
    this.#version = nearestVersion(this.#stated, decoded.impliedVersion);
    if (isStreaming(decoded.operation)) this.#stream();
    this.#version = negotiate(this.#stated, decoded.impliedVersion, endpoint.settings.versions);
    return {
      operation: decoded.operation,
      decoded,
      form,
      protocol: this.#version,
      version: this.#version.id,
      binding: inbound.binding,
      headers,
      query: this.query,
      signal,
      client: this,
      caller: undefined,
      incoming: {
        headers,
        query: this.query,
        native,
        untranslatable: undefined,
        publicUrl: this.#publicUrl,
        waitUntil,
        reservation,
        record: undefined,
        answerHeaders: this.#answerHeaders,
        onAgentHeaders: undefined,
      },
      onReply: this.#onReply,
      writeEvent: this.#writeEvent,
      writeResult: this.#writeResult,
    };
  }

  #head(): CallHead {
    const { headers, signal } = this.exchange;
    const version = this.#stated === undefined || findVersion(this.#stated) ? this.#version.id : undefined;
    return {
      operation: this.#operation,
      version,
      binding: this.inbound.binding,
      headers,
      signal,
      client: this,
      answerHeaders: this.#answerHeaders,
    };
  }

  readonly #publicUrl = () => publicUrlOf(this.exchange, this.endpoint.path, this.endpoint.settings);

  readonly #onReply = ({ extensions }: Reply) => {
    this.#activated = extensions;
    this.#reservation.isOwed = runsTask(this.#operation);
    this.#events?.openWithin(FIRST_EVENT_WAIT_MS);
  };

  readonly #writeEvent = (event: unknown) => {
    const body = stringifyInPieces(this.inbound.wrap(event));
    const size = this.#reserve(body);
    const flow = this.#stream().send(body);
    if (size > 0) this.#releaseWhenSent(size);
    return flow;
  };

  readonly #writeResult = (result: unknown) => {
    if (this.#events) return this.#events.end();
    const body = stringifyInPieces(this.inbound.wrap(withWrittenTask(result)));
    const size = this.#reserve(body);
    try {
      this.exchange.respond(200, this.#headers('application/json'), body);
    } finally {
      if (size > 0) this.#releaseWhenSent(size);
    }
  };

  /** Counts what is too large for the socket to take at once, and gives its size. A message's answer is never refused here. */
  #reserve(body: TextBody): number {
    const size = sizeOfBody(body);
    if (size <= BATCH_CHARS) return 0;
    this.#reservation.addAnswer(size, !this.#reservation.isOwed);
    return size;
  }

  #releaseWhenSent(size: number): void {
    const reservation = this.#reservation;
    this.exchange.whenSent(reservation.budget, () => reservation.addAnswer(-size, false));
  }

  #fail(error: A2aError): void {
    const { binding, streamsErrors } = this.inbound;
    const { status, body: usual } = this.inbound.fail(error, this.#version);
    const form = errorFormOf(codecOfWire({ binding, version: this.#version }), this.exchange.headers);
    const body = form ? Object.assign(form.restFields(error), usual) : usual;
    if (this.#events && (this.#events.isOpen || (streamsErrors && status === 200) || form?.fitsStream(error))) {
      this.#events.end(errorFrame(body));
    } else {
      this.#events?.abandon();
      this.exchange.respond(status, { ...this.#headers('application/json'), ...error.headers }, stringifyJson(body));
    }
  }

  #stream(): EventWriter {
    this.#events ??= new EventWriter(
      this.exchange,
      () => ({ ...this.#headers(EVENT_STREAM), 'cache-control': 'no-store, no-transform', 'x-accel-buffering': 'no' }),
      this.endpoint.settings.heartbeatMs,
    );
    return this.#events;
  }

  #headers(contentType: string): HeaderMap {
    const headers: HeaderMap = { 'content-type': contentType, [VERSION_HEADER]: this.#version.id, vary: 'A2A-Version' };
    // A cache would not know an API key for a credential, and would share one caller's task with the next.
    if (this.exchange.method === 'GET') headers['cache-control'] = 'no-store';
    for (const name in this.#answerHeaders) headers[name] ??= this.#answerHeaders[name];
    writeExtensions(headers, this.#activated, this.#version);
    return headers;
  }
}
