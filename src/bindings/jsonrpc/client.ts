import type { Call, ExtensionMethodCall, OperationCall } from '../../model/call.js';
import { A2aError, hasCode, isAuthError } from '../../model/errors.js';
import type { Listener } from '../../model/event-stream.js';
import { isObject } from '../../model/json.js';
import type { StreamOperation } from '../../model/operations.js';
import { isStreaming } from '../../model/operations.js';
import { isEmptySuccess } from '../../peers/python-sdk.js';
import { readError } from '../../wire/errors.js';
import { readResponse, writeRequest } from '../../wire/operations.js';
import { JsonHttpClient } from '../http/json-client.js';
import type { TransportFactory } from '../transport.js';
import { agentTranslation } from '../transport.js';

export const jsonRpcTransport: TransportFactory = (wire, options) => {
  const http = new JsonHttpClient(wire, options);
  const { codec, methods, extendedCardUrl } = wire.version.jsonRpc;
  let lastId = 0;

  function post(call: Call, method: string, params: unknown, onResult?: Listener<unknown>): Promise<unknown> {
    const operation = call.operation === 'extensionMethod' ? undefined : call.operation;
    const body = { jsonrpc: '2.0', id: ++lastId, method, params };
    const onEvent = onResult && ((json: unknown, name: string | undefined) => onResult(unwrapResponse(json, name)));
    return http.send({ operation, method: 'POST', path: http.url.pathname, body, onEvent }, call);
  }

  /** Before 0.3, the extended card was a plain GET beside the endpoint. */
  function getCardAt(relativeUrl: string, call: Call, original: unknown): Promise<unknown> {
    const { pathname: path } = new URL(relativeUrl, `${http.url.origin}${http.url.pathname.replace(/\/?$/, '/')}`);
    return http.send({ operation: 'getExtendedAgentCard', method: 'GET', path }, call).catch((error) => {
      throw isAuthError(error) ? error : original;
    });
  }

  async function unary(call: OperationCall): Promise<unknown> {
    const { operation } = call;
    const translation = agentTranslation(wire, call);
    const params = writeRequest(codec, operation, call.request, translation);
    let result: unknown;
    try {
      const response = await post(call, methods[operation], params);
      const isEmpty = operation === 'deleteTaskPushNotificationConfig' && isEmptySuccess(response);
      result = isEmpty ? null : unwrapResponse(response);
    } catch (error) {
      if (operation !== 'getExtendedAgentCard' || !extendedCardUrl || !hasCode(error, 'METHOD_NOT_FOUND')) throw error;
      result = await getCardAt(extendedCardUrl, call, error);
    }
    return readResponse(codec, operation, result, translation);
  }

  async function stream(call: OperationCall, operation: StreamOperation): Promise<void> {
    const translation = agentTranslation(wire, call);
    const params = writeRequest(codec, call.operation, call.request, translation);
    const onResult: Listener<unknown> = (result) => call.onEvent?.(readResponse(codec, operation, result, translation));
    const plain = await post(call, methods[operation], params, onResult);
    if (plain !== undefined) onResult(unwrapResponse(plain));
  }

  async function extensionMethod(call: ExtensionMethodCall): Promise<unknown> {
    const plain = await post(call, call.request.method, call.request.params, call.onResult);
    return plain === undefined ? undefined : unwrapResponse(plain);
  }

  return (call) => {
    if (call.operation === 'extensionMethod') return extensionMethod(call);
    return isStreaming(call.operation) ? stream(call, call.operation) : unary(call);
  };
};

function unwrapResponse(response: unknown, eventName?: string): unknown {
  if (isObject(response)) {
    if (response.error != null || eventName === 'error') throw readError(response);
    if (response.result !== undefined) return response.result;
  }
  throw new A2aError('INVALID_AGENT_RESPONSE', "The agent's answer is not JSON-RPC: it has neither result nor error");
}
