import { adviceHeaders } from '../../bindings/headers.js';
import { streamCut } from '../../bindings/http/errors.js';
import { A2aError, ERROR_KINDS, type ErrorCode } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import { type Fields, isObject, type JsonObject } from '../../model/json.js';
import { OPERATIONS, type Operation } from '../../model/operations.js';
import { readErrorPrefix } from '../../peers/python-sdk.js';
import { CARRY_KEY } from '../../wire/codec.js';
import { ERROR_INFO, findErrorInfo, STRUCT, VALUE } from '../../wire/error-details.js';
import { AGENT_ERROR_REASON, readError } from '../../wire/errors.js';
import { inOrder } from '../../wire/protobuf.js';
import { servingOf } from '../../wire/serving.js';
import type { ProtocolVersion } from '../../wire/version.js';
import { ProtoJson } from './protojson.js';

/** How a call ended. */
export interface GrpcStatus {
  code: number;
  text: string;
  /** A `google.rpc.Status`. */
  details: Buffer | undefined;
  headers: HeaderMap;
}

/** In the order of their numbers. */
export const STATUS_NAMES =
  'OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS PERMISSION_DENIED RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED INTERNAL UNAVAILABLE DATA_LOSS UNAUTHENTICATED'.split(
    ' ',
  );

export const DETAILS_KEY = 'grpc-status-details-bin';

export const ERROR_DETAILS = {
  ErrorInfo: inOrder({ reason: 'string', domain: 'string', metadata: 'map<string>' }),
  BadRequest: inOrder({ fieldViolations: 'FieldViolation[]' }),
  FieldViolation: inOrder({ field: 'string', description: 'string' }),
};

const rpc = new ProtoJson({
  enums: {},
  messages: {
    Status: inOrder({ code: 'int32', message: 'string', details: 'Any[]' }),
    Any: inOrder({ typeUrl: 'string', value: 'bytes' }),
    ...ERROR_DETAILS,
  },
});

const DETAIL_TYPES = new Map([
  [ERROR_INFO, 'ErrorInfo'],
  ['type.googleapis.com/google.rpc.BadRequest', 'BadRequest'],
  [STRUCT, 'Struct'],
  [VALUE, 'Value'],
]);

export function grpcCodeOf(error: A2aError, version: ProtocolVersion): number {
  return STATUS_NAMES.indexOf(servingOf(version).grpcStatuses?.[error.code] ?? ERROR_KINDS[error.code].grpc);
}

/** A `google.rpc.Status`. */
export function encodeStatus(code: number, message: string, details: JsonObject[]): Buffer {
  return rpc.encode('Status', { code, message, details: details.map(pack) });
}

export function readStatus(status: GrpcStatus, operation: Operation, hasBegun: boolean): A2aError {
  const { text } = status;
  const code = STATUS_NAMES[status.code];
  const headers = adviceHeaders(status.headers);
  const details = unpackAll(status.details);
  if (findErrorInfo(details))
    return readError({ error: { status: code, message: text, details } }, { operation, headers });
  // What a proxy says of its agent names addresses, which a gateway's callers must not see.
  if (code === 'UNAVAILABLE' || code === 'CANCELLED' || /RST_STREAM/.test(text)) {
    if (hasBegun) return streamCut();
    const cause = { code: /ECONNREFUSED/.test(text) ? 'ECONNREFUSED' : code };
    return new A2aError('UNAVAILABLE', `The agent cannot be reached over gRPC (${cause.code})`, { cause, headers });
  }
  if (code === 'DEADLINE_EXCEEDED') return new A2aError('TIMEOUT', 'The agent did not answer in time');
  const prefixed = readErrorPrefix(text);
  return new A2aError(prefixed.code ?? codeByGrpcStatus(code, text, operation), prefixed.message, {
    details,
    headers,
    diagnosis: { reason: AGENT_ERROR_REASON },
  });
}

function codeByGrpcStatus(code: string | undefined, text: string, operation: Operation): ErrorCode {
  const isCard = operation === 'getExtendedAgentCard';
  switch (code) {
    case 'NOT_FOUND':
      return isCard ? 'EXTENDED_AGENT_CARD_NOT_CONFIGURED' : 'TASK_NOT_FOUND';
    case 'FAILED_PRECONDITION':
      return operation === 'cancelTask'
        ? 'TASK_NOT_CANCELABLE'
        : isCard
          ? 'EXTENDED_AGENT_CARD_NOT_CONFIGURED'
          : 'UNSUPPORTED_OPERATION';
    case 'UNIMPLEMENTED':
      if (/unknown (service|method)|method not found|does not implement/i.test(text)) return 'METHOD_NOT_FOUND';
      return OPERATIONS[operation].capability === 'pushNotifications'
        ? 'PUSH_NOTIFICATION_NOT_SUPPORTED'
        : 'UNSUPPORTED_OPERATION';
    case 'INVALID_ARGUMENT':
      return 'INVALID_PARAMS';
    case 'UNAUTHENTICATED':
      return 'UNAUTHENTICATED';
    case 'PERMISSION_DENIED':
      return 'PERMISSION_DENIED';
    case 'RESOURCE_EXHAUSTED':
      return /larger than max/.test(text) ? 'TOO_LARGE' : 'RATE_LIMITED';
    default:
      return 'INTERNAL_ERROR';
  }
}

/** A detail of a type that we cannot encode is carried in a Struct. */
function pack(detail: JsonObject): Fields {
  const typeUrl = String(detail['@type']);
  const type = DETAIL_TYPES.get(typeUrl);
  if (!type && typeof detail.value === 'string' && Object.keys(detail).length === 2)
    return { typeUrl, value: detail.value };
  try {
    const json = type === 'Struct' || type === 'Value' ? detail.value : detail;
    if (type && json !== undefined) return { typeUrl, value: rpc.encode(type, json).toString('base64') };
  } catch {
    // Its fields are not what its type has.
  }
  return pack({ '@type': STRUCT, value: { [CARRY_KEY]: detail } });
}

function unpackAll(bytes: unknown): JsonObject[] {
  try {
    const { details = [] } = rpc.decode('Status', bytes as Buffer, 0) as {
      details?: { typeUrl?: string; value?: string }[];
    };
    return details.map(({ typeUrl = '', value = '' }) => {
      const type = DETAIL_TYPES.get(typeUrl);
      const json = type ? rpc.decode(type, Buffer.from(value, 'base64'), 64) : value;
      if (type === 'Struct' && isObject(json) && isObject(json[CARRY_KEY])) return json[CARRY_KEY] as JsonObject;
      return {
        '@type': typeUrl,
        ...(type === 'ErrorInfo' || type === 'BadRequest' ? (json as Fields) : { value: json }),
      } as JsonObject;
    });
  } catch {
    return [];
  }
}
