import { A2aError, hasCode } from '../../model/errors.js';
import { EventStream, type Listener } from '../../model/event-stream.js';
import { isObject } from '../../model/json.js';
import type { CallContext, Operation } from '../../model/service.js';
import { readError } from '../../wire/errors.js';
import { readResult, writeRequest } from '../../wire/operations.js';
import { HttpLink } from '../http/link.js';
import { agentTranslation } from '../translation.js';
import type { Transport, TransportOptions, Wire } from '../transport.js';

export function jsonRpcTransport(wire: Wire, options: TransportOptions): Transport {
  const link = new HttpLink(wire, options);
  const { codec, methods, extendedCardUrl } = wire.version.jsonRpc;
  let lastId = 0;

  function post(
    call: { operation?: Operation; method: string; params: unknown },
    context: CallContext,
    signal = context.signal,
    emit?: Listener<unknown>,
  ) {
    const { operation, method, params } = call;
    const body = { jsonrpc: '2.0', id: ++lastId, method, params };
    const onEvent = emit && ((json: unknown, name: string | undefined) => emit(resultOf(json, name)));
    return link.call({ operation, method: 'POST', path: link.url.pathname, body, signal, onEvent }, context);
  }

  /** Before 0.3, the extended card was a plain GET beside the endpoint. */
  function getCardAt(relativeUrl: string, context: CallContext, original: unknown) {
    const { pathname: path } = new URL(relativeUrl, `${link.url.origin}${link.url.pathname.replace(/\/?$/, '/')}`);
    return link
      .call({ operation: 'getExtendedAgentCard', method: 'GET', path, signal: context.signal }, context)
      .catch((error) => {
        throw hasCode(error, 'UNAUTHENTICATED', 'PERMISSION_DENIED') ? error : original;
      });
  }

  return {
    async unary(operation, request, context) {
      const translation = agentTranslation(wire, context, false);
      const params = writeRequest(codec, operation, request, translation);
      let result: unknown;
      try {
        const response = await post({ operation, method: methods[operation], params }, context);
        // The Python SDK leaves out a null result.
        result =
          operation === 'deleteTaskPushNotificationConfig' && !(isObject(response) && response.error)
            ? null
            : resultOf(response);
      } catch (error) {
        if (operation !== 'getExtendedAgentCard' || !extendedCardUrl || !hasCode(error, 'METHOD_NOT_FOUND'))
          throw error;
        result = await getCardAt(extendedCardUrl, context, error);
      }
      return readResult(codec, operation, result, translation);
    },

    stream: (operation, request, context) =>
      new EventStream(async (emit, signal) => {
        const translation = agentTranslation(wire, context, true);
        const params = writeRequest(codec, operation, request, translation);
        const emitResult: Listener<unknown> = (result) => emit(readResult(codec, operation, result, translation));
        const plain = await post({ operation, method: methods[operation], params }, context, signal, emitResult);
        if (plain !== undefined) emitResult(resultOf(plain));
      }, context.signal),

    async extension(call, context, emit) {
      const plain = await post(call, context, context.signal, emit);
      return plain === undefined ? undefined : resultOf(plain);
    },
  };
}

function resultOf(response: unknown, eventName?: string): unknown {
  if (isObject(response)) {
    if (response.error != null || eventName === 'error') throw readError(response);
    if (response.result !== undefined) return response.result;
  }
  throw new A2aError('INVALID_AGENT_RESPONSE', "The agent's answer is not JSON-RPC: it has neither result nor error");
}
