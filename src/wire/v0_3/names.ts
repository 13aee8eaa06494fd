import type { Role, TaskState } from '../../model/task.js';

export const ROLE_NAMES: Record<Role, string> = { ROLE_USER: 'user', ROLE_AGENT: 'agent' };

export const STATE_NAMES: Record<TaskState, string> = {
  TASK_STATE_UNSPECIFIED: 'unknown',
  TASK_STATE_SUBMITTED: 'submitted',
  TASK_STATE_WORKING: 'working',
  TASK_STATE_COMPLETED: 'completed',
  TASK_STATE_FAILED: 'failed',
  TASK_STATE_CANCELED: 'canceled',
  TASK_STATE_INPUT_REQUIRED: 'input-required',
  TASK_STATE_REJECTED: 'rejected',
  TASK_STATE_AUTH_REQUIRED: 'auth-required',
};

/** The 0.3 proto spells it with two Ls. */
export const PROTO_CANCELED = 'TASK_STATE_CANCELLED';

export function byName<T extends string>(names: Record<T, string>): Record<string, T> {
  return Object.fromEntries(Object.entries<string>(names).map(([value, name]) => [name, value as T]));
}

export function taskName(taskId: string): string {
  return `tasks/${taskId}`;
}

export function pushConfigName(taskId = '', id = ''): string {
  return `${taskName(taskId)}/pushNotificationConfigs/${id}`;
}

/** The ids in a resource name such as `tasks/T/pushNotificationConfigs/C`. Anything else is a bare task id. */
export function parseName(name: string): { taskId: string | undefined; id: string | undefined } {
  const [, taskId, id] = /^tasks\/(.*?)(?:\/pushNotificationConfigs(?:\/(.*))?)?$/s.exec(name) ?? [name, name];
  return { taskId: taskId || undefined, id: id || undefined };
}
