import { type A2aError, ERROR_KINDS } from '../../model/errors.js';
import { namedDetails } from '../error-details.js';
import { statusDetails } from '../errors.js';
import type { ServingRules } from '../version.js';
import { grpcService } from './grpc.js';
import { signedForms } from './signed-forms.js';

export const serving10: ServingRules = { writeErrorData, writeRestError: writeStatusBody, signedForms, grpcService };

/** The code alone names an error that is the agent's own. */
function writeErrorData(error: A2aError) {
  if (error.code !== 'AGENT_ERROR') return namedDetails(error);
  return error.details.length > 0 ? error.details : undefined;
}

function writeStatusBody(error: A2aError) {
  const { http, grpc } = ERROR_KINDS[error.code];
  const status = error.httpStatus ?? http;
  const name = status === 404 ? 'NOT_FOUND' : grpc;
  return {
    status,
    body: { error: { code: status, status: name, message: error.message, details: statusDetails(error) } },
  };
}
