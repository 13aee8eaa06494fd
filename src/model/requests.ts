import type { JsonObject } from './json.js';
import type { Message, Task, TaskState } from './task.js';

/** What every request may have. It is also the whole request of `getExtendedAgentCard`. */
export interface TenantRequest {
  /** Selects one of several agents or customers that share an address. Only 1.0 has tenants. */
  tenant?: string;
}

/**
 * The credentials that an agent sends to a webhook in the `Authorization` header. `scheme` is `Bearer`, for example.
 */
export interface AuthenticationInfo {
  scheme: string;
  credentials?: string;
}

/** A webhook: a URL to which the agent posts a task's updates. */
export interface TaskPushNotificationConfig extends TenantRequest {
  /** Where to post the updates. */
  url: string;
  /** Tells this webhook apart from the task's others. */
  id?: string;
  /** The task to report on. Leave it out when the config is sent with a message. */
  taskId?: string;
  /** A value that the agent sends with each post, so that the receiver can check where it came from. */
  token?: string;
  /** Credentials for the agent to present to the webhook. */
  authentication?: AuthenticationInfo;
}

/** The settings of one `sendMessage` or `sendStreamingMessage`. */
export interface SendMessageConfiguration {
  /** The media types that the caller can accept in the answer. Default: any. */
  acceptedOutputModes?: string[];
  /** A webhook to register for the task. Default: none. */
  taskPushNotificationConfig?: TaskPushNotificationConfig;
  /** How many of the task's latest messages to return. Default: all. */
  historyLength?: number;
  /** Returns the task at once, without waiting for it to finish or pause. Default false. */
  returnImmediately?: boolean;
}

/** The request of `sendMessage` and `sendStreamingMessage`. */
export interface SendMessageRequest extends TenantRequest {
  /** The message to send. */
  message: Message;
  /** How the agent should respond. */
  configuration?: SendMessageConfiguration;
  /** Any JSON for the agent, apart from the message's own metadata. */
  metadata?: JsonObject;
}

/** The request of `subscribeToTask`, which streams the events of an existing task. */
export interface SubscribeToTaskRequest extends TenantRequest {
  /** The task's id. */
  id: string;
}

/** The request of `getTask`. */
export interface GetTaskRequest extends SubscribeToTaskRequest {
  /** How many of the task's latest messages to return. Default: all. */
  historyLength?: number;
}

/** The request of `cancelTask`. */
export interface CancelTaskRequest extends SubscribeToTaskRequest {
  /** Any JSON for the agent. */
  metadata?: JsonObject;
}

/** What a request for a list may have. */
export interface PageRequest extends TenantRequest {
  /** The most items to return. For the tasks of an agent hosted by this package, it is 1 to 100, and 50 by default. */
  pageSize?: number;
  /** The `nextPageToken` of the previous page. Default: the first page. */
  pageToken?: string;
}

/** The request of `listTasks`, which lists the caller's tasks. */
export interface ListTasksRequest extends PageRequest {
  /** Lists only the tasks of this conversation. */
  contextId?: string;
  /** Lists only the tasks in this state. */
  status?: TaskState;
  /** How many of each task's latest messages to return. */
  historyLength?: number;
  /** Lists only the tasks whose status was set at or after this RFC 3339 time. */
  statusTimestampAfter?: string;
  /** Whether to return each task's artifacts. Default false. */
  includeArtifacts?: boolean;
}

/** One page of tasks. `totalSize` counts the matching tasks on all pages. */
export interface ListTasksResponse {
  tasks: Task[];
  /** Empty on the last page. */
  nextPageToken: string;
  pageSize: number;
  totalSize: number;
}

/** The request to get or delete one of a task's webhooks. */
export interface PushConfigRequest extends TenantRequest {
  /** The task's id. */
  taskId: string;
  /** The webhook's id. In 0.3, a get may leave it out to mean the task's default webhook. */
  id?: string;
}

/** The request to list a task's webhooks. */
export interface ListPushConfigsRequest extends PageRequest {
  /** The task's id. */
  taskId: string;
}

/** One page of a task's webhooks. */
export interface ListPushConfigsResponse {
  configs: TaskPushNotificationConfig[];
  nextPageToken?: string;
}
