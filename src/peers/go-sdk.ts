import { mapValues, objectsIn } from '../model/fields.js';
import type { Fields } from '../model/json.js';
import { isObject } from '../model/json.js';
import { BINDING_NAMES } from '../model/operations.js';
import type { Peer } from './peer.js';
import type { CardFault, StockClient } from './stock-client.js';
import {
  addressIn03Card,
  addressIn10Card,
  findUnreadableScheme,
  findWrongType,
  hasKnownType,
  isWrappedScheme,
} from './stock-client.js';

const CARD_HEADERS = { 'user-agent': 'Go-http-client/1.1 (a2a-interop check)' };

/** `a2a-go` 0.3, which has no HTTP+JSON. */
export const goSdk03: Peer = {
  // Unlike 2.x, it states no version.
  isCaller: ({ userAgent, statedVersion }) => userAgent.includes('grpc-go') && statedVersion === undefined,
  // https://github.com/a2aproject/a2a-go/blob/v0.3.15/a2a/errors.go#L40
  isAgent: ({ notFoundText }) => /(^|: )task not found$/.test(notFoundText),
  // https://github.com/a2aproject/a2a-go/blob/v0.3.15/a2apb/pbconv/to_proto.go#L320
  traits: { base64Twice: true },
};

export const go03StockClient: StockClient = {
  // https://github.com/a2aproject/a2a-go/blob/v0.3.15/a2a/auth.go#L50-L83
  name: 'Go a2a-go 0.3',
  version: '0.3',
  bindings: ['JSONRPC', 'GRPC'],
  cardHeaders: CARD_HEADERS,
  faultIn: (card) => findWrongType(card) ?? findUnreadableScheme(card, hasKnownType, 'has no type that 0.3 knows'),
  addressIn: (card, binding) => addressIn03Card({ preferredTransport: '', ...card }, binding),
};

/** `a2a-go` 2.x, which speaks 1.0. */
export const goSdk2: Peer = {
  // It asks for the card with no version.
  // https://github.com/a2aproject/a2a-go/blob/v2.3.1/a2aclient/agentcard/resolver.go#L82-L99
  isCaller: ({ userAgent, statedVersion }) => userAgent.startsWith('Go-http-client') && statedVersion === undefined,
  // It sends no credentials unless the card has `securityRequirements`.
  // https://github.com/a2aproject/a2a-go/blob/v2.3.1/a2aclient/auth.go#L68-L70
  // It reads their scopes only as bare arrays, which is not the spec's form.
  // https://github.com/a2aproject/a2a-go/blob/v2.3.1/a2a/auth.go#L48-L80
  cardFields: ({ securityRequirements }) =>
    securityRequirements && {
      securityRequirements: securityRequirements.map(({ schemes }) => ({
        schemes: mapValues(schemes, ({ list = [] }) => list),
      })),
    },
};

export const go2StockClient: StockClient = {
  name: 'Go a2a-go 2.x',
  version: '1.0',
  bindings: BINDING_NAMES,
  cardHeaders: CARD_HEADERS,
  faultIn: (card) =>
    findWrongType(card) ??
    findUnreadableScheme(card, isWrappedScheme, 'is not in the form of 1.0') ??
    findListedScopes(card),
  addressIn: addressIn10Card,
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

function findListedScopes(card: Fields): CardFault | undefined {
  const requirements = [card, ...objectsIn(card.skills)].flatMap((holder) => objectsIn(holder.securityRequirements));
  const hasLists = requirements.some(({ schemes }) => isObject(schemes) && Object.values(schemes).some(isObject));
  return hasLists
    ? { about: 'security', reason: "it cannot read securityRequirements in the spec's own form", isSdksOwn: true }
    : undefined;
}
