import type { Operation } from '../model/operations.js';

/**
 * A field's number and type. A type is a scalar, an enum, a message, or `Struct`, `Value` or `Timestamp`.
 * `T[]` is repeated, `map<T>` has string keys, and `T?` is present even when it has its default value.
 */
export type ProtoField = readonly [number: number, type: string];

/** Messages by name, each with its fields by their JSON names. */
export type ProtoMessages = Record<string, Record<string, ProtoField>>;

export interface ProtoSchema {
  messages: ProtoMessages;
  /** Each enum's names, in the order of their numbers. */
  enums: Record<string, readonly string[]>;
}

export interface GrpcService extends ProtoSchema {
  name: string;
  methods: Record<Operation, readonly [name: string, request: string, response: string]>;
  published: PublishedNames;
}

/** What a published proto has that coding does not need. Reflection shows it. */
export interface PublishedNames {
  /** The names of messages, and of fields as `Message.field`, where they do not follow from ours. */
  names?: Record<string, string>;
  /** Each message's oneof: its name, then its fields. */
  oneofs?: Record<string, readonly string[]>;
  /** The names of requests, by method, where several methods share one of our messages. */
  requests?: Record<string, string>;
}

export function parseFieldType(type: string) {
  const [, mapOf, plain = '', suffix] = /^(?:map<(\w+)>|(\w+)(\[\]|\?)?)$/.exec(type) ?? [];
  return { name: mapOf ?? plain, isMap: mapOf !== undefined, isList: suffix === '[]', keepsDefault: suffix === '?' };
}

/** Fields that are numbered from 1 in the order given. */
export function inOrder(types: Record<string, string>): Record<string, ProtoField> {
  return Object.fromEntries(Object.entries(types).map(([name, type], index) => [name, [index + 1, type]]));
}

/** The messages that have the same numbers in every version. */
export const SHARED_MESSAGES: ProtoMessages = {
  Empty: {},
  Task: inOrder({
    id: 'string',
    contextId: 'string',
    status: 'TaskStatus',
    artifacts: 'Artifact[]',
    history: 'Message[]',
    metadata: 'Struct',
  }),
  TaskStatus: inOrder({ state: 'TaskState', message: 'Message', timestamp: 'Timestamp' }),
  TaskArtifactUpdateEvent: inOrder({
    taskId: 'string',
    contextId: 'string',
    artifact: 'Artifact',
    append: 'bool',
    lastChunk: 'bool',
    metadata: 'Struct',
  }),
  SendMessageResponse: inOrder({ task: 'Task', message: 'Message' }),
  StreamResponse: inOrder({
    task: 'Task',
    message: 'Message',
    statusUpdate: 'TaskStatusUpdateEvent',
    artifactUpdate: 'TaskArtifactUpdateEvent',
  }),
  PushConfigList: inOrder({ configs: 'TaskPushNotificationConfig[]', nextPageToken: 'string' }),
  AgentProvider: inOrder({ url: 'string', organization: 'string' }),
  AgentExtension: inOrder({ uri: 'string', description: 'string', required: 'bool', params: 'Struct' }),
  AgentCardSignature: inOrder({ protected: 'string', signature: 'string', header: 'Struct' }),
  SecurityRequirement: inOrder({ schemes: 'map<StringList>' }),
  StringList: inOrder({ list: 'string[]' }),
  SecurityScheme: inOrder({
    apiKeySecurityScheme: 'ApiKeyScheme',
    httpAuthSecurityScheme: 'HttpScheme',
    oauth2SecurityScheme: 'OAuth2Scheme',
    openIdConnectSecurityScheme: 'OpenIdScheme',
    mtlsSecurityScheme: 'MutualTlsScheme',
  }),
  ApiKeyScheme: inOrder({ description: 'string', location: 'string', name: 'string' }),
  HttpScheme: inOrder({ description: 'string', scheme: 'string', bearerFormat: 'string' }),
  OAuth2Scheme: inOrder({ description: 'string', flows: 'OAuthFlows', oauth2MetadataUrl: 'string' }),
  OpenIdScheme: inOrder({ description: 'string', openIdConnectUrl: 'string' }),
  MutualTlsScheme: inOrder({ description: 'string' }),
  // 0.3 lacks the device flow and `pkceRequired`, and its readers skip them.
  OAuthFlows: inOrder({
    authorizationCode: 'CodeFlow',
    clientCredentials: 'TokenFlow',
    implicit: 'ImplicitFlow',
    password: 'TokenFlow',
    deviceCode: 'DeviceFlow',
  }),
  CodeFlow: inOrder({
    authorizationUrl: 'string',
    tokenUrl: 'string',
    refreshUrl: 'string',
    scopes: 'map<string>',
    pkceRequired: 'bool',
  }),
  TokenFlow: inOrder({ tokenUrl: 'string', refreshUrl: 'string', scopes: 'map<string>' }),
  ImplicitFlow: inOrder({ authorizationUrl: 'string', refreshUrl: 'string', scopes: 'map<string>' }),
  DeviceFlow: inOrder({
    deviceAuthorizationUrl: 'string',
    tokenUrl: 'string',
    refreshUrl: 'string',
    scopes: 'map<string>',
  }),
};

export const SHARED_NAMES = {
  Configuration: 'SendMessageConfiguration',
  ApiKeyScheme: 'APIKeySecurityScheme',
  HttpScheme: 'HTTPAuthSecurityScheme',
  OAuth2Scheme: 'OAuth2SecurityScheme',
  OpenIdScheme: 'OpenIdConnectSecurityScheme',
  MutualTlsScheme: 'MutualTlsSecurityScheme',
  CodeFlow: 'AuthorizationCodeOAuthFlow',
  TokenFlow: 'ClientCredentialsOAuthFlow',
  ImplicitFlow: 'ImplicitOAuthFlow',
  DeviceFlow: 'DeviceCodeOAuthFlow',
};

const allFieldsOf = (message: string) => Object.keys(SHARED_MESSAGES[message] ?? {});

export const SHARED_ONEOFS = {
  SendMessageResponse: ['payload', ...allFieldsOf('SendMessageResponse')],
  StreamResponse: ['payload', ...allFieldsOf('StreamResponse')],
  SecurityScheme: ['scheme', ...allFieldsOf('SecurityScheme')],
  OAuthFlows: ['flow', ...allFieldsOf('OAuthFlows')],
};

export const SKILL_FIELDS = {
  id: 'string',
  name: 'string',
  description: 'string',
  tags: 'string[]',
  examples: 'string[]',
  inputModes: 'string[]',
  outputModes: 'string[]',
};
