import type { Call, ExtensionMethodCall, OperationCall } from '../../model/call.js';
import { hasCode, isAuthError } from '../../model/errors.js';
import { isStreaming } from '../../model/operations.js';
import { isAgnoPath } from '../../peers/agno.js';
import { isEmptySuccess } from '../../peers/python-sdk.js';
import { readResponse, writeRequest } from '../../wire/operations.js';
import { emitEvents, readAnswer, unwrapAnswer } from '../http/answers.js';
import { JsonHttpClient } from '../http/json-client.js';
import type { TransportFactory } from '../transport.js';
import { agentTranslation } from '../transport.js';
import { type Post, withAgnoQuirks } from './agno.js';

export const jsonRpcTransport: TransportFactory = (wire, options) => {
  const http = new JsonHttpClient(wire, options);
  const { codec, methods, extendedCardUrl } = wire.version.jsonRpc;
  let lastId = 0;

  const postRpc: Post = (call, method, params, onResult, path = http.url.pathname) => {
    const operation = call.operation === 'extensionMethod' ? undefined : call.operation;
    const body = { jsonrpc: '2.0', id: ++lastId, method, params };
    const onEvent =
      onResult && ((json: unknown, name: string | undefined) => onResult(unwrapAnswer(json, call, true, name)));
    return http.send({ operation, method: 'POST', path, body, onEvent }, call);
  };
  const post = isAgnoPath(http.url.pathname) ? withAgnoQuirks(postRpc, http.url.pathname) : postRpc;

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
    try {
      const response = await post(call, methods[operation], params);
      if (operation === 'deleteTaskPushNotificationConfig' && isEmptySuccess(response)) return undefined;
      return readAnswer(response, call, codec, translation, true);
    } catch (error) {
      if (operation !== 'getExtendedAgentCard' || !extendedCardUrl || !hasCode(error, 'METHOD_NOT_FOUND')) throw error;
      return readResponse(codec, operation, await getCardAt(extendedCardUrl, call, error), translation);
    }
  }

  function stream(call: OperationCall): Promise<unknown> {
    const translation = agentTranslation(wire, call);
    const params = writeRequest(codec, call.operation, call.request, translation);
    return post(call, methods[call.operation], params, (result) => emitEvents(result, call, codec, translation));
  }

  async function extensionMethod(call: ExtensionMethodCall): Promise<unknown> {
    const plain = await post(call, call.request.method, call.request.params, call.onResult);
    return plain === undefined ? undefined : unwrapAnswer(plain, call, true);
  }

  return (call) => {
    if (call.operation === 'extensionMethod') return extensionMethod(call);
    return isStreaming(call.operation) ? stream(call) : unary(call);
  };
};
