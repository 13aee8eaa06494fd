import { objectsIn } from '../../model/fields.js';
import type { Fields } from '../../model/json.js';
import { isObject } from '../../model/json.js';
import { BINDING_NAMES } from '../../model/operations.js';
import type { AnswerRules, Flaw } from './answer-rules.js';
import type { CardFault, StockClient } from './client.js';
import {
  addressIn03Card,
  addressIn10Card,
  findUnreadableScheme,
  findWrongType,
  hasKnownType,
  isWrappedScheme,
} from './client.js';

const CARD_HEADERS = { 'user-agent': 'Go-http-client/1.1 (a2a-interop check)' };

const TRANSPORT: Omit<AnswerRules, 'json'> = {
  // https://github.com/a2aproject/a2a-go/blob/v2.3.1/internal/sse/sse.go#L90
  http: {
    followsRedirects: true,
    needsStatus200: true,
    unlabelledStream: 'read',
    dataLines: 'each',
    readsFirstValue: true,
  },
  // https://github.com/a2aproject/a2a-go/blob/v2.3.1/a2aclient/jsonrpc.go#L108
  jsonRpc: { id: 'string', accept: null, checksId: 'type' },
};

/** Its states and roles are plain strings, so any passes. */
const REFUSED: readonly Flaw[] = ['wrong-type', 'bad-timestamp', 'no-payload', 'empty-part', 'several-contents'];

export const go03StockClient: StockClient = {
  // https://github.com/a2aproject/a2a-go/blob/v0.3.15/a2a/auth.go#L50-L83
  name: 'Go a2a-go 0.3',
  version: '0.3',
  bindings: ['JSONRPC', 'GRPC'],
  cardHeaders: CARD_HEADERS,
  faultIn: (card) => findWrongType(card) ?? findUnreadableScheme(card, hasKnownType, 'has no type that 0.3 knows'),
  addressIn: (card, binding) => addressIn03Card({ preferredTransport: '', ...card }, binding),
  answers: {
    ...TRANSPORT,
    // https://github.com/a2aproject/a2a-go/blob/v0.3.15/a2a/core.go#L87
    json: () => ({ kinds: 'required', refuses: REFUSED }),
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
  answers: {
    ...TRANSPORT,
    // https://github.com/a2aproject/a2a-go/blob/v2.3.1/a2a/core.go#L121
    json: () => ({ refuses: REFUSED }),
  },
};

function findListedScopes(card: Fields): CardFault | undefined {
  const requirements = [card, ...objectsIn(card.skills)].flatMap((holder) => objectsIn(holder.securityRequirements));
  const hasLists = requirements.some(({ schemes }) => isObject(schemes) && Object.values(schemes).some(isObject));
  return hasLists
    ? { about: 'security', reason: "it cannot read securityRequirements in the spec's own form", isSdkLimitation: true }
    : undefined;
}
