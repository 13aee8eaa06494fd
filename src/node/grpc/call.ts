import { writeExtensions } from '../../bindings/headers.js';
import { A2aError, errorWithTaskId, hasCode, toA2aError } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import { getHeader, VERSION_HEADER } from '../../model/headers.js';
import type { Fields } from '../../model/json.js';
import { ANSWER_FACTOR } from '../../model/limits.js';
import { isStreaming, OPERATION_NAMES, runsTask } from '../../model/operations.js';
import { dropUnsetPageSize } from '../../peers/go-sdk.js';
import { clientAddressOf } from '../../server/client-address.js';
import type { Endpoint } from '../../server/endpoint.js';
import { refuseCall } from '../../server/endpoint.js';
import type { Router } from '../../server/http/router.js';
import { errorFormOf, readStatedVersion } from '../../server/negotiation.js';
import type { ServerSettings } from '../../server/settings.js';
import { requireVersion, VERSIONS } from '../../wire/versions.js';
import { PREFIX_BYTES } from './messages.js';
import { methodOf } from './methods.js';
import type { GrpcStream } from './server-stream.js';
import { ChunkJoiner } from './surrogates.js';
import { taskIdOfJson } from './task-id.js';
import { errorTrailers } from './trailers.js';
import { ValueCounter } from './values.js';

export interface GrpcServing {
  router: Router;
  /** The HTTP address on a host name, for the extended card. */
  httpUrl(hostname: string): string;
}

const METHODS = VERSIONS.flatMap((version) =>
  OPERATION_NAMES.map((operation) => ({ version, operation, ...methodOf(version, operation) })),
);
type Method = (typeof METHODS)[number];
export const A2A_METHODS = new Map(METHODS.map((method) => [method.path, method]));

/** One A2A call over gRPC, from its message to its status. */
export async function serveGrpcCall(
  { router, httpUrl }: GrpcServing,
  method: Method,
  stream: GrpcStream,
  signal: AbortSignal,
): Promise<void> {
  const { settings } = router;
  const { headers, reservation } = stream;
  const { version, operation } = method;
  const encode = (json: unknown) => encodeAnswer(method, json, settings);
  const chunks = isStreaming(operation) ? new ChunkJoiner(settings.counters.recordLoss) : undefined;
  stream.replyHeaders[VERSION_HEADER] = version.id;

  const client = { address: () => clientAddressOf(headers, stream.remoteAddress, settings.trustProxy) };
  let agentPath = '';
  let handling: Promise<unknown>;
  try {
    const params = await readParams(method, stream, settings);
    dropUnsetPageSize(params);
    const endpoint = findEndpoint(router, params, headers);
    agentPath = endpoint.path;
    // The gRPC service decides the version. The metadata matters only if it names a version that is not supported.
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
      client,
      caller: undefined,
      incoming: {
        headers,
        query: '',
        native: undefined,
        untranslatable: undefined,
        publicUrl,
        waitUntil: undefined,
        reservation,
        record: undefined,
        answerHeaders: stream.replyHeaders,
        onAgentHeaders: undefined,
      },
      onReply({ extensions }) {
        reservation.isOwed = runsTask(operation);
        writeExtensions(stream.replyHeaders, extensions, version);
      },
      writeEvent: (event) => stream.write(encode(chunks?.join(event))),
      writeResult: (result) => stream.end(chunks ? undefined : encode(result)),
    });
  } catch (failure) {
    handling = refuseCall(
      settings,
      agentPath,
      { operation, version: version.id, binding: 'GRPC', headers, signal, client, answerHeaders: stream.replyHeaders },
      failure,
    );
  }
  try {
    await handling;
  } catch (failure) {
    const error = toA2aError(failure);
    const prefix = errorFormOf(version.grpc.codec, headers)?.grpcPrefix(error) ?? '';
    stream.fail(errorTrailers(error, version, prefix));
  } finally {
    chunks?.end();
  }
}

/** Apart from `serveGrpcCall`, so that an open stream does not hold on to its request's bytes. */
async function readParams({ proto, request }: Method, stream: GrpcStream, settings: ServerSettings): Promise<Fields> {
  const { limits, budget, maxRequestBytes } = settings;
  const { reservation } = stream;
  // Protobuf's values are all built, where JSON's payloads stay raw. They count twice, since the agent gets a copy.
  const values = new ValueCounter(limits.maxValues, budget, (bytes) => reservation.hold(reservation.held + 2 * bytes));
  const params = proto.decode(request, await stream.read(maxRequestBytes), limits.maxDepth, values);
  values.chargeRest();
  return params;
}

function encodeAnswer(
  { proto, response }: Method,
  json: unknown,
  { limits, budget, counters }: ServerSettings,
): Buffer {
  const values = new ValueCounter(limits.maxValues * ANSWER_FACTOR, budget);
  try {
    return proto.encode(response, json, counters.recordLoss, PREFIX_BYTES, values);
  } catch (error) {
    if (!hasCode(error, 'TOO_LARGE')) throw error;
    const message = `The agent's answer cannot be written as protobuf: ${(error as Error).message}`;
    throw errorWithTaskId(new A2aError('INVALID_AGENT_RESPONSE', message), taskIdOfJson(json));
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
