import type { JsonObject } from './json.js';
import type { Message, Task, TaskState } from './task.js';

export interface TenantRequest {
  tenant?: string;
}

export interface AuthenticationInfo {
  scheme: string;
  credentials?: string;
}

export interface TaskPushNotificationConfig extends TenantRequest {
  url: string;
  id?: string;
  /** Left out in a config that travels with a message. */
  taskId?: string;
  token?: string;
  authentication?: AuthenticationInfo;
}

export interface SendMessageConfiguration {
  acceptedOutputModes?: string[];
  taskPushNotificationConfig?: TaskPushNotificationConfig;
  historyLength?: number;
  returnImmediately?: boolean;
}

export interface SendMessageRequest extends TenantRequest {
  message: Message;
  configuration?: SendMessageConfiguration;
  metadata?: JsonObject;
}

export interface SubscribeToTaskRequest extends TenantRequest {
  id: string;
}

export interface GetTaskRequest extends SubscribeToTaskRequest {
  historyLength?: number;
}

export interface CancelTaskRequest extends SubscribeToTaskRequest {
  metadata?: JsonObject;
}

export interface PageRequest extends TenantRequest {
  pageSize?: number;
  pageToken?: string;
}

export interface ListTasksRequest extends PageRequest {
  contextId?: string;
  status?: TaskState;
  historyLength?: number;
  statusTimestampAfter?: string;
  includeArtifacts?: boolean;
}

export interface ListTasksResponse {
  tasks: Task[];
  /** Empty on the last page. */
  nextPageToken: string;
  pageSize: number;
  totalSize: number;
}

export interface PushConfigRequest extends TenantRequest {
  taskId: string;
  /** 0.3 lets a get leave it out, to mean the task's default config. */
  id?: string;
}

export interface ListPushConfigsRequest extends PageRequest {
  taskId: string;
}

export interface ListPushConfigsResponse {
  configs: TaskPushNotificationConfig[];
  nextPageToken?: string;
}
