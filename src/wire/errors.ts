import { A2aError, type A2aErrorOptions, ERROR_KINDS, type ErrorCode, type ErrorKind } from '../model/errors.js';
import { copyJson, isObject, type JsonObject } from '../model/json.js';
import { OPERATIONS, type Operation } from '../model/operations.js';
import { codeOfJavaError } from '../peers/java-sdk.js';
import { CARRY_KEY } from './codec.js';
import { dataToDetails, ERROR_INFO, findErrorInfo, namedDetails } from './error-details.js';

/** What `readError` should know about the response that an error came in. */
export interface ErrorContext {
  operation?: Operation;
  httpStatus?: number;
  headers?: A2aErrorOptions['headers'];
}

/** What is logged in place of the text of an agent's error. */
export const AGENT_ERROR_REASON = 'The agent answered with an error';

const KINDS = Object.entries(ERROR_KINDS) as [ErrorCode, ErrorKind][];
const BY_RPC_CODE = new Map(KINDS.filter(([, kind]) => !kind.transport).map(([code, kind]) => [kind.rpc, code]));

/** These statuses are about the connection or the caller, whatever the body says. */
const BY_TRANSPORT_STATUS: Record<number, ErrorCode> = {
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  413: 'TOO_LARGE',
  429: 'RATE_LIMITED',
  503: 'UNAVAILABLE',
  504: 'TIMEOUT',
};

/** What web frameworks say of a route that they do not have. */
const NO_SUCH_ROUTE = /^$|^route\b|^cannot [A-Z]+ |^(404 )?(page )?not found\.?$/i;

/**
 * Reads an error of any version and binding: a JSON-RPC error or response, a `google.rpc.Status`,
 * or whatever JSON came with a failing HTTP status. It goes by the code or reason, and failing those by the status.
 */
export function readError(given: unknown, { operation, httpStatus, headers }: ErrorContext = {}): A2aError {
  const json = copyJson(given);
  const outer = isObject(json) ? json : {};
  const body = isObject(outer.error) ? outer.error : outer;
  const text = [body.message, body.error_description, body.detail, body.error].find((item) => typeof item === 'string');
  const isStatus = typeof body.status === 'string' && !('jsonrpc' in outer);
  const data = body.data ?? body.details;
  const stated = Array.isArray(data) ? dataToDetails('AGENT_ERROR', data) : [];
  const ownCode = stated.find((detail) => detail.domain === CARRY_KEY);
  const rpcCode = rpcCodeOf(isStatus ? undefined : body.code, ownCode, httpStatus);
  const status = httpStatus ?? (isStatus && typeof body.code === 'number' ? body.code : undefined);

  const transportCode = status === undefined ? undefined : BY_TRANSPORT_STATUS[status];
  const named = codeByReason(stated) ?? codeOfJavaError(json);
  const numbered = rpcCode === undefined ? undefined : (BY_RPC_CODE.get(rpcCode) ?? 'AGENT_ERROR');
  const agreed = named && (rpcCode === undefined || ERROR_KINDS[named].rpc === rpcCode) ? named : numbered;
  const code = transportCode ?? agreed ?? codeByStatus(status ?? 500, operation, (text as string) ?? '');

  const details = dataToDetails(code, data).filter((detail) => detail !== ownCode);
  const message = (text as string) || `The agent answered ${status ? `HTTP ${status}` : code}`;
  const diagnosis = { reason: AGENT_ERROR_REASON, upstreamStatus: httpStatus };
  return new A2aError(code, message, {
    rpcCode: rpcCode ?? (named && ERROR_KINDS[named].rpc),
    details,
    headers,
    diagnosis,
  });
}

/** The details of a `google.rpc.Status`. It has no field for a JSON-RPC code, so an agent's own gets a detail. */
export function statusDetails(error: A2aError): JsonObject[] {
  if (error.rpcCode === ERROR_KINDS[error.code].rpc) return namedDetails(error);
  const metadata = { rpcCode: String(error.rpcCode) };
  return [...namedDetails(error), { '@type': ERROR_INFO, reason: 'JSON_RPC_CODE', domain: CARRY_KEY, metadata }];
}

function rpcCodeOf(code: unknown, ownCode: JsonObject | undefined, httpStatus: number | undefined): number | undefined {
  const value = isObject(ownCode?.metadata) ? Number(ownCode.metadata.rpcCode) : code;
  return Number.isInteger(value) && value !== httpStatus ? (value as number) : undefined;
}

function codeByReason(details: JsonObject[]): ErrorCode | undefined {
  const reason = (findErrorInfo(details) ?? details.find((detail) => detail['@type'] === ERROR_INFO))?.reason;
  return typeof reason === 'string' && Object.hasOwn(ERROR_KINDS, reason) ? (reason as ErrorCode) : undefined;
}

function codeByStatus(status: number, operation: Operation | undefined, message: string): ErrorCode {
  switch (status) {
    case 404:
      if (NO_SUCH_ROUTE.test(message)) return 'METHOD_NOT_FOUND';
      return operation === 'getExtendedAgentCard' ? 'EXTENDED_AGENT_CARD_NOT_CONFIGURED' : 'TASK_NOT_FOUND';
    case 405:
      return 'METHOD_NOT_FOUND';
    case 409:
      return operation === 'cancelTask' ? 'TASK_NOT_CANCELABLE' : 'INVALID_REQUEST';
    case 415:
      return 'CONTENT_TYPE_NOT_SUPPORTED';
    case 501:
      if (operation === 'cancelTask') return 'TASK_NOT_CANCELABLE';
      return operation && OPERATIONS[operation].capability === 'pushNotifications'
        ? 'PUSH_NOTIFICATION_NOT_SUPPORTED'
        : 'UNSUPPORTED_OPERATION';
    case 502:
      // With no JSON behind it, the status is a proxy's and not the agent's.
      return message ? 'INVALID_AGENT_RESPONSE' : 'UNAVAILABLE';
    default:
      return status === 400 || status === 422 ? 'INVALID_PARAMS' : status < 500 ? 'INVALID_REQUEST' : 'INTERNAL_ERROR';
  }
}
