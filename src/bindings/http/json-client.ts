import type { CallContext, CallOptions } from '../../model/call.js';
import { A2aError, errorWithTaskId } from '../../model/errors.js';
import type { Flow } from '../../model/event-stream.js';
import type { HeaderMap } from '../../model/headers.js';
import { getHeader, lowerCaseNames, USER_AGENT, VERSION_HEADER } from '../../model/headers.js';
import { MAX_PROTOCOL_VALUES, parseIfJson, readJson, startOf } from '../../model/json/parse.js';
import type { ReadOptions } from '../../model/json/reader.js';
import { sizeOfBody, stringifyInPieces } from '../../model/json/stringify.js';
import { copyJson } from '../../model/json.js';
import { ANSWER_FACTOR } from '../../model/limits.js';
import { OPERATIONS, type Operation, runsTask } from '../../model/operations.js';
import { joinSession } from '../../peers/agentcore.js';
import { readError } from '../../wire/errors.js';
import { adviceHeaders, readExtensions, writeExtensions } from '../headers.js';
import { type TransportOptions, timeoutFor, type Wire } from '../transport.js';
import { BARE_JSON, EventReader } from './event-reader.js';
import { type HttpRequest, isEventStream, sendHttpRequest } from './request.js';
import { EVENT_STREAM } from './sse.js';
import { TaskIdFinder } from './task-id.js';

/**
 * What may come before an event's JSON: a second `data:`, from framing it twice, or VoltAgent's record separator.
 * https://github.com/VoltAgent/voltagent/blob/main/packages/server-hono/src/routes/a2a.routes.ts
 */
// biome-ignore lint/suspicious/noControlCharactersInRegex: the separator is one
const STRAY_PREFIX = /^(\x1e|data:)/;

export interface JsonRequest {
  /** Absent for an extension's call, which may or may not stream. */
  operation?: Operation;
  method: string;
  path: string;
  query?: string;
  body?: unknown;
  /** Takes the events of a stream. `name` is the SSE event's. */
  onEvent?(json: unknown, name: string | undefined): Flow;
  /** Called with the JSON that came with a failing status. */
  onErrorBody?(json: unknown): void;
}

/** What both HTTP bindings need to call one wire: its headers, JSON both ways, and failing statuses as errors. */
export class JsonHttpClient {
  readonly url: URL;
  /** The agent's latest `Server` header. */
  server: string | undefined;
  readonly #headers: HeaderMap;
  readonly #reading: ReadOptions;

  constructor(
    readonly wire: Wire,
    readonly options: TransportOptions,
  ) {
    this.url = new URL(wire.url);
    this.server = options.server;
    const {
      platform: { keepsRaw },
      limits,
    } = options;
    const { maxDepth } = limits;
    this.#reading = keepsRaw
      ? { maxDepth, maxProtocolValues: MAX_PROTOCOL_VALUES, keepsRaw }
      : { maxDepth, maxValues: limits.maxValues * ANSWER_FACTOR };
    this.#headers = {
      'user-agent': USER_AGENT,
      ...lowerCaseNames(options.headers),
      [VERSION_HEADER]: wire.version.id,
    };
  }

  /**
   * Resolves with the answer's JSON, or with nothing if it went to `onEvent` or was empty. Events that nobody asked for
   * come as a list.
   */
  async send(request: JsonRequest, context: CallContext): Promise<unknown> {
    const { operation, method, path, query, body, onEvent } = request;
    const { platform, limits, checkOrigin, onTraffic } = this.options;
    onTraffic?.(`> ${method} ${this.url.origin}${path} (A2A-Version: ${this.wire.version.id})`, copyJson(body));
    let isLabelledSse = false;
    let loneEvent: Uint8Array | undefined;
    // Only a send's answer can need several events. Any other is whole after one, though the agent may never close.
    const takeLoneEvent: HttpRequest['onEvent'] = (data, name) => {
      if (isFiller(data, name)) return undefined;
      loneEvent = data;
      return 'stop';
    };
    const record = context.incoming?.record;
    if (record) record.upstreamStatus = undefined;
    const text = body === undefined ? undefined : stringifyInPieces(body);
    const answer = await sendHttpRequest(platform.httpClient, {
      origin: this.url.origin,
      path:
        this.url.search || query || context.query
          ? `${path}?${[this.url.search.slice(1), query, context.query].filter(Boolean).join('&')}`
          : path,
      method,
      headers: this.#headersFor(
        context,
        body !== undefined,
        onEvent && (operation ? EVENT_STREAM : `application/json, ${EVENT_STREAM}`),
      ),
      body: text,
      signal: context.signal,
      timeoutMs: timeoutFor(operation ?? 'extensionMethod', this.options),
      // A task has the message in its history, and may have it again as its result.
      maxBytes: limits.maxAnswerBytes + 2 * sizeOfBody(text ?? ''),
      reservation: context.incoming?.reservation,
      runsTask: runsTask(operation ?? 'extensionMethod'),
      isRead: operation && OPERATIONS[operation].reads,
      checkOrigin,
      expectsEvents: onEvent && operation !== undefined,
      isUnary: !onEvent,
      onAccepted: (headers, stop) => {
        if (record) record.upstreamStatus = 200;
        if (onEvent) isLabelledSse = isEventStream(headers);
        this.server = getHeader(headers, 'server') ?? this.server;
        joinSession(context.headers, headers);
        context.incoming?.onAgentHeaders?.(headers);
        context.onReply?.({ extensions: readExtensions(headers), version: this.wire.version.id, headers, stop });
      },
      onEvent: onEvent
        ? this.#eventParser(onEvent, operation, context, () => isLabelledSse)
        : operation === 'sendMessage'
          ? undefined
          : takeLoneEvent,
    });

    if (record) record.upstreamStatus = answer.status;
    if (loneEvent !== undefined) {
      context.onRepair?.('framing');
      answer.body = loneEvent;
    }
    if (answer.body) onTraffic?.(`< ${answer.status}`, parseIfJson(answer.body));
    if (answer.status <= 299) return answer.body?.length ? this.#parseBody(answer.body, context) : undefined;
    this.server = getHeader(answer.headers, 'server') ?? this.server;
    context.incoming?.onAgentHeaders?.(answer.headers);
    const errorBody = parseIfJson(answer.body) ?? parseIfJson(lastEventIn(answer.body));
    request.onErrorBody?.(errorBody);
    throw readError(errorBody, {
      operation,
      httpStatus: answer.status,
      headers: adviceHeaders(answer.headers),
    });
  }

  #eventParser(
    onEvent: NonNullable<JsonRequest['onEvent']>,
    operation: JsonRequest['operation'],
    { onRepair }: CallOptions,
    isLabelledSse: () => boolean,
  ): HttpRequest['onEvent'] {
    let count = 0;
    return (data, name) => {
      if (isFiller(data, name)) return undefined;
      const stray = data[0] === OPEN_BRACE ? 0 : (STRAY_PREFIX.exec(startOf(data))?.[0].length ?? 0);
      if (stray > 0) onRepair?.('framing');
      const json = this.#parse(stray > 0 ? data.subarray(stray) : data);
      if (++count <= 2) {
        // One plain JSON answer, such as an error, is no fault of framing.
        const isPlainJson = name === BARE_JSON && !isLabelledSse();
        if (isPlainJson ? count === 2 : count === 1 && (name === BARE_JSON || !isLabelledSse())) onRepair?.('framing');
      }
      this.options.onTraffic?.('< event', copyJson(json));
      if (!Array.isArray(json) || !operation) return onEvent(json, name);
      onRepair?.('framing');
      return json.reduce<Flow>((flow, item) => (flow === 'stop' ? flow : onEvent(item, name)), undefined);
    };
  }

  #parseBody(body: Uint8Array, context: CallOptions): unknown {
    try {
      return this.#parse(body);
    } catch (error) {
      const events = eventsIn(body);
      if (events.length === 0) throw error;
      const parsed = events.map(this.#parse);
      context.onRepair?.('framing');
      return parsed.length === 1 ? parsed[0] : parsed;
    }
  }

  #headersFor(context: CallOptions, hasBody: boolean, accept = 'application/json'): HeaderMap {
    const headers = Object.assign({}, this.#headers, context.headers);
    headers.accept = accept;
    if (hasBody) headers['content-type'] = 'application/json';
    writeExtensions(headers, context.extensions, this.wire.version);
    return headers;
  }

  readonly #parse = (bytes: Uint8Array): unknown => {
    try {
      return readJson(bytes, this.#reading);
    } catch (error) {
      const isHtml = /^\s*</.test(startOf(bytes));
      const reason = isHtml ? 'it is HTML, not JSON' : (error as Error).message;
      throw errorWithTaskId(
        new A2aError('INVALID_AGENT_RESPONSE', `The agent's answer cannot be read: ${reason}`, {
          diagnosis: { reason: `The agent's answer is ${isHtml ? 'HTML' : 'not JSON that can be read'}` },
        }),
        new TaskIdFinder().write(bytes).id,
      );
    }
  };
}

/** The events in a body that is not one JSON value. */
function eventsIn(body: Uint8Array = new Uint8Array()): Uint8Array[] {
  const events: Uint8Array[] = [];
  const reader = new EventReader(Infinity, (data, name) => isFiller(data, name) || events.push(data));
  reader.write(body);
  reader.end();
  return events.length === 1 && /^\s*[{[<"]/.test(startOf(body)) ? [] : events;
}

/** A failure's body may be any text, such as `Unauthorized`. Its status then says it all. */
function lastEventIn(body: Uint8Array | undefined): Uint8Array | undefined {
  try {
    return eventsIn(body).at(-1);
  } catch {
    return undefined;
  }
}

/** Keep-alives and end marks, which some servers send as events rather than as comments. */
function isFiller(data: Uint8Array, name: string | undefined): boolean {
  if (name === 'ping' || name === 'heartbeat' || name === 'keepalive') return true;
  if (data[0] === OPEN_BRACE) return false;
  const start = startOf(data).trim();
  const isOwnKind = name !== undefined && name !== 'message' && name !== 'error' && name !== BARE_JSON;
  return start === '' || start === '[DONE]' || (isOwnKind && !start.startsWith('{'));
}

const OPEN_BRACE = 123;
