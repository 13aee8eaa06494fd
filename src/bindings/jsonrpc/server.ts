import { A2aError, ERROR_KINDS } from '../../model/errors.js';
import { unfold } from '../../model/json/parse.js';
import { isObject } from '../../model/json.js';
import { OPERATION_NAMES } from '../../model/operations.js';
import type { ClientForm } from '../../peers/peer.js';
import { writeRpcError } from '../../wire/serving.js';
import type { ProtocolVersion } from '../../wire/version.js';
import { VERSIONS } from '../../wire/versions.js';
import type { DecodedRequest, InboundRequest } from '../http/inbound.js';

const METHODS = new Map(
  VERSIONS.flatMap((version) =>
    OPERATION_NAMES.map((operation) => [version.jsonRpc.methods[operation], { operation, version }] as const),
  ),
);

export class JsonRpcRequest implements InboundRequest {
  readonly binding = 'JSONRPC';
  // Stock 0.3 clients lose the code of an error that comes as plain JSON where they expect a stream.
  // https://github.com/a2aproject/a2a-js/blob/v0.3.14/src/client/transports/json_rpc_transport.ts#L301-L305
  readonly streamsErrors = true;
  #id: unknown = null;
  #method: unknown;

  constructor(private readonly form?: ClientForm) {}

  decode(body: unknown): DecodedRequest {
    if (body === undefined) throw new A2aError('PARSE_ERROR', 'Invalid JSON: the body is empty');
    if (!isObject(body))
      throw invalidRequest(Array.isArray(body) ? 'Batches are not supported' : 'The request must be an object');
    const { jsonrpc, id = null, params } = body;
    const method = unfold(body.method);
    if (typeof unfold(id) === 'boolean' || (id !== null && typeof unfold(id) === 'object')) {
      throw invalidRequest('id must be a string, a number or null');
    }
    this.#id = id;
    this.#method = method;
    if (jsonrpc !== '2.0') throw invalidRequest('jsonrpc must be "2.0"');
    if (typeof method !== 'string' || method === '') throw invalidRequest('method must be a string');

    const known = METHODS.get(method);
    if (!known) return { operation: 'extensionMethod', request: { method, params } };
    return { operation: known.operation, params, impliedVersion: known.version };
  }

  wrap(result: unknown) {
    const extended = this.form && isObject(result) ? this.form.extend(result, this.#method) : result;
    return { jsonrpc: '2.0', id: this.#id, result: extended ?? null };
  }

  fail(error: A2aError, version: ProtocolVersion) {
    return {
      status: error.httpStatus ?? (this.form?.needsFailingStatus ? ERROR_KINDS[error.code].http : 200),
      body: { jsonrpc: '2.0', id: this.#id, error: writeRpcError(error, version) },
    };
  }
}

function invalidRequest(message: string): A2aError {
  return new A2aError('INVALID_REQUEST', message);
}

export function isJsonRpcRequest(method: string, path: string): boolean {
  return method === 'POST' && path === '/';
}
