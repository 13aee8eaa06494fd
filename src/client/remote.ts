import { isOwnVersion } from '../bindings/translation.js';
import { A2aError, hasCode } from '../model/errors.js';
import { EventStream, type Listener } from '../model/event-stream.js';
import type { GetTaskRequest, ListTasksResponse, SendMessageRequest, TenantRequest } from '../model/requests.js';
import type {
  CallContext,
  Dispatcher,
  ExtensionHandler,
  Operation,
  RequestOf,
  ResultOf,
  StreamOperation,
  UnaryOperation,
} from '../model/service.js';
import { type SendMessageResponse, type StreamResponse, type Task, trimHistory } from '../model/task.js';
import { findVersion } from '../wire/versions.js';
import { pipeInOrder } from './stream-order.js';
import type { OpenWire, WireSet } from './wire-set.js';

/** A remote agent, behaving the same on every wire. */
export class Remote implements Dispatcher {
  constructor(readonly wires: WireSet) {}

  async unary<O extends UnaryOperation>(
    operation: O,
    request: RequestOf<O>,
    context: CallContext,
  ): Promise<ResultOf<O>> {
    const result = await this.#onWorkingWire(operation, context, (wire) =>
      wire.agent.unary(operation, fitted(request, wire, context), context),
    );
    const historyLength = historyLengthOf(request);
    return historyLength === undefined ? result : (trimResult(operation, result, historyLength) as ResultOf<O>);
  }

  stream<O extends StreamOperation>(
    operation: O,
    request: RequestOf<O>,
    context: CallContext,
  ): EventStream<StreamResponse> {
    return new EventStream((emit, signal) => {
      let hasBegun = false;
      const listener: Listener<StreamResponse> = (event) => {
        hasBegun = true;
        return emit(event);
      };
      const attempt = (wire: OpenWire) => {
        const order = {
          message: (request as Partial<SendMessageRequest>).message,
          historyLength: historyLengthOf(request),
          needsTask: findVersion(context.incoming?.version ?? '')?.leadsWithTask ?? true,
          isOwnVersion: isOwnVersion(wire, context),
        };
        return pipeInOrder(
          wire.agent.stream(operation, fitted(request, wire, context), context),
          order,
          listener,
          signal,
        );
      };
      return this.#onWorkingWire(operation, context, attempt, () => hasBegun);
    }, context.signal);
  }

  /** Nobody knows the shape of an extension's call, so it passes only in its own version and binding. */
  readonly extension: ExtensionHandler = async (call, context, emit) => {
    const version = context.incoming?.version;
    const find = () => this.wires.all.find((wire) => wire.version.id === version && wire.binding === call.binding);
    await this.wires.verify(context, find());
    const extension = find()?.transport.extension;
    if (extension) return extension(call, context, emit);
    const spoken = this.wires.all.map((wire) => `${wire.version.id} over ${wire.binding}`).join(', ');
    throw new A2aError(
      'METHOD_NOT_FOUND',
      `Method not found: ${(call.path ?? call.method).slice(0, 100)}. The agent's own methods can be called only in ${spoken}`,
    );
  };

  async #onWorkingWire<T>(
    operation: Operation,
    context: CallContext,
    attempt: (wire: OpenWire) => Promise<T>,
    hasBegun?: () => boolean,
  ): Promise<T> {
    const wire = this.wires.pick(context.incoming?.version);
    try {
      const result = await attempt(wire);
      wire.isConfirmed = true;
      return result;
    } catch (error) {
      if (hasBegun?.()) throw error;
      const other = await this.wires.afterFailure(wire, error, context);
      if (!other) throw explainMissing(error, operation, wire);
      const result = await attempt(other).catch((second) => {
        throw explainMissing(second, operation, other);
      });
      this.wires.adopt(other, wire);
      return result;
    }
  }
}

/** An agent that speaks the wire and still has no such method lacks the operation, as 0.2 lacks some. */
function explainMissing(error: unknown, operation: Operation, { isConfirmed, version, binding }: OpenWire): unknown {
  if (!isConfirmed || !hasCode(error, 'METHOD_NOT_FOUND') || operation === 'sendMessage' || operation === 'getTask')
    return error;
  return new A2aError(
    'UNSUPPORTED_OPERATION',
    `The agent speaks A2A ${version.id} over ${binding}, but has no ${version.jsonRpc.methods[operation]}`,
    { cause: error },
  );
}

/** The request with the wire's tenant. What the wire cannot take is reported. */
function fitted<R extends TenantRequest>(request: R, wire: OpenWire, context: CallContext): R {
  if (!isOwnVersion(wire, context)) for (const loss of context.incoming?.untranslatable ?? []) context.onLoss?.(loss);
  if (wire.version.hasTenants) return wire.tenant === undefined ? request : { ...request, tenant: wire.tenant };
  if (request.tenant) context.onLoss?.('tenant');
  return request;
}

function historyLengthOf(request: object): number | undefined {
  return (request as GetTaskRequest).historyLength ?? (request as SendMessageRequest).configuration?.historyLength;
}

/** SDKs disagree on what a `historyLength` of 0 means, and some ignore the field. */
function trimResult(operation: UnaryOperation, result: unknown, historyLength: number): unknown {
  const trim = (task: Task) => trimHistory(task, historyLength);
  if (operation === 'getTask') return trim(result as Task);
  const { task, tasks } = result as SendMessageResponse & Partial<ListTasksResponse>;
  if (operation === 'listTasks') return { ...(result as object), tasks: tasks?.map(trim) };
  return task ? { ...(result as object), task: trim(task) } : result;
}
