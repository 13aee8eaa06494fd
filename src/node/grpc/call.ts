import { writeExtensions } from '../../bindings/headers.js';
import { Reservation } from '../../model/budget.js';
import { A2aError, toA2aError } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import { getHeader, VERSION_HEADER } from '../../model/headers.js';
import type { Fields } from '../../model/json.js';
import { isStreaming, OPERATION_NAMES } from '../../model/operations.js';
import { dropUnsetPageSize } from '../../peers/go-sdk.js';
import type { Endpoint } from '../../server/endpoint.js';
import { refuseCall } from '../../server/endpoint.js';
import type { Router } from '../../server/http/router.js';
import { errorFormOf, readStatedVersion } from '../../server/negotiation.js';
import { MODEL_VERSION, requireVersion, VERSIONS } from '../../wire/versions.js';
import { type GrpcStream, PREFIX_BYTES } from './framing.js';
import { methodOf } from './methods.js';
import { writeStatus } from './status.js';

export interface GrpcServing {
  router: Router;
  /** The HTTP address on a host name, for the extended card. */
  httpUrl(hostname: string): string;
}

const GRPC_METHODS = new Map(
  VERSIONS.flatMap((version) =>
    OPERATION_NAMES.map((operation) => ({ version, operation, ...methodOf(version, operation) })),
  ).map((method) => [method.path, method]),
);

/** One A2A call over gRPC, from its message to its status. */
export async function serveGrpcCall(
  { router, httpUrl }: GrpcServing,
  stream: GrpcStream,
  headers: HeaderMap,
  signal: AbortSignal,
): Promise<void> {
  const method = GRPC_METHODS.get(String(headers[':path']));
  if (!method)
    return stream.end(
      undefined,
      writeStatus(new A2aError('METHOD_NOT_FOUND', 'Unknown service or method'), MODEL_VERSION),
    );
  const { settings } = router;
  const { version, operation, proto } = method;
  const encode = (json: unknown) => proto.encode(method.response, json, settings.counters.recordLoss, PREFIX_BYTES);
  stream.replyHeaders[VERSION_HEADER] = version.id;

  const reservation = new Reservation(settings.budget);
  let agentPath = '';
  let handling: Promise<unknown>;
  try {
    const params = proto.decode(
      method.request,
      await stream.read(settings.limits.maxBodyBytes),
      settings.limits.maxDepth,
    );
    dropUnsetPageSize(params);
    const endpoint = findEndpoint(router, params, headers);
    agentPath = endpoint.path;
    // The service fixes the dialect. Metadata matters only if it names a version that nobody here speaks.
    requireVersion(version.id, settings.versions);
    requireVersion(readStatedVersion(headers, '') ?? version.id);
    const publicUrl = () =>
      (settings.publicUrl ?? httpUrl(String(headers[':authority']).replace(/:\d+$/, ''))).replace(/\/+$/, '') +
      agentPath;
    handling = endpoint.handle({
      operation,
      decoded: { operation, params, impliedVersion: version },
      protocol: version,
      version: version.id,
      binding: 'GRPC',
      headers,
      query: '',
      signal,
      caller: undefined,
      incoming: {
        headers,
        query: '',
        native: undefined,
        untranslatable: undefined,
        publicUrl,
        waitUntil: undefined,
        reservation,
        answerHeaders: stream.replyHeaders,
        onAgentHeaders: undefined,
      },
      onReply: ({ extensions }) => writeExtensions(stream.replyHeaders, extensions, version),
      writeEvent: (event) => stream.write(encode(event)),
      writeResult: (result) => stream.end(isStreaming(operation) ? undefined : encode(result)),
    });
  } catch (failure) {
    handling = refuseCall(
      settings,
      agentPath,
      { operation, version: version.id, binding: 'GRPC', headers, signal },
      failure,
    );
  }
  try {
    await handling;
  } catch (failure) {
    const error = toA2aError(failure);
    const status = writeStatus(error, version);
    const prefix = errorFormOf(version.grpc.codec, headers)?.grpcPrefix(error) ?? '';
    stream.end(undefined, { ...status, text: prefix + status.text });
  } finally {
    reservation.release();
  }
}

/** gRPC has no path to tell agents apart by. Among several, the tenant or the metadata `a2a-agent` gives the path. */
function findEndpoint({ endpoints }: Router, params: Fields, headers: HeaderMap): Endpoint {
  const path = getHeader(headers, 'a2a-agent') ?? params.tenant ?? '';
  const endpoint = endpoints.length === 1 ? endpoints[0] : endpoints.find((candidate) => candidate.path === path);
  if (!endpoint)
    throw new A2aError(
      'INVALID_PARAMS',
      "This server has several agents. Send the tenant of the agent's gRPC interface, or its path in the metadata a2a-agent",
    );
  if (params.tenant === endpoint.path) delete params.tenant;
  return endpoint;
}
