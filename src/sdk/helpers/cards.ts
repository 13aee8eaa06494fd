import type { AgentCard, AgentSkill } from '../../model/card.js';
import { parseJson } from '../../model/json/parse.js';
import type { Fields } from '../../model/json.js';
import type { Binding } from '../../model/operations.js';
import { readCard } from '../../wire/card/read.js';
import type { SdkModules } from '../loading/modules.js';
import type { Sdk } from '../objects.js';
import type { SdkAgentCard, SdkSecurityScheme } from '../types.js';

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
  url: string;
  /** Default `JSONRPC`. */
  protocolBinding?: Binding;
  skills?: AgentSkill[];
  securitySchemes?: Record<string, SdkSecurityScheme<M>>;
  /** Alternatives, each giving the scopes needed of each scheme. */
  security?: Record<string, string[]>[];
}

export interface CardHelpers<M extends SdkModules> {
  /** Reads a card of either version, as JSON or its text, and repairs it where it must. */
  parseAgentCard(json: unknown): SdkAgentCard<M>;
  /** Streaming is on by default. */
  buildAgentCard(fields: CardFields<M>): SdkAgentCard<M>;
  /** The address for a binding, by default JSON-RPC, or else the card's first. */
  agentCardUrl(card: SdkAgentCard<M>, options?: { protocolBinding?: string }): string | undefined;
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
