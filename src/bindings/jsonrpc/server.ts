import { A2aError } from '../../model/errors.js';
import { isObject } from '../../model/json.js';
import { OPERATION_NAMES } from '../../model/service.js';
import type { ProtocolVersion } from '../../wire/codec.js';
import { writeRpcError } from '../../wire/errors.js';
import { VERSIONS } from '../../wire/versions.js';
import type { Asked, ServedCall } from '../http/served-call.js';

const METHODS = new Map(
  VERSIONS.flatMap((version) =>
    OPERATION_NAMES.map((operation) => [version.jsonRpc.methods[operation], { operation, version }] as const),
  ),
);

export class JsonRpcCall implements ServedCall {
  readonly binding = 'JSONRPC';
  // Stock 0.3 clients lose the code of an error that comes as plain JSON where they expect a stream.
  readonly streamsErrors = true;
  #id: unknown = null;

  decode(body: unknown): Asked {
    if (body === undefined) throw new A2aError('PARSE_ERROR', 'Invalid JSON: the body is empty');
    if (!isObject(body))
      throw invalid(Array.isArray(body) ? 'Batches are not supported' : 'The request must be an object');
    const { jsonrpc, id = null, method, params } = body;
    if (id !== null && typeof id !== 'string' && typeof id !== 'number' && typeof id !== 'bigint') {
      throw invalid('id must be a string, a number or null');
    }
    this.#id = id;
    if (jsonrpc !== '2.0') throw invalid('jsonrpc must be "2.0"');
    if (typeof method !== 'string' || method === '') throw invalid('method must be a string');

    const known = METHODS.get(method);
    if (!known) return { extension: { binding: this.binding, method, params } };
    return { operation: known.operation, params, impliedVersion: known.version };
  }

  codec(version: ProtocolVersion) {
    return version.jsonRpc.codec;
  }

  wrap(result: unknown) {
    return { jsonrpc: '2.0', id: this.#id, result: result ?? null };
  }

  fail(error: A2aError, version: ProtocolVersion) {
    return {
      status: error.httpStatus ?? 200,
      body: { jsonrpc: '2.0', id: this.#id, error: writeRpcError(error, version) },
    };
  }
}

function invalid(message: string): A2aError {
  return new A2aError('INVALID_REQUEST', message);
}
