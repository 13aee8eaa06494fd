import type { AgentCard } from '../../model/card.js';
import { type A2aError, ERROR_KINDS } from '../../model/errors.js';
import type { Fields } from '../../model/json.js';
import type { FullCodec, Shape } from '../codec.js';
import { namedDetails } from '../error-details.js';
import { statusDetails } from '../errors.js';
import type { RequestDialect } from '../read/dialect.js';
import { withRequestReaders } from '../read/requests.js';
import type { ProtocolVersion, ServingRules } from '../version.js';
import { grpcService } from './grpc.js';
import { keepAsField, writersAsIs } from './index.js';
import { signedForms } from './signed-forms.js';

/** `otherSpellings` are what it also reads. */
export function createServing10(
  { jsonRpc }: ProtocolVersion,
  otherSpellings: Omit<RequestDialect, 'keepUnknown'> = {},
): ServingRules {
  const readers = withRequestReaders(jsonRpc.codec.readers, { ...otherSpellings, keepUnknown: keepAsField });
  const writers = { ...writersAsIs(Object.keys(readers) as Shape[]), card: writeCard10, empty: () => ({}) };
  const codec: FullCodec = { ...jsonRpc.codec, readers, writers };
  return {
    jsonRpc: { codec },
    rest: { codec },
    grpc: { codec },
    card: { served: writeCard10, pure: writeCard10 },
    writeErrorData,
    writeRestError: writeStatusBody,
    signedForms,
    grpcService,
  };
}

function writeCard10(card: AgentCard): Fields {
  const { stateTransitionHistory: _, ...capabilities } = card.capabilities;
  return { ...card, capabilities };
}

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
