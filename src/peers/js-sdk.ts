import { hasCode } from '../model/errors.js';
import { omit } from '../model/fields.js';
import type { Fields } from '../model/json.js';
import { isObject } from '../model/json.js';
import type { Peer, PeerClient } from './peer.js';

/** `@a2a-js/sdk`. Its requests name only the runtime. This package is taken for it too, as it encodes files alike. */
export const jsSdk: Peer = {
  // No other SDK puts JSON-RPC's code in an error on HTTP+JSON, or the task's id in this text.
  isAgent: ({ errorBody, notFoundText }) =>
    (isObject(errorBody) && Number(errorBody.code) <= -32000) || notFoundText.startsWith('Task not found: '),
  traits: { base64Twice: false },
  errorWordings: [
    // https://github.com/a2aproject/a2a-js/blob/v0.3.14/src/server/request_handler/default_request_handler.ts#L106-L111
    { code: 'INVALID_REQUEST', text: /in (a )?terminal state/i, means: 'UNSUPPORTED_OPERATION' },
    // https://github.com/a2aproject/a2a-js/blob/v0.3.14/src/server/request_handler/default_request_handler.ts#L486-L504
    { code: 'INTERNAL_ERROR', text: /push notification config.* not found/i, means: 'TASK_NOT_FOUND' },
  ],
};

export const jsClient: PeerClient = {
  isCaller: ({ userAgent }) => /^(node|undici|Bun|Deno|Mozilla|a2a-interop)\b|grpc-node/.test(userAgent),
  sdk: jsSdk,
};

/**
 * 1.x serves cards with its in-memory form of a choice, `{ $case, value }`. This gives the JSON that was meant.
 * https://github.com/a2aproject/a2a-js/blob/v1.0.1/src/server/express/agent_card_handler.ts#L75
 */
export function readLeakedOneof(json: unknown): Fields | undefined {
  return isObject(json) && typeof json.$case === 'string' ? { [json.$case]: json.value } : undefined;
}

/**
 * 1.x loses the security schemes of a card that it has already parsed, so its signature does not cover them.
 * https://github.com/a2aproject/a2a-js/blob/v1.0.1/src/signature.ts#L188-L191
 */
export function signedFormOfJsSdk(card: Fields): Fields {
  return omit(card, 'securitySchemes');
}

/**
 * Over HTTP+JSON, 0.3 calls every refusal of a stream an internal error.
 * https://github.com/a2aproject/a2a-js/blob/v0.3.14/src/server/express/rest_handler.ts#L191
 */
export function mayHideStreamRefusal(error: unknown): boolean {
  return hasCode(error, 'INTERNAL_ERROR');
}
