import { raceSignal } from '../../model/async.js';
import type { Call, Handler, OperationCall } from '../../model/call.js';
import { methodNotFound } from '../../model/call.js';
import { A2aError, ERROR_KINDS, type ErrorCode } from '../../model/errors.js';
import { type Fields, isObject, type JsonObject } from '../../model/json.js';
import type { Operation } from '../../model/operations.js';
import { isStreaming } from '../../model/operations.js';
import { recodeError } from '../../peers/index.js';
import { SIGNATURES } from '../../wire/codec.js';
import { dataToDetails } from '../../wire/error-details.js';
import { readError } from '../../wire/errors.js';
import type { Sdk } from '../objects.js';

export type SdkRequestHandler = Record<string, ((...args: unknown[]) => unknown) | undefined>;

export interface ServerContext {
  activatedExtensions?: string[];
}

/** The handler's methods whose names are not the operations'. */
const HANDLER_METHODS: Partial<Record<Operation, string>> = {
  sendStreamingMessage: 'sendMessageStream',
  subscribeToTask: 'resubscribe',
  getExtendedAgentCard: 'getAuthenticatedExtendedAgentCard',
};

/** Answers calls by way of a request handler of either major. */
export function sdkHandler(
  requestHandler: SdkRequestHandler,
  sdk: Sdk,
  contextFor: (call: Call, params: Fields) => ServerContext,
): Handler {
  function invoke(call: OperationCall) {
    const { operation } = call;
    const name =
      operation === 'createTaskPushNotificationConfig' && !sdk.isV1
        ? 'setTaskPushNotificationConfig'
        : (HANDLER_METHODS[operation] ?? operation);
    const method = requestHandler[name];
    if (!method) throw new A2aError('METHOD_NOT_FOUND', `The request handler has no ${name}`);
    const params = sdk.toObject(SIGNATURES[operation].request, call.request) ?? {};
    // Unasked, 0.3 gives no history at all.
    // https://github.com/a2aproject/a2a-js/blob/v0.3.14/src/server/request_handler/default_request_handler.ts#L383-L390
    if (operation === 'getTask' && !sdk.isV1) params.historyLength = Number.MAX_SAFE_INTEGER;
    const serverContext = contextFor(call, params);
    const args = operation === 'getExtendedAgentCard' && !sdk.isV1 ? [serverContext] : [params, serverContext];
    return {
      result: method.apply(requestHandler, args),
      reply: () => call.onReply?.({ extensions: serverContext.activatedExtensions ?? [] }),
    };
  }

  async function unary(call: OperationCall): Promise<unknown> {
    try {
      const { result, reply } = invoke(call);
      const response = sdk.fromObject(SIGNATURES[call.operation].response, await result);
      reply();
      return response;
    } catch (error) {
      throw fromSdkError(error);
    }
  }

  /** The handler saves a sent message's events only as they are read, so they are read to the end, caller or no caller. */
  async function drain(call: OperationCall, onStop: () => void): Promise<void> {
    const { result, reply } = invoke(call);
    let isWanted = true;
    for await (const item of result as AsyncIterable<unknown>) {
      isWanted &&= !call.signal?.aborted;
      if (isWanted) {
        reply();
        isWanted = call.onEvent?.(sdk.fromObject('event', item, { fromAgent: true, streaming: true })) !== 'stop';
        if (!isWanted) onStop();
      }
      if (!isWanted && call.operation === 'subscribeToTask') return;
    }
  }

  function stream(call: OperationCall): Promise<void> {
    const ended = new Promise<void>((resolve, reject) => {
      drain(call, resolve).then(resolve, (error) => reject(fromSdkError(error)));
    });
    return raceSignal(ended, call.signal);
  }

  return (call) => {
    if (call.operation === 'extensionMethod') throw methodNotFound(call.request);
    return isStreaming(call.operation) ? stream(call) : unary(call);
  };
}

/** The SDK's errors keep their meaning. It wraps any exception's text in an internal error, so those say nothing. */
function fromSdkError(error: unknown): unknown {
  if (error instanceof A2aError || !(error instanceof Error)) return error;
  const { code, data, reason, metadata, message } = error as Error & Fields;
  if (typeof reason === 'string' && reason !== 'INTERNAL_ERROR' && Object.hasOwn(ERROR_KINDS, reason)) {
    const hasMetadata = isObject(metadata) && Object.keys(metadata).length > 0;
    return new A2aError(reason as ErrorCode, message, {
      details: hasMetadata ? dataToDetails(reason as ErrorCode, metadata as JsonObject) : [],
    });
  }
  if (!('toJSONRPCError' in error) || typeof code !== 'number') return error;
  const read = recodeError(readError({ code, message, data }));
  return read.code === 'INTERNAL_ERROR' ? error : read;
}
