import { mapValues } from '../model/fields.js';
import type { Fields } from '../model/json.js';
import { isObject } from '../model/json.js';
import type { Peer, PeerClient } from './peer.js';

/** `a2a-go` 0.3, which has no HTTP+JSON. */
export const goSdk03: Peer = {
  // https://github.com/a2aproject/a2a-go/blob/v0.3.15/a2a/errors.go#L40
  isAgent: ({ notFoundText }) => /(^|: )task not found$/.test(notFoundText),
  // https://github.com/a2aproject/a2a-go/blob/v0.3.15/a2apb/pbconv/to_proto.go#L320
  traits: { base64Twice: true },
};

export const goClient03: PeerClient = {
  // Unlike 2.x, it states no version.
  isCaller: ({ userAgent, statedVersion }) => userAgent.includes('grpc-go') && statedVersion === undefined,
  sdk: goSdk03,
};

/** `a2a-go` 2.x, which speaks 1.0. */
export const goClient2: PeerClient = {
  // It asks for the card with no version.
  // https://github.com/a2aproject/a2a-go/blob/v2.3.1/a2aclient/agentcard/resolver.go#L82-L99
  isCaller: ({ userAgent, statedVersion }) => userAgent.startsWith('Go-http-client') && statedVersion === undefined,
  // It sends no credentials unless the card has `securityRequirements`.
  // https://github.com/a2aproject/a2a-go/blob/v2.3.1/a2aclient/auth.go#L68-L70
  // It reads their scopes only as bare arrays, and fails on the spec's form, which every other client gets.
  // https://github.com/a2aproject/a2a-go/blob/v2.3.1/a2a/auth.go#L48-L80
  cardFields: ({ securityRequirements }) =>
    securityRequirements && {
      securityRequirements: securityRequirements.map(({ schemes }) => ({
        schemes: mapValues(schemes, ({ list = [] }) => list),
      })),
    },
};

/**
 * It sends an error in a stream as an event like any other, so only the body tells.
 * https://github.com/a2aproject/a2a-go/blob/v2.3.1/internal/sse/sse.go#L77-L87
 */
export function isUnnamedErrorEvent(json: unknown): boolean {
  return isObject(json) && (json.error != null || (typeof json.code === 'number' && typeof json.message === 'string'));
}

/**
 * Over gRPC it sends a page size of 0 when its user has named none. No other meaning of 0 is valid.
 * https://github.com/a2aproject/a2a-go/blob/v2.7.0/a2apb/v1/pbconv/to_proto.go#L475-L480
 */
export function dropUnsetPageSize(params: Fields): void {
  if (params.pageSize === 0) delete params.pageSize;
}
