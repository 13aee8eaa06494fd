import type { AgentCard, AgentSkill } from '../../model/card.js';
import { parseJson } from '../../model/json/parse.js';
import type { Fields } from '../../model/json.js';
import type { Binding } from '../../model/operations.js';
import { readCard } from '../../wire/card/read.js';
import type { SdkModules } from '../loading/modules.js';
import type { Sdk } from '../objects.js';
import type { SdkAgentCard, SdkSecurityScheme } from '../types.js';

/** The argument of `buildAgentCard`. It also needs the card's `name` and `description`. */
export interface CardFields<M extends SdkModules>
  extends Pick<AgentCard, 'name' | 'description'>,
    Partial<
      Pick<
        AgentCard,
        | 'version'
        | 'capabilities'
        | 'defaultInputModes'
        | 'defaultOutputModes'
        | 'provider'
        | 'documentationUrl'
        | 'iconUrl'
      >
    > {
  /** The address at which the agent is served. */
  url: string;
  /** The binding that is served at `url`. Default `JSONRPC`. */
  protocolBinding?: Binding;
  /** The kinds of work that the agent can do. Default: none. */
  skills?: AgentSkill[];
  /** The ways to authenticate, by name, such as one from `makeApiKeyScheme`. Default: none. */
  securitySchemes?: Record<string, SdkSecurityScheme<M>>;
  /** Which schemes a caller must use, each with its scopes. Meeting any one item is enough. Default: none. */
  security?: Record<string, string[]>[];
}

/** The shim's functions for agent cards. */
export interface CardHelpers<M extends SdkModules> {
  /** Turns a card of either version, as JSON or its text, into the SDK's card. It repairs common mistakes. */
  parseAgentCard(json: unknown): SdkAgentCard<M>;
  /**
   * Makes the SDK's agent card. By default, its version is `1.0.0` and streaming is on.
   *
   * @example
   * import { buildAgentCard } from 'a2a-interop/sdk';
   *
   * export const card = buildAgentCard({ name: 'Weather', description: 'Forecasts by city', url: 'http://localhost:8080' });
   */
  buildAgentCard(fields: CardFields<M>): SdkAgentCard<M>;
  /** Returns the card's address for a binding (default `JSONRPC`), or its first address if it lacks that binding. */
  agentCardUrl(card: SdkAgentCard<M>, options?: { protocolBinding?: string }): string | undefined;
  /**
   * Makes a card's security scheme for an API key. `name` is its header, query parameter or cookie. The default
   * `location` is `header`.
   */
  makeApiKeyScheme(fields: {
    name: string;
    location?: 'header' | 'query' | 'cookie';
    description?: string;
  }): SdkSecurityScheme<M>;
}

export function cardHelpers(sdk: Sdk): CardHelpers<SdkModules> {
  const parseAgentCard = (json: unknown) =>
    sdk.toObject('card', readCard(typeof json === 'string' ? parseJson(json) : json).card);
  const buildAgentCard = ({ url, protocolBinding = 'JSONRPC', capabilities, ...fields }: CardFields<SdkModules>) =>
    parseAgentCard({
      ...fields,
      version: fields.version ?? '1.0.0',
      capabilities: { streaming: true, ...capabilities },
      supportedInterfaces: [{ url, protocolBinding, protocolVersion: sdk.version.id }],
    });

  return {
    parseAgentCard,
    buildAgentCard,
    agentCardUrl(card, { protocolBinding = 'JSONRPC' } = {}) {
      if (!card.url && !card.supportedInterfaces?.length) return undefined;
      const interfaces = readCard(card).card.supportedInterfaces;
      return (interfaces.find((offered) => offered.protocolBinding === protocolBinding) ?? interfaces[0])?.url;
    },
    makeApiKeyScheme({ name, location = 'header', description }) {
      const securitySchemes = { key: { apiKeySecurityScheme: { name, location, description } } };
      return (
        buildAgentCard({ name: '', description: '', url: 'http://localhost', securitySchemes })
          .securitySchemes as Fields
      ).key;
    },
  };
}
