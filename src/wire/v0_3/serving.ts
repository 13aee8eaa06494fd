import { type A2aError, ERROR_KINDS, type ErrorCode } from '../../model/errors.js';
import { signedFormOfPython03 } from '../../peers/python-sdk.js';
import { detailsToData } from '../error-details.js';
import type { ServingRules } from '../version.js';
import { callerAdapter } from './callers.js';
import { writeCard03 } from './card.js';
import { fullJsonCodec, fullProtoCodec } from './full-codecs.js';
import { grpcService } from './grpc.js';
import { requestSpellings } from './request-spellings.js';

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

export const serving03: ServingRules = {
  jsonRpc: { codec: fullJsonCodec },
  rest: { codec: fullProtoCodec },
  grpc: {
    codec: { ...fullProtoCodec, writers: { ...fullProtoCodec.writers, card: (card) => writeCard03(card, 'proto') } },
  },
  card: {
    served: (card) => writeCard03(card, 'hybrid'),
    pure: (card) => writeCard03(card, 'pure'),
  },
  writeErrorData: detailsToData,
  writeRestError: writeErrorBody,
  signedForms: (json) => [signedFormOfPython03(json, (message) => Object.keys(grpcService.messages[message] ?? {}))],
  grpcService,
  grpcStatuses: { PUSH_NOTIFICATION_NOT_SUPPORTED: 'UNIMPLEMENTED', UNSUPPORTED_OPERATION: 'UNIMPLEMENTED' },
  callerAdapter,
};

/** The spellings of 0.3's requests, for other versions to accept. */
export const v0_3RequestSpellings = requestSpellings('other');
