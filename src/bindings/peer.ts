import type { HeaderMap } from '../model/service.js';
import type { Translation } from '../wire/codec.js';
import { header, VERSION_HEADER } from './headers.js';

const PYTHON = /python|uvicorn|hypercorn|granian|daphne/i;

export type PeerTraits = Pick<Translation, 'base64Twice' | 'rejectsUnknown'>;

/**
 * How a peer treats protobuf's JSON, going by its `User-Agent` or `Server` header. The content cannot tell:
 * a file that is itself base64 looks just like one that was encoded twice.
 */
export function peerTraits(identity: string | undefined, base64Twice: boolean | undefined): PeerTraits {
  const isPython = identity !== undefined && PYTHON.test(identity);
  return { base64Twice: base64Twice ?? isPython, rejectsUnknown: isPython };
}

/** Go's 0.3 SDK encodes twice, too. It has only gRPC, and unlike the later one it states no version. */
export function callerTraits(headers: HeaderMap, base64Twice: boolean | undefined): PeerTraits {
  const userAgent = header(headers, 'user-agent');
  const isGo03 = userAgent?.includes('grpc-go') && headers[VERSION_HEADER] === undefined;
  return peerTraits(userAgent, base64Twice ?? (isGo03 || undefined));
}

/** `notFoundText` is how the agent words an unknown task, if it gives no details as later SDKs do.
 * Python and Go each have their own way. */
export function grpcAgentTraits(cardServer: string | undefined, notFoundText: string): PeerTraits {
  return {
    base64Twice: PYTHON.test(cardServer ?? '') || /^TaskNotFoundError: |(^|: )task not found$/.test(notFoundText),
  };
}
