import type { HttpRequest, HttpResponse } from '../bindings/http/request.js';
import { sendHttpRequest } from '../bindings/http/request.js';
import { codecOfWire, hasOwnPort } from '../bindings/index.js';
import { fillPath, findRoute } from '../bindings/rest/client.js';
import type { TransportOptions, Wire } from '../bindings/transport.js';
import { openTransport } from '../client/wires.js';
import { createCall } from '../model/call.js';
import { A2aError, toA2aError } from '../model/errors.js';
import type { Flow } from '../model/event-stream.js';
import type { HeaderMap } from '../model/headers.js';
import { lowerCaseNames, USER_AGENT, VERSION_HEADER } from '../model/headers.js';
import { isObject } from '../model/json.js';
import type { RequestOf } from '../model/operations.js';
import { readError } from '../wire/errors.js';
import { parseIfJson } from '../wire/json/parse.js';
import { stringifyJson } from '../wire/json/stringify.js';
import { writeRequest } from '../wire/operations.js';
import { UNSTATED_VERSION } from '../wire/versions.js';

type Probed = 'getTask' | 'cancelTask' | 'sendMessage' | 'sendStreamingMessage';

export interface ProbeOptions {
  /** What to state in place of what a stock client would. */
  stated?: { inHeader?: string; inQuery?: string };
  onEvent?(json: unknown): Flow;
  signal?: AbortSignal;
}

export interface Probe {
  /** As it came, except on gRPC, where it has been read into the model. */
  result?: unknown;
  error?: A2aError;
  headers: HeaderMap;
}

/** Makes requests as a stock client would, and keeps the answers as they are, where the library's client would mend them. */
export class Prober {
  constructor(private readonly options: TransportOptions & { timeoutMs: number }) {}

  get(url: URL, headers: HeaderMap): Promise<HttpResponse> {
    return this.#request(url, 'GET', headers);
  }

  /** It never rejects. */
  async call<O extends Probed>(
    wire: Wire,
    operation: O,
    request: RequestOf<O>,
    options: ProbeOptions = {},
  ): Promise<Probe> {
    try {
      const given = { ...request, tenant: wire.tenant };
      return await (hasOwnPort(wire.binding)
        ? this.#overGrpc(wire, operation, given, options)
        : this.#overHttp(wire, operation, given, options));
    } catch (error) {
      return {
        error: options.signal?.aborted
          ? new A2aError('TIMEOUT', 'The agent did not answer in time')
          : toA2aError(error),
        headers: {},
      };
    }
  }

  async #overGrpc(
    wire: Wire,
    operation: Probed,
    request: RequestOf<Probed>,
    { onEvent, signal }: ProbeOptions,
  ): Promise<Probe> {
    const transport = openTransport(wire, { ...this.options, base64Twice: false });
    const result = await transport(createCall(operation, request, { signal }, onEvent));
    return { result, headers: {} };
  }

  async #overHttp<O extends Probed>(
    { version, binding, url: address, tenant }: Wire,
    operation: O,
    request: RequestOf<O>,
    { stated, onEvent, signal }: ProbeOptions,
  ): Promise<Probe> {
    const isRpc = binding === 'JSONRPC';
    const params = writeRequest(codecOfWire({ version, binding }), operation, request, {});
    const route = findRoute(version.rest.routes, operation, tenant);
    const url = new URL(address);
    if (!isRpc && route) url.pathname = url.pathname.replace(/\/+$/, '') + fillPath(route, request);
    if (stated?.inQuery) url.searchParams.set('A2A-Version', stated.inQuery);
    const method = isRpc ? 'POST' : (route?.methods[0] ?? 'GET');
    const body = isRpc
      ? { jsonrpc: '2.0', id: 1, method: version.jsonRpc.methods[operation], params }
      : method === 'POST'
        ? params
        : undefined;
    const headers = {
      [VERSION_HEADER]: stated ? stated.inHeader : version === UNSTATED_VERSION ? undefined : version.id,
      accept: onEvent ? 'text/event-stream' : 'application/json',
      'content-type': body === undefined ? undefined : 'application/json',
    };

    const unwrap = (json: unknown, httpStatus?: number) => {
      if (httpStatus !== undefined || (isObject(json) && json.error)) throw readError(json, { operation, httpStatus });
      if (!isObject(json) || (isRpc && !json.result))
        throw new A2aError('INVALID_AGENT_RESPONSE', 'The answer is not A2A');
      return isRpc ? json.result : json;
    };
    const take =
      onEvent &&
      ((data: string) => (data.trimStart().startsWith('{') ? onEvent(unwrap(parseIfJson(data))) : undefined));
    const answer = await this.#request(url, method, headers, {
      body: body === undefined ? undefined : stringifyJson(body),
      onEvent: take,
      signal,
    });
    try {
      return {
        result: answer.body && unwrap(parseIfJson(answer.body), answer.status > 299 ? answer.status : undefined),
        headers: answer.headers,
      };
    } catch (error) {
      return { error: error as A2aError, headers: answer.headers };
    }
  }

  #request(
    url: URL,
    method: string,
    headers: HeaderMap,
    more: Pick<HttpRequest, 'body' | 'onEvent' | 'signal'> = {},
  ): Promise<HttpResponse> {
    const { platform, timeoutMs, limits, checkOrigin } = this.options;
    const all = { 'user-agent': `${USER_AGENT} check`, ...lowerCaseNames(this.options.headers), ...headers };
    return sendHttpRequest(platform.httpClient, {
      origin: url.origin,
      path: url.pathname + url.search,
      method,
      headers: all,
      timeoutMs,
      maxBytes: limits.maxBodyBytes,
      checkOrigin,
      ...more,
    });
  }
}
