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

export type Binding = 'JSONRPC' | 'HTTP+JSON' | 'GRPC';
export const BINDING_NAMES: readonly Binding[] = ['JSONRPC', 'HTTP+JSON', 'GRPC'];

/** The eleven operations of A2A, in the names and JSON shapes of 1.0. A stream's response is one of its events. */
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

export type Operation = keyof Operations;
export type StreamOperation = 'sendStreamingMessage' | 'subscribeToTask';
export type RequestOf<O extends Operation> = Operations[O]['request'];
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
