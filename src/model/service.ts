import type { AgentCard } from './card.js';
import type { EventStream, Listener } from './event-stream.js';
import type { Loss } from './loss.js';
import type {
  CancelTaskRequest,
  GetTaskRequest,
  ListPushConfigsRequest,
  ListPushConfigsResponse,
  ListTasksRequest,
  ListTasksResponse,
  PushConfigRequest,
  SendMessageRequest,
  SubscribeToTaskRequest,
  TaskPushNotificationConfig,
  TenantRequest,
} from './requests.js';
import type { SendMessageResponse, StreamResponse, Task } from './task.js';

export const BINDINGS = ['JSONRPC', 'HTTP+JSON', 'GRPC'] as const;
export type Binding = (typeof BINDINGS)[number];

/** Names are lower case. */
export type HeaderMap = Record<string, string | string[] | undefined>;

/** What goes with a call besides its request. */
export interface CallContext {
  /** Aborts when the caller stops waiting. It does not cancel the task. */
  signal?: AbortSignal;
  /** The URIs of the extensions that the caller asks for. */
  extensions?: readonly string[];
  /** Headers to send to a remote agent. */
  headers?: HeaderMap;
  /** Query parameters to send to a remote agent, URL-encoded. */
  query?: string;
  /** Called when the service has taken the call, before its result or first event. */
  onReply?(reply: Reply): void;
  /** Called for each thing that translation has to leave out. */
  onLoss?(loss: Loss): void;
  /** Who is calling, where a server has authenticated them. */
  caller?: Caller;
  /** Set when the call came in through a server. */
  incoming?: Incoming;
}

export interface Caller {
  /** Tasks belong to this id. */
  id: string;
  /** Who vouches for the id. The same id from another issuer is another caller. */
  issuer?: string;
  /** Anything else that the agent should know, such as a token's claims. */
  claims?: Record<string, unknown>;
}

export interface Reply {
  /** The URIs of the extensions that the agent activated. */
  extensions: readonly string[];
  /** The protocol version of a remote agent's answer. */
  version?: string;
}

export interface Incoming {
  /** The version negotiated with the caller. */
  version: string;
  binding: Binding;
  headers: HeaderMap;
  /** The request's query string, without its `?`. */
  query: string;
  /** What the request holds that only an agent of the same version can be given. */
  untranslatable: Loss[];
  /** The address at which this caller reaches the server. */
  publicUrl(): string;
}

/** The eleven operations of A2A, in the names and JSON shapes of 1.0. */
export interface A2aService<Context = CallContext> {
  sendMessage(request: SendMessageRequest, context: Context): Promise<SendMessageResponse>;
  sendStreamingMessage(request: SendMessageRequest, context: Context): EventStream<StreamResponse>;
  getTask(request: GetTaskRequest, context: Context): Promise<Task>;
  listTasks(request: ListTasksRequest, context: Context): Promise<ListTasksResponse>;
  cancelTask(request: CancelTaskRequest, context: Context): Promise<Task>;
  subscribeToTask(request: SubscribeToTaskRequest, context: Context): EventStream<StreamResponse>;
  createTaskPushNotificationConfig(
    request: TaskPushNotificationConfig & { taskId: string },
    context: Context,
  ): Promise<TaskPushNotificationConfig>;
  getTaskPushNotificationConfig(request: PushConfigRequest, context: Context): Promise<TaskPushNotificationConfig>;
  listTaskPushNotificationConfigs(request: ListPushConfigsRequest, context: Context): Promise<ListPushConfigsResponse>;
  deleteTaskPushNotificationConfig(request: PushConfigRequest & { id: string }, context: Context): Promise<void>;
  getExtendedAgentCard(request: TenantRequest, context: Context): Promise<AgentCard>;
}

export type Operation = keyof A2aService;
export type StreamOperation = 'sendStreamingMessage' | 'subscribeToTask';
export type UnaryOperation = Exclude<Operation, StreamOperation>;

export type RequestOf<O extends Operation> = Parameters<A2aService[O]>[0];

/** The result of a unary operation, or one event of a stream. */
export type ResultOf<O extends Operation> = O extends StreamOperation
  ? StreamResponse
  : Awaited<ReturnType<A2aService[O]>>;

/** What is true of each operation in every version. `capability` is the card's flag that offers it. */
export const OPERATIONS: Record<
  Operation,
  { streams?: true; capability?: 'streaming' | 'pushNotifications' | 'extendedAgentCard' }
> = {
  sendMessage: {},
  sendStreamingMessage: { streams: true, capability: 'streaming' },
  getTask: {},
  listTasks: {},
  cancelTask: {},
  subscribeToTask: { streams: true, capability: 'streaming' },
  createTaskPushNotificationConfig: { capability: 'pushNotifications' },
  getTaskPushNotificationConfig: { capability: 'pushNotifications' },
  listTaskPushNotificationConfigs: { capability: 'pushNotifications' },
  deleteTaskPushNotificationConfig: { capability: 'pushNotifications' },
  getExtendedAgentCard: { capability: 'extendedAgentCard' },
};

export const OPERATION_NAMES = Object.keys(OPERATIONS) as Operation[];

export function isStreaming(operation: Operation): operation is StreamOperation {
  return OPERATIONS[operation].streams === true;
}

/** A call that A2A does not define: a JSON-RPC method, or an HTTP+JSON route with a custom verb. */
export interface ExtensionCall {
  binding: Binding;
  /** The JSON-RPC method or the HTTP method. */
  method: string;
  /** The route, on HTTP+JSON. */
  path?: string;
  params: unknown;
}

/** Answers with one result, or emits a stream of them and resolves with nothing. */
export type ExtensionHandler = (call: ExtensionCall, context: CallContext, emit: Listener<unknown>) => Promise<unknown>;

/** A service as two functions that take the operation as data. */
export interface Dispatcher<Context = CallContext> {
  unary<O extends UnaryOperation>(operation: O, request: RequestOf<O>, context: Context): Promise<ResultOf<O>>;
  stream<O extends StreamOperation>(operation: O, request: RequestOf<O>, context: Context): EventStream<StreamResponse>;
}

export function serviceFrom<Context>(dispatcher: Dispatcher<Context>): A2aService<Context> {
  const method = (operation: Operation) => (request: never, context: Context) =>
    isStreaming(operation)
      ? dispatcher.stream(operation, request, context)
      : dispatcher.unary(operation, request, context);
  return Object.fromEntries(OPERATION_NAMES.map((name) => [name, method(name)])) as unknown as A2aService<Context>;
}

/** Calls the operation that a value names. TypeScript cannot pair a union of methods with their requests by itself. */
export function invoke<O extends Operation, Context>(
  service: A2aService<Context>,
  operation: O,
  request: RequestOf<O>,
  context: Context,
): O extends StreamOperation ? EventStream<StreamResponse> : Promise<ResultOf<O>> {
  return service[operation](request as never, context) as never;
}
