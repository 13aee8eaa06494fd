import { isObject } from '../../model/json.js';
import { BINDING_NAMES } from '../../model/operations.js';
import type { AnswerRules } from './answer-rules.js';
import type { StockClient } from './client.js';
import { addressIn03Card, addressIn10Card, isFlatScheme, isWrappedScheme } from './client.js';

const ANSWERS_0_3: AnswerRules = {
  // https://github.com/a2aproject/a2a-js/blob/v0.3.14/src/sse_utils.ts
  http: { followsRedirects: true, unlabelledStream: 'refused', dataLines: 'last' },
  // https://github.com/a2aproject/a2a-js/blob/v0.3.14/src/client/transports/json_rpc_transport.ts
  jsonRpc: { id: 'number', checksId: 'same', failsOnNullError: true },
  json: (binding) =>
    binding === 'JSONRPC'
      ? { kinds: 'unchecked', refuses: [] }
      : // https://github.com/a2aproject/a2a-js/blob/v0.3.14/src/types/converters/from_proto.ts
        {
          takesEnumNumbers: true,
          refuses: ['null-item', 'no-payload', 'empty-part', 'unknown-role'],
          required: { Task: ['status'], TaskStatusUpdateEvent: ['status'], Message: ['role'] },
        },
};

const ANSWERS_1_X: AnswerRules = {
  // https://github.com/a2aproject/a2a-js/blob/v1.3.0/src/sse_utils.ts
  http: { followsRedirects: true, unlabelledStream: 'refused', dataLines: 'joined' },
  // https://github.com/a2aproject/a2a-js/blob/v1.3.0/src/client/transports/json_rpc_transport.ts
  jsonRpc: { id: 'number', checksId: 'same', failsOnNullError: true, needsVersion: true },
  // Its generated readers refuse next to nothing: what they do not know comes out empty.
  json: () => ({ takesSnakeCase: true, takesEnumNumbers: true, refuses: ['null-item'] }),
};

export const jsStockClients: readonly StockClient[] = [
  {
    // https://github.com/a2aproject/a2a-js/blob/v0.3.14/src/client/factory.ts#L99-L121
    name: 'JavaScript @a2a-js/sdk 0.3',
    version: '0.3',
    bindings: BINDING_NAMES,
    cardHeaders: {},
    faultIn: () => undefined,
    canUseScheme: isFlatScheme,
    addressIn: (card, binding) =>
      addressIn03Card(card, binding) ??
      addressIn03Card({ ...card, preferredTransport: String(card.preferredTransport).toUpperCase() }, binding),
    answers: ANSWERS_0_3,
  },
  {
    // https://github.com/a2aproject/a2a-js/blob/v1.0.1/src/client/factory.ts#L104-L131
    name: 'JavaScript @a2a-js/sdk 1.x',
    version: '1.0',
    bindings: BINDING_NAMES,
    cardHeaders: { 'a2a-version': '1.0' },
    faultIn: () => undefined,
    canUseScheme: (scheme) => isWrappedScheme(scheme) || isObject(scheme.scheme),
    addressIn: addressIn10Card,
    answers: ANSWERS_1_X,
  },
];
