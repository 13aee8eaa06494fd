import { pipeInOrder } from '../client/stream-order.js';
import { A2aError, ERROR_KINDS, type ErrorCode } from '../model/errors.js';
import { EventStream, type Listener } from '../model/event-stream.js';
import { type Fields, isObject, type JsonObject } from '../model/json.js';
import type { GetTaskRequest, SendMessageRequest } from '../model/requests.js';
import type {
  CallContext,
  Dispatcher,
  Operation,
  RequestOf,
  ResultOf,
  StreamOperation,
  UnaryOperation,
} from '../model/service.js';
import { type SendMessageResponse, type StreamResponse, type Task, trimHistory } from '../model/task.js';
import { SIGNATURES } from '../wire/codec.js';
import { dataToDetails } from '../wire/error-details.js';
import { readError } from '../wire/errors.js';
import { fromObject, type Sdk } from './objects.js';

export type Handler = Record<string, ((...args: unknown[]) => unknown) | undefined>;

export interface ServerContext {
  activatedExtensions?: string[];
}

/** The handler's methods whose names are not the operations'. */
const METHODS: Partial<Record<Operation, string>> = {
  sendStreamingMessage: 'sendMessageStream',
  subscribeToTask: 'resubscribe',
  getExtendedAgentCard: 'getAuthenticatedExtendedAgentCard',
};

/** A request handler of either major as a service. */
export class HandlerDispatcher implements Dispatcher {
  constructor(
    private readonly handler: Handler,
    private readonly sdk: Sdk,
    private readonly contextFor: (context: CallContext, params: Fields) => ServerContext,
  ) {}

  async unary<O extends UnaryOperation>(
    operation: O,
    request: RequestOf<O>,
    context: CallContext,
  ): Promise<ResultOf<O>> {
    const { historyLength } =
      operation === 'sendMessage' ? ((request as SendMessageRequest).configuration ?? {}) : (request as GetTaskRequest);
    // Unasked, 0.3 gives no history at all.
    const asked =
      operation === 'getTask' && !this.sdk.isV1 ? { ...request, historyLength: Number.MAX_SAFE_INTEGER } : request;
    try {
      const { result, reply } = this.#call(operation, asked as RequestOf<O>, context);
      const value = fromObject(SIGNATURES[operation].result, await result);
      reply();
      if (operation === 'getTask') return trimHistory(value as Task, historyLength) as ResultOf<O>;
      const { task } = (operation === 'sendMessage' ? value : {}) as SendMessageResponse;
      return (task ? { task: trimHistory(task, historyLength) } : value) as ResultOf<O>;
    } catch (error) {
      throw translated(error);
    }
  }

  stream<O extends StreamOperation>(
    operation: O,
    request: RequestOf<O>,
    context: CallContext,
  ): EventStream<StreamResponse> {
    const { message, configuration } = request as Partial<SendMessageRequest>;
    const source = new EventStream<StreamResponse>(
      (emit, signal) =>
        new Promise<void>((resolve, reject) => {
          const onAbort = () => reject(signal?.reason);
          signal?.addEventListener('abort', onAbort);
          this.#drain(operation, request, context, emit, resolve)
            .then(resolve, (error) => reject(translated(error)))
            .finally(() => signal?.removeEventListener('abort', onAbort));
        }),
    );
    const order = { message, historyLength: configuration?.historyLength, needsTask: true, isOwnVersion: false };
    return new EventStream((emit, signal) => pipeInOrder(source, order, emit, signal), context.signal);
  }

  /** The handler saves a sent message's events only as they are read, so they are read to the end, caller or no caller. */
  async #drain<O extends StreamOperation>(
    operation: O,
    request: RequestOf<O>,
    context: CallContext,
    emit: Listener<StreamResponse>,
    onStop: () => void,
  ): Promise<void> {
    const { result, reply } = this.#call(operation, request, context);
    let isWanted = true;
    for await (const item of result as AsyncIterable<unknown>) {
      isWanted &&= !context.signal?.aborted;
      if (isWanted) {
        reply();
        isWanted = emit(fromObject('event', item, { fromAgent: true, streaming: true })) !== 'stop';
        if (!isWanted) onStop();
      }
      if (!isWanted && operation === 'subscribeToTask') return;
    }
  }

  #call<O extends Operation>(operation: O, request: RequestOf<O>, context: CallContext) {
    const { handler, sdk } = this;
    const name =
      operation === 'createTaskPushNotificationConfig' && !sdk.isV1
        ? 'setTaskPushNotificationConfig'
        : (METHODS[operation] ?? operation);
    const method = handler[name];
    if (!method) throw new A2aError('METHOD_NOT_FOUND', `The request handler has no ${name}`);
    const params = sdk.toObject(SIGNATURES[operation].request, request as never) ?? {};
    const serverContext = this.contextFor(context, params);
    const args = operation === 'getExtendedAgentCard' && !sdk.isV1 ? [serverContext] : [params, serverContext];
    return {
      result: method.apply(handler, args),
      reply: () => context.onReply?.({ extensions: serverContext.activatedExtensions ?? [] }),
    };
  }
}

/** The SDK's errors keep their meaning. It wraps any exception's text in an internal error, so those say nothing. */
function translated(error: unknown): unknown {
  if (error instanceof A2aError || !(error instanceof Error)) return error;
  const { code, data, reason, metadata, message } = error as Error & Fields;
  if (typeof reason === 'string' && reason !== 'INTERNAL_ERROR' && Object.hasOwn(ERROR_KINDS, reason)) {
    const hasMetadata = isObject(metadata) && Object.keys(metadata).length > 0;
    return new A2aError(reason as ErrorCode, message, {
      details: hasMetadata ? dataToDetails(reason as ErrorCode, metadata as JsonObject) : [],
    });
  }
  if (!('toJSONRPCError' in error) || typeof code !== 'number') return error;
  if (code === ERROR_KINDS.INVALID_REQUEST.rpc && /terminal state/.test(message))
    return new A2aError('UNSUPPORTED_OPERATION', message);
  if (code === ERROR_KINDS.INTERNAL_ERROR.rpc)
    return /config.* not found/i.test(message) ? new A2aError('TASK_NOT_FOUND', message) : error;
  return readError({ code, message, data });
}
