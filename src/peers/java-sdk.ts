import type { Interceptor } from '../model/call.js';
import { type ErrorCode, hasCode } from '../model/errors.js';
import { getHeader } from '../model/headers.js';
import { isObject } from '../model/json.js';
import type { StreamResponse } from '../model/task.js';
import type { ErrorForm, Peer, PeerClient } from './peer.js';

const JAVA_CLIENT = /Java-http-client|grpc-java/;

/**
 * `a2a-java` 0.3, and the 0.3 layer of 1.x. Its client has the JDK's `User-Agent`. Its server sends no `Server`, so
 * only its errors show it. Over gRPC it words those as Python does, and is taken for Python, which encodes files alike.
 */
export const javaSdk: Peer = {
  isAgent: ({ errorBody }) => errorClassIn(errorBody) !== undefined,
  traits: {
    // https://github.com/a2aproject/a2a-java/blob/v0.3.3.Final/spec-grpc/src/main/java/io/a2a/grpc/utils/ProtoUtils.java#L260
    base64Twice: true,
    // https://github.com/a2aproject/a2a-java/blob/v0.3.3.Final/transport/rest/src/main/java/io/a2a/transport/rest/handler/RestHandler.java#L231
    // https://github.com/a2aproject/a2a-java/blob/v0.3.3.Final/client/transport/rest/src/main/java/io/a2a/client/transport/rest/RestTransport.java#L79
    rejectsUnknown: true,
    // https://github.com/a2aproject/a2a-java/blob/v0.3.3.Final/spec-grpc/src/main/proto/a2a.proto#L201-L219
    hasBareParts: true,
    // It reads a GET as GetTask of `ID:subscribe`.
    // https://github.com/a2aproject/a2a-java/blob/v0.3.3.Final/reference/rest/src/main/java/io/a2a/server/rest/quarkus/A2AServerRoutes.java#L173
    subscribesByPost: true,
  },
  // https://github.com/a2aproject/a2a-java/blob/v0.3.3.Final/server-common/src/main/java/io/a2a/server/requesthandlers/DefaultRequestHandler.java#L531
  errorWordings: [{ code: 'INTERNAL_ERROR', text: /^No push notification config found/, means: 'TASK_NOT_FOUND' }],
};

export const javaClient: PeerClient = {
  isCaller: ({ userAgent }) => JAVA_CLIENT.test(userAgent),
  sdk: javaSdk,
};

// Two more of its quirks are handled for every peer, so they need no detection.
// - 1.x asks for the card with no version, and sends no credentials unless that has `securityRequirements`.
//   https://github.com/a2aproject/a2a-java/blob/v1.2.0.Final/client/transport/spi/src/main/java/org/a2aproject/sdk/client/transport/spi/interceptors/auth/AuthInterceptor.java#L41
// - 0.3 posts webhooks with no `Content-Type`.
//   https://github.com/a2aproject/a2a-java/blob/v0.3.3.Final/server-common/src/main/java/io/a2a/server/tasks/BasePushNotificationSender.java#L74-L94

/** The names of its error classes, less the `Error` at their end. */
const ERROR_CLASSES: Partial<Record<ErrorCode, string>> = {
  PARSE_ERROR: 'JSONParse',
  INVALID_REQUEST: 'InvalidRequest',
  METHOD_NOT_FOUND: 'MethodNotFound',
  INVALID_PARAMS: 'InvalidParams',
  INTERNAL_ERROR: 'Internal',
  TASK_NOT_FOUND: 'TaskNotFound',
  TASK_NOT_CANCELABLE: 'TaskNotCancelable',
  PUSH_NOTIFICATION_NOT_SUPPORTED: 'PushNotificationNotSupported',
  UNSUPPORTED_OPERATION: 'UnsupportedOperation',
  CONTENT_TYPE_NOT_SUPPORTED: 'ContentTypeNotSupported',
  INVALID_AGENT_RESPONSE: 'InvalidAgentResponse',
  EXTENDED_AGENT_CARD_NOT_CONFIGURED: 'AuthenticatedExtendedCardNotConfigured',
};

/**
 * Over HTTP+JSON, its errors have a class in `error`, and no code.
 * https://github.com/a2aproject/a2a-java/blob/v0.3.3.Final/transport/rest/src/main/java/io/a2a/transport/rest/handler/RestHandler.java#L411-L424
 */
function errorClassIn(body: unknown): string | undefined {
  if (!isObject(body) || typeof body.error !== 'string') return undefined;
  return /^(?:io\.a2a|org\.a2aproject)\.[\w.]+\.(\w+)Error(?:_v0_3)?$/.exec(body.error)?.[1];
}

export function codeOfJavaError(body: unknown): ErrorCode | undefined {
  const name = errorClassIn(body);
  return (Object.keys(ERROR_CLASSES) as ErrorCode[]).find((code) => ERROR_CLASSES[code] === name);
}

/**
 * Whether its server refused a request while parsing it, so that nothing ran.
 * https://github.com/a2aproject/a2a-java/blob/v0.3.3.Final/transport/rest/src/main/java/io/a2a/transport/rest/handler/RestHandler.java#L235
 */
export function isJavaParseFailure(error: unknown): boolean {
  return hasCode(error, 'INVALID_PARAMS') && (error as Error).message.startsWith('Failed to parse request body: ');
}

export const javaErrorForm: ErrorForm = {
  // With no `error`, its client throws a NullPointerException.
  // https://github.com/a2aproject/a2a-java/blob/v0.3.3.Final/client/transport/rest/src/main/java/io/a2a/client/transport/rest/RestErrorMapper.java#L39
  restFields: ({ code }) => ({ error: code in ERROR_CLASSES ? `io.a2a.spec.${ERROR_CLASSES[code]}Error` : code }),
  // It looks for the class in the text, and failing that goes by the status, which several errors share.
  // https://github.com/a2aproject/a2a-java/blob/v0.3.3.Final/client/transport/grpc/src/main/java/io/a2a/client/transport/grpc/GrpcErrorMapper.java
  grpcPrefix: ({ code }) => (code in ERROR_CLASSES ? `${ERROR_CLASSES[code]}Error: ` : ''),
  // Of a stream that fails with a status, it keeps only the number.
  // https://github.com/a2aproject/a2a-java/blob/v0.3.3.Final/http-client/src/main/java/io/a2a/client/http/JdkA2AHttpClient.java#L185-L193
  fitsStream: ({ code }) => code in ERROR_CLASSES,
};

/** What a server does for its client on every binding. */
export const javaCallers: Interceptor = (call, next) => {
  if (call.operation !== 'getTask' && !call.onEvent) return next(call);
  if (!JAVA_CLIENT.test(getHeader(call.headers, 'user-agent') ?? '')) return next(call);
  if (call.operation !== 'getTask')
    return next({ ...call, onEvent: (event: StreamResponse) => call.onEvent?.(withSomePart(event)) } as typeof call);
  // 0.3 cannot leave the length out, and means "all" by 0.
  // https://github.com/a2aproject/a2a-java/blob/v0.3.3.Final/spec/src/main/java/io/a2a/spec/TaskQueryParams.java#L29-L31
  const isUnset = call.version === '0.3' && call.request.historyLength === 0;
  return next(isUnset ? { ...call, request: { ...call.request, historyLength: undefined } } : call);
};

/**
 * It fails on a chunk with no parts, which is how some agents end an artifact.
 * https://github.com/a2aproject/a2a-java/blob/v0.3.3.Final/spec/src/main/java/io/a2a/spec/Artifact.java#L21-L23
 */
function withSomePart(event: StreamResponse): StreamResponse {
  const { artifactUpdate: update } = event;
  if (update?.artifact.parts.length !== 0) return event;
  return { artifactUpdate: { ...update, artifact: { ...update.artifact, parts: [{ text: '' }] } } };
}
