import type { HttpRequest, HttpResponse } from '../bindings/http/request.js';
import { sendHttpRequest } from '../bindings/http/request.js';
import { codecOfWire, hasOwnPort } from '../bindings/index.js';
import { fillPath, findRoute } from '../bindings/rest/client.js';
import type { TransportOptions, Wire } from '../bindings/transport.js';
import { openTransport } from '../client/wires.js';
import { createCall } from '../model/call.js';
import { A2aError, toA2aError } from '../model/errors.js';
import type { HeaderMap } from '../model/headers.js';
import { lowerCaseNames, VERSION_HEADER } from '../model/headers.js';
import { parseIfJson } from '../model/json/parse.js';
import { stringifyJson } from '../model/json/stringify.js';
import { isObject } from '../model/json.js';
import type { Operation, RequestOf } from '../model/operations.js';
import type { JsonRpcRules } from '../peers/stock/answer-rules.js';
import { readError } from '../wire/errors.js';
import { writeRequest } from '../wire/operations.js';
import { UNSTATED_VERSION } from '../wire/versions.js';
import type { Probe } from './probes.js';
import { probeRequest, Recorder } from './recording/recorder.js';
import type { Run, SendOperation } from './recording/run.js';

export interface ProbeOptions {
  /** What to state in place of what a stock client would. */
  stated?: { inHeader?: string; inQuery?: string };
  /** The type of the JSON-RPC id. Default: a number. */
  id?: JsonRpcRules['id'];
  accept?: JsonRpcRules['accept'];
}

/** Not 1, which an agent that ignores the id is likely to answer with. */
const NUMERIC_ID = 7;

/** Makes requests as a stock client would. Unlike the library's client, it does not repair the answers. */
export class Prober {
  readonly recorder: Recorder;
  /** Set once the server has refused a request for its rate limit. */
  rateLimitError: A2aError | undefined;

  constructor(readonly options: TransportOptions & { timeoutMs: number }) {
    this.recorder = new Recorder(options);
  }

  get(url: URL, headers: HeaderMap): Promise<HttpResponse> {
    return sendHttpRequest(this.options.platform.httpClient, this.#request(url, 'GET', headers));
  }

  /** Makes the agent run a task, unless it has for this wire and operation. It never rejects. */
  send(wire: Wire, operation: SendOperation, options: ProbeOptions): Promise<Run> {
    const request = { ...probeRequest(), tenant: wire.tenant };
    const run = hasOwnPort(wire.binding)
      ? this.recorder.overGrpc(wire, { operation, request })
      : this.recorder.overHttp(wire, operation, this.#requestFor(wire, operation, request, options));
    return run.then(this.#noteRateLimit);
  }

  /** Asks for a task that cannot exist, which runs nothing. It never rejects. */
  getMissingTask(wire: Wire, options: ProbeOptions = {}): Promise<Probe> {
    return this.#call(wire, 'getTask', crypto.randomUUID(), options).then(this.#noteRateLimit);
  }

  async cancel(wire: Wire, taskId: string): Promise<void> {
    await this.#call(wire, 'cancelTask', taskId, {});
  }

  /** Calls a JSON-RPC method with no parameters, which shows whether the agent has it. It never rejects. */
  callEmpty(wire: Wire, method: string): Promise<Probe> {
    const body = stringifyJson({ jsonrpc: '2.0', id: NUMERIC_ID, method, params: {} });
    return this.#overHttp(wire, this.#request(new URL(wire.url), 'POST', { accept: 'application/json' }, body)).catch(
      failedProbe,
    );
  }

  readonly #noteRateLimit = <Answer extends Probe | Run>(answer: Answer): Answer => {
    if (answer.error?.code === 'RATE_LIMITED') this.rateLimitError = answer.error;
    return answer;
  };

  async #call(wire: Wire, operation: 'getTask' | 'cancelTask', id: string, options: ProbeOptions): Promise<Probe> {
    const request = { id, tenant: wire.tenant };
    try {
      if (!hasOwnPort(wire.binding))
        return await this.#overHttp(wire, this.#requestFor(wire, operation, request, options));
      await openTransport(wire, { ...this.options, base64Twice: false })(createCall(operation, request, {}));
      return { headers: {} };
    } catch (error) {
      return failedProbe(error);
    }
  }

  async #overHttp({ binding }: Wire, request: HttpRequest): Promise<Probe> {
    const { status, headers, body, request: last } = await sendHttpRequest(this.options.platform.httpClient, request);
    const json = parseIfJson(body);
    const fields = isObject(json) ? json : undefined;
    const isRpc = binding === 'JSONRPC';
    const isRpcError = isObject(fields?.error) && ('jsonrpc' in fields || Number(fields.error.code) < 0);
    const probe = {
      headers,
      status,
      wasRedirected: last !== request,
      isJsonRpc: isRpc ? isRpcError || fields?.result !== undefined : undefined,
    };
    if (status > 299 || fields?.error)
      return { ...probe, error: readError(json, { httpStatus: status > 299 ? status : undefined }) };
    return fields && (!isRpc || probe.isJsonRpc)
      ? probe
      : { ...probe, error: new A2aError('INVALID_AGENT_RESPONSE', 'The answer is not A2A') };
  }

  #requestFor<O extends Operation>(
    { version, binding, url: address, tenant }: Wire,
    operation: O,
    request: RequestOf<O>,
    { stated, id, accept = 'application/json' }: ProbeOptions,
  ): HttpRequest {
    const isRpc = binding === 'JSONRPC';
    const params = writeRequest(codecOfWire({ version, binding }), operation, request, {});
    const route = findRoute(version.rest.routes, operation, tenant);
    const url = new URL(address);
    if (!isRpc && route) url.pathname = url.pathname.replace(/\/+$/, '') + fillPath(route, request);
    if (stated?.inQuery) url.searchParams.set('A2A-Version', stated.inQuery);
    const method = isRpc ? 'POST' : (route?.methods[0] ?? 'GET');
    const body = isRpc
      ? {
          jsonrpc: '2.0',
          id: id === 'string' ? crypto.randomUUID() : NUMERIC_ID,
          method: version.jsonRpc.methods[operation],
          params,
        }
      : params;
    const headers = {
      [VERSION_HEADER]: stated ? stated.inHeader : version === UNSTATED_VERSION ? undefined : version.id,
      accept: operation === 'sendStreamingMessage' ? 'text/event-stream' : (accept ?? undefined),
    };
    return this.#request(url, method, headers, method === 'POST' ? stringifyJson(body) : undefined);
  }

  #request(url: URL, method: string, headers: HeaderMap, body?: string): HttpRequest {
    const { timeoutMs, limits, checkOrigin } = this.options;
    return {
      origin: url.origin,
      path: url.pathname + url.search,
      method,
      headers: {
        ...lowerCaseNames(this.options.headers),
        ...headers,
        'content-type': body === undefined ? undefined : 'application/json',
      },
      body,
      timeoutMs,
      maxBytes: limits.maxAnswerBytes,
      checkOrigin,
    };
  }
}

function failedProbe(error: unknown): Probe {
  return { error: toA2aError(error), headers: {} };
}
