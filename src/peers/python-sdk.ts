import { SCHEME_TYPES } from '../model/card.js';
import type { ErrorCode } from '../model/errors.js';
import { ERROR_KINDS } from '../model/errors.js';
import { mapItems, mapValues, omit, pick, withoutEmptyValues } from '../model/fields.js';
import type { Fields } from '../model/json.js';
import { isObject } from '../model/json.js';
import type { Peer, PeerClient } from './peer.js';

const PYTHON = /python|uvicorn|hypercorn|granian|daphne/i;

/** `a2a-sdk`. Its headers name only the HTTP client or server under it, so every Python peer is taken for it. */
export const pythonSdk: Peer = {
  isAgent: ({ server, notFoundText, errorBody }) =>
    PYTHON.test(server) ||
    readErrorPrefix(notFoundText).code === 'TASK_NOT_FOUND' ||
    // A proxy may have replaced `Server`.
    (isObject(errorBody) && errorBody.message === 'Task not found' && Object.keys(errorBody).length === 1),
  traits: {
    // https://github.com/a2aproject/a2a-python/blob/v0.3.26/src/a2a/utils/proto_utils.py#L185
    base64Twice: true,
    // https://github.com/a2aproject/a2a-python/blob/v0.3.26/src/a2a/server/request_handlers/rest_handler.py#L78
    rejectsUnknown: true,
  },
  // https://github.com/a2aproject/a2a-python/blob/v0.3.26/src/a2a/server/request_handlers/default_request_handler.py#L223
  errorWordings: [{ code: 'INVALID_PARAMS', text: /in (a )?terminal state/i, means: 'UNSUPPORTED_OPERATION' }],
};

export const pythonClient: PeerClient = {
  isCaller: ({ userAgent }) => PYTHON.test(userAgent),
  sdk: pythonSdk,
};

/**
 * How long its client waits on a silent connection, which is httpx's default.
 * https://github.com/a2aproject/a2a-python/blob/v0.3.26/src/a2a/client/client_factory.py#L79
 */
export const PYTHON_READ_TIMEOUT_MS = 5000;

/**
 * What 0.3 writes in a push config's name when the config has no id.
 * https://github.com/a2aproject/a2a-python/blob/v0.3.26/src/a2a/utils/proto_utils.py#L368
 */
export const PYTHON_MISSING_ID = 'None';

/**
 * It leaves `result: null` out of a JSON-RPC answer, so an answer with no error may be all that it says.
 * https://github.com/a2aproject/a2a-python/blob/v0.3.26/src/a2a/server/apps/jsonrpc/jsonrpc_app.py#L572
 */
export function isEmptySuccess(response: unknown): boolean {
  return !(isObject(response) && response.error);
}

/**
 * Over gRPC, 0.3 leads an error's text with its class, as in `TaskNotFoundError: …`.
 * https://github.com/a2aproject/a2a-python/blob/v0.3.26/src/a2a/server/request_handlers/grpc_handler.py#L379
 */
export function readErrorPrefix(text: string): { code: ErrorCode | undefined; message: string } {
  const [prefix = '', className = ''] = /^(\w+)Error: /.exec(text) ?? [];
  const name = className.replace(/\B[A-Z]/g, '_$&').toUpperCase();
  return {
    code: Object.hasOwn(ERROR_KINDS, name) ? (name as ErrorCode) : undefined,
    message: text.slice(prefix.length),
  };
}

/**
 * What 0.3 signs of a card: the fields that it knows, less those that have their default value.
 * https://github.com/a2aproject/a2a-python/blob/v0.3.26/src/a2a/utils/helpers.py#L369-L379
 */
export function signedFormOfPython03(json: Fields, fieldsOf: (message: string) => string[]): Fields {
  const card = pick(json, fieldsOf('AgentCard'));
  if (card.protocolVersion === '0.3.0') delete card.protocolVersion;
  if (card.preferredTransport === 'JSONRPC') delete card.preferredTransport;
  card.capabilities = pick(card.capabilities, [...fieldsOf('AgentCapabilities'), 'stateTransitionHistory']);
  card.skills = mapItems(card.skills, (skill) => pick(skill, fieldsOf('AgentSkill')));
  card.securitySchemes = mapValues(omit(card.securitySchemes), (scheme) => {
    const flat = omit(scheme, 'type', ...Object.keys(SCHEME_TYPES));
    return { ...flat, flows: mapValues(omit(flat.flows, 'deviceCode'), (flow) => omit(flow, 'pkceRequired')) };
  });
  return (withoutEmptyValues(card) ?? {}) as Fields;
}

/** In the JSON that it signs, whatever is not ASCII is escaped. */
export function escapeLikePython(json: string): string {
  return json.replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
