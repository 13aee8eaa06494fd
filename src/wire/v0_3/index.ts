import { SHARED_ROUTES } from '../routes.js';
import type { ProtocolVersion, RestRoute } from '../version.js';
import { agentAdapter } from './agents.js';
import { jsonCodec } from './json.js';
import { protoCodec } from './proto.js';
import { spellings } from './spellings.js';

const ROUTE_CHANGES: Partial<Record<RestRoute['operation'], Partial<RestRoute>>> = {
  // Some agents serve only GET.
  // https://github.com/a2aproject/a2a-python/blob/v0.3.26/src/a2a/server/apps/rest/rest_adapter.py#L218
  subscribeToTask: { methods: ['GET', 'POST'] },
  // The SDKs disagree on whether the config is wrapped, and each refuses the other's form.
  // https://github.com/a2aproject/a2a-js/blob/v0.3.14/src/client/transports/rest_transport.ts#L92-L103
  createTaskPushNotificationConfig: { secondBody: (wrapped) => wrapped.config },
};

export const v0_3: ProtocolVersion = {
  id: '0.3',
  extensionHeaders: ['x-a2a-extensions', 'a2a-extensions'],
  webhookEvents: ['task'],
  jsonRpc: {
    codec: jsonCodec,
    methods: {
      sendMessage: 'message/send',
      sendStreamingMessage: 'message/stream',
      getTask: 'tasks/get',
      // Not in the spec, but in use.
      // https://github.com/a2aproject/a2a-go/blob/v0.3.15/internal/jsonrpc/jsonrpc.go#L35
      listTasks: 'tasks/list',
      cancelTask: 'tasks/cancel',
      subscribeToTask: 'tasks/resubscribe',
      createTaskPushNotificationConfig: 'tasks/pushNotificationConfig/set',
      getTaskPushNotificationConfig: 'tasks/pushNotificationConfig/get',
      listTaskPushNotificationConfigs: 'tasks/pushNotificationConfig/list',
      deleteTaskPushNotificationConfig: 'tasks/pushNotificationConfig/delete',
      getExtendedAgentCard: 'agent/getAuthenticatedExtendedCard',
    },
    extendedCardUrl: '../agent/authenticatedExtendedCard',
  },
  rest: {
    codec: protoCodec,
    routes: [
      ...SHARED_ROUTES.map((route) => ({ ...route, ...ROUTE_CHANGES[route.operation], path: `/v1${route.path}` })),
      { operation: 'getExtendedAgentCard', methods: ['GET'], path: '/v1/card' },
      // Where 0.2 clients look.
      { operation: 'getExtendedAgentCard', methods: ['GET'], path: '/agent/authenticatedExtendedCard' },
    ],
  },
  grpc: { codec: protoCodec },
  agentAdapter,
};

/** The spellings of 0.3, for other versions to accept. */
export const v0_3Spellings = spellings('other');
