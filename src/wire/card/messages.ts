import { inOrder, type ProtoMessages } from '../protobuf.js';

/** The parts of a card that have the same numbers in every version. Signatures go by them, as gRPC does. */
export const SHARED_CARD_MESSAGES: ProtoMessages = {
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

export const SKILL_FIELDS = {
  id: 'string',
  name: 'string',
  description: 'string',
  tags: 'string[]',
  examples: 'string[]',
  inputModes: 'string[]',
  outputModes: 'string[]',
};
