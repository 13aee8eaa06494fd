import { type A2aError, ERROR_KINDS, type ErrorCode } from '../../model/errors.js';
import type { ProtocolVersion, RestRoute } from '../codec.js';
import { detailsToData } from '../error-details.js';
import { SHARED_ROUTES } from '../routes.js';
import { towardsAgent } from './agents.js';
import { towardsCaller } from './callers.js';
import { signedForms, writeCard } from './card.js';
import { grpcService } from './grpc.js';
import { jsonCodec } from './json.js';
import { protoCodec } from './proto.js';
import { spellings } from './spellings.js';

const ROUTE_CHANGES: Partial<Record<RestRoute['operation'], Partial<RestRoute>>> = {
  // The Python SDK serves only GET.
  subscribeToTask: { methods: ['GET', 'POST'] },
  // The SDKs disagree on whether the config is wrapped, and each refuses the other's form.
  createTaskPushNotificationConfig: { secondBody: (wrapped) => wrapped.config },
};

/** 0.3 names no statuses. These are the ones that its SDKs agree on or that 1.0.0 had. */
const HTTP_STATUSES: Partial<Record<ErrorCode, number>> = {
  TASK_NOT_CANCELABLE: 409,
  CONTENT_TYPE_NOT_SUPPORTED: 415,
  INVALID_AGENT_RESPONSE: 502,
  EXTENDED_AGENT_CARD_NOT_CONFIGURED: 404,
};

/** 0.3 names no body either. This is the JavaScript SDK's, the only one that keeps the code. */
function writeError(error: A2aError) {
  const status = error.httpStatus ?? HTTP_STATUSES[error.code] ?? ERROR_KINDS[error.code].http;
  return { status, body: { code: error.rpcCode, message: error.message, data: detailsToData(error) } };
}

export const v0_3: ProtocolVersion = {
  id: '0.3',
  extensionHeaders: ['x-a2a-extensions', 'a2a-extensions'],
  leadsWithTask: false,
  webhookGetsTask: true,
  hasSecondShape: true,
  hasTenants: false,
  jsonRpc: {
    codec: jsonCodec,
    methods: {
      sendMessage: 'message/send',
      sendStreamingMessage: 'message/stream',
      getTask: 'tasks/get',
      // Not in the spec. The Go SDK added it.
      listTasks: 'tasks/list',
      cancelTask: 'tasks/cancel',
      subscribeToTask: 'tasks/resubscribe',
      createTaskPushNotificationConfig: 'tasks/pushNotificationConfig/set',
      getTaskPushNotificationConfig: 'tasks/pushNotificationConfig/get',
      listTaskPushNotificationConfigs: 'tasks/pushNotificationConfig/list',
      deleteTaskPushNotificationConfig: 'tasks/pushNotificationConfig/delete',
      getExtendedAgentCard: 'agent/getAuthenticatedExtendedCard',
    },
    writeErrorData: detailsToData,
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
    writeError,
  },
  grpc: {
    codec: { ...protoCodec, writers: { ...protoCodec.writers, card: (card) => writeCard(card, 'proto') } },
    service: grpcService,
    statuses: { PUSH_NOTIFICATION_NOT_SUPPORTED: 'UNIMPLEMENTED', UNSUPPORTED_OPERATION: 'UNIMPLEMENTED' },
  },
  card: { served: (card) => writeCard(card, 'hybrid'), pure: (card) => writeCard(card, 'pure'), signedForms },
  towardsCaller,
  towardsAgent,
};

/** The spellings of 0.3, for other versions to accept. */
export const v0_3Spellings = spellings('other');
