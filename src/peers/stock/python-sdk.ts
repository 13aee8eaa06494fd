import { camelCase, objectsIn } from '../../model/fields.js';
import type { Fields } from '../../model/json.js';
import { BINDING_NAMES } from '../../model/operations.js';
import { PYTHON_READ_TIMEOUT_MS } from '../python-sdk.js';
import type { AnswerRules, JsonRules } from './answer-rules.js';
import type { CardFault, StockClient } from './client.js';
import {
  addressIn03Card,
  addressIn10Card,
  findUnreadableScheme,
  findWrongType,
  hasKnownType,
  isFlatScheme,
} from './client.js';

/** The defaults of httpx, and the parser of httpx-sse. */
const HTTPX = {
  followsRedirects: false,
  silenceLimitMs: PYTHON_READ_TIMEOUT_MS,
  dataLines: 'joined',
  isStrictSse: true,
} as const;

/** What protobuf's `ParseDict` does. */
const PROTOBUF: JsonRules = {
  takesSnakeCase: true,
  takesEnumNumbers: true,
  refuses: [
    'wrong-type',
    'null-item',
    'unknown-state',
    'unknown-role',
    'bad-timestamp',
    'several-contents',
    'unknown-field',
  ],
};

// https://github.com/a2aproject/a2a-python/blob/v0.3.26/src/a2a/types.py
const PYDANTIC: JsonRules = {
  kinds: 'inferred',
  takesSnakeCase: true,
  takesBooleanWords: true,
  refuses: ['wrong-type', 'null-item', 'unknown-state', 'unknown-role', 'no-payload', 'empty-part'],
  required: {
    Task: ['id', 'contextId', 'status'],
    TaskStatus: ['state'],
    Message: ['messageId', 'role', 'parts'],
    Artifact: ['artifactId', 'parts'],
    TaskStatusUpdateEvent: ['taskId', 'contextId', 'status', 'final'],
    TaskArtifactUpdateEvent: ['taskId', 'contextId', 'artifact'],
  },
};

const ANSWERS_0_3: AnswerRules = {
  // https://github.com/a2aproject/a2a-python/blob/v0.3.26/src/a2a/client/transports/jsonrpc.py#L139
  http: { ...HTTPX, unlabelledStream: 'refused' },
  jsonRpc: { id: 'string', accept: '*/*' },
  // https://github.com/a2aproject/a2a-python/blob/v0.3.26/src/a2a/utils/proto_utils.py#L1061
  json: (binding) =>
    binding === 'JSONRPC' ? PYDANTIC : { ...PROTOBUF, refuses: [...PROTOBUF.refuses, 'no-payload', 'empty-part'] },
  // https://github.com/a2aproject/a2a-python/blob/v0.3.26/src/a2a/client/base_client.py#L139
  stopsAtMessage: true,
  // https://github.com/a2aproject/a2a-python/blob/v0.3.26/src/a2a/client/client_task_manager.py#L69
  tracksTask: true,
};

const ANSWERS_1_X: AnswerRules = {
  // https://github.com/a2aproject/a2a-python/blob/v1.1.0/src/a2a/client/transports/http_helpers.py
  http: { ...HTTPX, unlabelledStream: 'one-event' },
  jsonRpc: { id: 'string', accept: '*/*' },
  json: () => ({ ...PROTOBUF, unknownFieldNote: 'a2a-sdk 1.1.0 refuses such a field, and 1.4.1 skips it' }),
  // https://github.com/a2aproject/a2a-python/blob/v1.1.0/src/a2a/client/base_client.py#L134
  stopsAtMessage: true,
};

export const pythonStockClients: readonly StockClient[] = [
  {
    // https://github.com/a2aproject/a2a-python/blob/v0.3.26/src/a2a/types.py#L1723
    name: 'Python a2a-sdk 0.3',
    version: '0.3',
    bindings: BINDING_NAMES,
    cardHeaders: {},
    faultIn(json) {
      const card = withCamelCaseKeys(json);
      const canRead = (scheme: Fields) => !isFlatScheme(scheme) || hasKnownType(scheme);
      return (
        findMissingField(card) ??
        findWrongType(card) ??
        findUnreadableScheme(card, canRead, 'has no type that 0.3 knows')
      );
    },
    canUseScheme: isFlatScheme,
    addressIn: (card, binding) => addressIn03Card(withCamelCaseKeys(card), binding),
    answers: ANSWERS_0_3,
  },
  {
    // https://github.com/a2aproject/a2a-python/blob/v1.1.0/src/a2a/client/card_resolver.py#L21-L123
    name: 'Python a2a-sdk 1.x',
    version: '1.0',
    bindings: BINDING_NAMES,
    cardHeaders: { 'a2a-version': '1.0' },
    faultIn: (card) => findWrongType(withCamelCaseKeys(card)),
    addressIn: (card, binding) => addressIn10Card(withCamelCaseKeys(card), binding),
    answers: ANSWERS_1_X,
  },
];

/** It takes snake_case too. */
function withCamelCaseKeys(card: Fields): Fields {
  const renamed = (fields: Fields) =>
    Object.fromEntries(Object.entries(fields).map(([key, value]) => [camelCase(key), value]));
  const { supportedInterfaces, ...rest } = renamed(card);
  return { ...rest, supportedInterfaces: objectsIn(supportedInterfaces).map(renamed) };
}

function findMissingField(card: Fields): CardFault | undefined {
  const lacks = (path: string, fields: Fields, names: string[]) =>
    names.filter((name) => fields[name] == null).map((name) => path + name);
  const [missing] = [
    ...lacks('', card, [
      'url',
      'name',
      'description',
      'version',
      'capabilities',
      'defaultInputModes',
      'defaultOutputModes',
      'skills',
    ]),
    ...objectsIn(card.skills).flatMap((skill, index) =>
      lacks(`skills[${index}].`, skill, ['id', 'name', 'description', 'tags']),
    ),
    ...objectsIn([card.provider]).flatMap((provider) => lacks('provider.', provider, ['organization', 'url'])),
  ];
  return missing ? { about: 'card', reason: `${missing} is missing` } : undefined;
}
