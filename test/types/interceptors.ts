import {
  type Call,
  type Caller,
  connect,
  type GetTaskRequest,
  gateway,
  type Interceptor,
  type Message,
  RemoteA2aAgent,
  type SendMessageResponse,
  type StreamResponse,
  type Task,
  toA2a,
} from 'a2a-interop';
import { expectTypeOf } from 'vitest';

const narrowing: Interceptor = async (call, next) => {
  expectTypeOf(call).toExtend<Call>();
  expectTypeOf(call.caller).toEqualTypeOf<Caller | undefined>();
  // @ts-expect-error Only some requests have a message.
  call.request.message;
  // @ts-expect-error There is no such operation.
  if (call.operation === 'getTasks') return next(call);

  if (call.operation === 'getTask') {
    expectTypeOf(call.request).toEqualTypeOf<GetTaskRequest>();
    const task = await next(call);
    expectTypeOf(task).toEqualTypeOf<Task>();
    const shorter = await next({ ...call, request: { ...call.request, historyLength: 0 } });
    expectTypeOf(shorter).toEqualTypeOf<Task>();
    return { ...task, history: [] };
  }
  if (call.operation === 'sendMessage') {
    expectTypeOf(call.request.message).toEqualTypeOf<Message>();
    const response = await next(call);
    expectTypeOf(response).toEqualTypeOf<SendMessageResponse>();
    return response;
  }
  if (call.operation === 'sendStreamingMessage') {
    return next({
      ...call,
      onEvent(event) {
        expectTypeOf(event).toEqualTypeOf<StreamResponse>();
        return call.onEvent(event);
      },
    });
  }
  if (call.operation === 'extensionMethod') expectTypeOf(call.request.method).toEqualTypeOf<string>();
  return next(call);
};

const tagging: Interceptor = (call, next) => next({ ...call, headers: { ...call.headers, a: 'b' } });

// One interceptor fits everywhere.
const interceptors = [narrowing, tagging];
const source = 'http://localhost';
toA2a({ card: { name: 'A', description: 'B' }, run: () => 'Hi' }, { interceptors });
gateway(source, { interceptors });
gateway(new Map([['/a', { source, interceptors }]]), { interceptors: [(call, next) => next(call)] });
connect(source, { interceptors, fetch });
new RemoteA2aAgent(source, { interceptors });
