import { SHARED_CARD_MESSAGES, SKILL_FIELDS } from '../card/messages.js';
import { inOrder, type ProtoMessages } from '../protobuf.js';

export const CARD_MESSAGES: ProtoMessages = {
  ...SHARED_CARD_MESSAGES,
  AgentCard: inOrder({
    name: 'string',
    description: 'string',
    url: 'string',
    provider: 'AgentProvider',
    version: 'string',
    documentationUrl: 'string',
    capabilities: 'AgentCapabilities',
    securitySchemes: 'map<SecurityScheme>',
    security: 'SecurityRequirement[]',
    defaultInputModes: 'string[]',
    defaultOutputModes: 'string[]',
    skills: 'AgentSkill[]',
    supportsAuthenticatedExtendedCard: 'bool',
    preferredTransport: 'string',
    additionalInterfaces: 'AgentInterface[]',
    protocolVersion: 'string',
    signatures: 'AgentCardSignature[]',
    iconUrl: 'string',
  }),
  AgentInterface: inOrder({ url: 'string', transport: 'string' }),
  AgentCapabilities: inOrder({ streaming: 'bool', pushNotifications: 'bool', extensions: 'AgentExtension[]' }),
  AgentSkill: inOrder({ ...SKILL_FIELDS, security: 'SecurityRequirement[]' }),
};
