import type { JsonObject } from './json.js';

/** The public description of an agent: what it does, where to call it, and how to authenticate. */
export interface AgentCard {
  /** The agent's name, for people to read. */
  name: string;
  /** What the agent does. */
  description: string;
  /** The addresses at which it can be called, with the preferred one first. */
  supportedInterfaces: AgentInterface[];
  /** The agent's own version, not the protocol's. */
  version: string;
  /** The optional features of A2A that it supports. */
  capabilities: AgentCapabilities;
  /** The media types that it accepts, unless a skill says otherwise. */
  defaultInputModes: string[];
  /** The media types that it produces, unless a skill says otherwise. */
  defaultOutputModes: string[];
  /** The kinds of work that it can do. */
  skills: AgentSkill[];
  /** The organization that runs it. */
  provider?: AgentProvider;
  /** The URL of its documentation. */
  documentationUrl?: string;
  /** The URL of its icon. */
  iconUrl?: string;
  /** The ways to authenticate, each under a name that `securityRequirements` can use. */
  securitySchemes?: Record<string, SecurityScheme>;
  /** Which schemes a caller must use. Meeting any one requirement is enough. */
  securityRequirements?: SecurityRequirement[];
  /** Signatures that prove who published the card. */
  signatures?: AgentCardSignature[];
}

/** One address of an agent, with the binding and protocol version that it serves there. */
export interface AgentInterface {
  url: string;
  /** `JSONRPC`, `HTTP+JSON`, `GRPC`, or the name of a custom binding. */
  protocolBinding: string;
  protocolVersion: string;
  tenant?: string;
}

/** The organization that runs an agent. */
export interface AgentProvider {
  organization: string;
  url: string;
}

/** The optional features of A2A that an agent supports. */
export interface AgentCapabilities {
  streaming?: boolean;
  pushNotifications?: boolean;
  extendedAgentCard?: boolean;
  extensions?: AgentExtension[];
  /** Not part of 1.0, so it is left out of a 1.0 card. */
  stateTransitionHistory?: boolean;
}

/** An extension of the protocol that an agent supports. If it is `required`, callers must request it by its `uri`. */
export interface AgentExtension {
  uri: string;
  description?: string;
  required?: boolean;
  params?: JsonObject;
}

/** One kind of work that an agent can do, described so that callers can choose an agent. */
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

/** A JSON Web Signature over an agent card. https://www.rfc-editor.org/rfc/rfc7515 */
export interface AgentCardSignature {
  protected: string;
  signature: string;
  header?: JsonObject;
}

/** One acceptable way to authenticate. A caller must satisfy every scheme named, each with its `list` of scopes. */
export interface SecurityRequirement {
  schemes: Record<string, { list?: string[] }>;
}

/** A way to authenticate, as a card declares it. Exactly one field is set. */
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

/** What every OAuth flow declares. `scopes` maps each scope's name to its description. */
export interface OAuthFlow {
  scopes: Record<string, string>;
  refreshUrl?: string;
}

/** The OAuth flow by which a caller obtains a token. Exactly one field is set. */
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
