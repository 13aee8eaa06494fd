import type { Translation } from '../wire/codec.js';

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
