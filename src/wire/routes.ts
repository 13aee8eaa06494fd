import type { RestRoute } from './version.js';

const PUSH_CONFIGS = '/tasks/{taskId}/pushNotificationConfigs';
const PAGE = ['pageSize', 'pageToken'];

/** The HTTP+JSON routes that the versions share, give or take a prefix. */
export const SHARED_ROUTES: readonly RestRoute[] = [
  { operation: 'sendMessage', methods: ['POST'], path: '/message:send' },
  { operation: 'sendStreamingMessage', methods: ['POST'], path: '/message:stream' },
  { operation: 'cancelTask', methods: ['POST'], path: '/tasks/{id}:cancel' },
  { operation: 'subscribeToTask', methods: ['POST', 'GET'], path: '/tasks/{id}:subscribe' },
  { operation: 'getTask', methods: ['GET'], path: '/tasks/{id}', query: ['historyLength'] },
  {
    operation: 'listTasks',
    methods: ['GET'],
    path: '/tasks',
    query: [...PAGE, 'contextId', 'status', 'historyLength', 'statusTimestampAfter', 'includeArtifacts'],
  },
  { operation: 'createTaskPushNotificationConfig', methods: ['POST'], path: PUSH_CONFIGS },
  { operation: 'listTaskPushNotificationConfigs', methods: ['GET'], path: PUSH_CONFIGS, query: PAGE },
  { operation: 'getTaskPushNotificationConfig', methods: ['GET'], path: `${PUSH_CONFIGS}/{id}` },
  { operation: 'deleteTaskPushNotificationConfig', methods: ['DELETE'], path: `${PUSH_CONFIGS}/{id}` },
];

export function isTenantRoute({ path }: RestRoute): boolean {
  return path.includes('{tenant}');
}
