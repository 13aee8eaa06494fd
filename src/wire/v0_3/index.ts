import { type A2aError, ERROR_KINDS, type ErrorCode } from '../../model/errors.js';
import { signedFormOfPython03 } from '../../peers/python-sdk.js';
import { detailsToData } from '../error-details.js';
import { SHARED_ROUTES } from '../routes.js';
import type { ProtocolVersion, RestRoute } from '../version.js';
import { agentAdapter } from './agents.js';
import { callerAdapter } from './callers.js';
import { writeCard03 } from './card.js';
import { grpcService } from './grpc.js';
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

/** 0.3 names no statuses. These are the ones that its SDKs agree on or that 1.0.0 had. */
const HTTP_STATUSES: Partial<Record<ErrorCode, number>> = {
  TASK_NOT_CANCELABLE: 409,
  CONTENT_TYPE_NOT_SUPPORTED: 415,
  INVALID_AGENT_RESPONSE: 502,
  EXTENDED_AGENT_CARD_NOT_CONFIGURED: 404,
};

/**
 * 0.3 names no body either. Of its SDKs' bodies, only this one keeps the code.
 * https://github.com/a2aproject/a2a-js/blob/v0.3.14/src/server/transports/rest/rest_transport_handler.ts#L86-L101
 */
function writeErrorBody(error: A2aError) {
  const status = error.httpStatus ?? HTTP_STATUSES[error.code] ?? ERROR_KINDS[error.code].http;
  return { status, body: { code: error.rpcCode, message: error.message, data: detailsToData(error) } };
}

function fieldsOf(message: string): string[] {
  return Object.keys(grpcService.messages[message] ?? {});
}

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
    writeError: writeErrorBody,
  },
  grpc: {
    codec: { ...protoCodec, writers: { ...protoCodec.writers, card: (card) => writeCard03(card, 'proto') } },
    service: grpcService,
    statuses: { PUSH_NOTIFICATION_NOT_SUPPORTED: 'UNIMPLEMENTED', UNSUPPORTED_OPERATION: 'UNIMPLEMENTED' },
  },
  card: {
    served: (card) => writeCard03(card, 'hybrid'),
    pure: (card) => writeCard03(card, 'pure'),
    signedForms: (json) => [signedFormOfPython03(json, fieldsOf)],
  },
  callerAdapter,
  agentAdapter,
};

/** The spellings of 0.3, for other versions to accept. */
export const v0_3Spellings = spellings('other');
