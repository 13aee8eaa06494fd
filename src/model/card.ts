import type { JsonObject } from './json.js';

export interface AgentCard {
  name: string;
  description: string;
  /** Best first. */
  supportedInterfaces: AgentInterface[];
  /** The agent's own version, not the protocol's. */
  version: string;
  capabilities: AgentCapabilities;
  defaultInputModes: string[];
  defaultOutputModes: string[];
  skills: AgentSkill[];
  provider?: AgentProvider;
  documentationUrl?: string;
  iconUrl?: string;
  securitySchemes?: Record<string, SecurityScheme>;
  /** Alternatives: a caller meets any one of them. */
  securityRequirements?: SecurityRequirement[];
  signatures?: AgentCardSignature[];
}

export interface AgentInterface {
  url: string;
  /** `JSONRPC`, `HTTP+JSON`, `GRPC`, or the name of a custom binding. */
  protocolBinding: string;
  protocolVersion: string;
  tenant?: string;
}

export interface AgentProvider {
  organization: string;
  url: string;
}

export interface AgentCapabilities {
  streaming?: boolean;
  pushNotifications?: boolean;
  extendedAgentCard?: boolean;
  extensions?: AgentExtension[];
  /** Not part of 1.0, so it is left out of a 1.0 card. */
  stateTransitionHistory?: boolean;
}

export interface AgentExtension {
  uri: string;
  description?: string;
  required?: boolean;
  params?: JsonObject;
}

export interface AgentSkill {
  id: string;
  name: string;
  description: string;
  tags: string[];
  examples?: string[];
  inputModes?: string[];
  outputModes?: string[];
  securityRequirements?: SecurityRequirement[];
}

export interface AgentCardSignature {
  protected: string;
  signature: string;
  header?: JsonObject;
}

/** Every scheme named is needed, each with its scopes. */
export interface SecurityRequirement {
  schemes: Record<string, { list?: string[] }>;
}

/** Holds exactly one of its fields. */
export interface SecurityScheme {
  apiKeySecurityScheme?: { location: 'header' | 'query' | 'cookie'; name: string; description?: string };
  httpAuthSecurityScheme?: { scheme: string; bearerFormat?: string; description?: string };
  oauth2SecurityScheme?: { flows: OAuthFlows; oauth2MetadataUrl?: string; description?: string };
  openIdConnectSecurityScheme?: { openIdConnectUrl: string; description?: string };
  mtlsSecurityScheme?: { description?: string };
}

/** Each 1.0 wrapper, with the OpenAPI `type` that 0.3 uses in its place. */
export const SCHEME_TYPES: Record<keyof SecurityScheme, string> = {
  apiKeySecurityScheme: 'apiKey',
  httpAuthSecurityScheme: 'http',
  oauth2SecurityScheme: 'oauth2',
  openIdConnectSecurityScheme: 'openIdConnect',
  mtlsSecurityScheme: 'mutualTLS',
};

export interface OAuthFlow {
  scopes: Record<string, string>;
  refreshUrl?: string;
}

/** Holds exactly one of its fields. */
export interface OAuthFlows {
  authorizationCode?: OAuthFlow & { authorizationUrl: string; tokenUrl: string; pkceRequired?: boolean };
  clientCredentials?: OAuthFlow & { tokenUrl: string };
  implicit?: OAuthFlow & { authorizationUrl: string };
  password?: OAuthFlow & { tokenUrl: string };
  deviceCode?: OAuthFlow & { deviceAuthorizationUrl: string; tokenUrl: string };
}

export const CARD_PATH = '/.well-known/agent-card.json';
/** Where clients look that are older than 0.3. */
export const EARLIER_CARD_PATH = '/.well-known/agent.json';

/** For reading a card whose interfaces do not matter, because the server puts its own in their place. */
export const PLACEHOLDER_INTERFACES: readonly AgentInterface[] = [
  { url: 'http://localhost/', protocolBinding: 'JSONRPC', protocolVersion: '1.0' },
];
