import type { AgentCard } from './card.js';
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

/** How A2A calls travel: as JSON-RPC, as REST-style HTTP, or as gRPC. */
export type Binding = 'JSONRPC' | 'HTTP+JSON' | 'GRPC';
export const BINDING_NAMES: readonly Binding[] = ['JSONRPC', 'HTTP+JSON', 'GRPC'];

/**
 * The request and response of each of A2A's eleven operations, in the JSON of 1.0. For a stream, the response is one
 * event.
 */
export interface Operations {
  sendMessage: { request: SendMessageRequest; response: SendMessageResponse };
  sendStreamingMessage: { request: SendMessageRequest; response: StreamResponse };
  getTask: { request: GetTaskRequest; response: Task };
  listTasks: { request: ListTasksRequest; response: ListTasksResponse };
  cancelTask: { request: CancelTaskRequest; response: Task };
  subscribeToTask: { request: SubscribeToTaskRequest; response: StreamResponse };
  createTaskPushNotificationConfig: {
    request: TaskPushNotificationConfig & { taskId: string };
    response: TaskPushNotificationConfig;
  };
  getTaskPushNotificationConfig: { request: PushConfigRequest; response: TaskPushNotificationConfig };
  listTaskPushNotificationConfigs: { request: ListPushConfigsRequest; response: ListPushConfigsResponse };
  deleteTaskPushNotificationConfig: { request: PushConfigRequest & { id: string }; response: undefined };
  getExtendedAgentCard: { request: TenantRequest; response: AgentCard };
}

/** The name of an A2A operation, such as `sendMessage`. */
export type Operation = keyof Operations;
/** The operations that respond with a stream of events. */
export type StreamOperation = 'sendStreamingMessage' | 'subscribeToTask';
/** The request type of an operation. */
export type RequestOf<O extends Operation> = Operations[O]['request'];
/** The response type of an operation. For a stream, it is the type of one event. */
export type ResponseOf<O extends Operation> = Operations[O]['response'];

/** What is true of each operation in every version. `capability` is the card's flag that offers it. One that `reads` changes nothing. */
export const OPERATIONS: Record<
  Operation,
  { reads?: true; streams?: true; capability?: 'streaming' | 'pushNotifications' | 'extendedAgentCard' }
> = {
  sendMessage: {},
  sendStreamingMessage: { streams: true, capability: 'streaming' },
  getTask: { reads: true },
  listTasks: { reads: true },
  cancelTask: {},
  subscribeToTask: { reads: true, streams: true, capability: 'streaming' },
  createTaskPushNotificationConfig: { capability: 'pushNotifications' },
  getTaskPushNotificationConfig: { reads: true, capability: 'pushNotifications' },
  listTaskPushNotificationConfigs: { reads: true, capability: 'pushNotifications' },
  deleteTaskPushNotificationConfig: { capability: 'pushNotifications' },
  getExtendedAgentCard: { reads: true, capability: 'extendedAgentCard' },
};

export const OPERATION_NAMES = Object.keys(OPERATIONS) as Operation[];

export function isStreaming(operation: Operation | 'extensionMethod' | undefined): operation is StreamOperation {
  return operation !== undefined && operation !== 'extensionMethod' && OPERATIONS[operation].streams === true;
}

/** Whether the call sets an agent to work, so that making it again would repeat that. An agent's own method may. */
export function runsTask(operation: Operation | 'extensionMethod' | undefined): boolean {
  return operation === 'sendMessage' || operation === 'sendStreamingMessage' || operation === 'extensionMethod';
}
