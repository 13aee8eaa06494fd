import { SHARED_CARD_MESSAGES, SKILL_FIELDS } from '../card/messages.js';
import { inOrder, type ProtoMessages } from '../protobuf.js';

export const CARD_MESSAGES: ProtoMessages = {
  ...SHARED_CARD_MESSAGES,
  AgentCard: inOrder({
    name: 'string',
    description: 'string',
    supportedInterfaces: 'AgentInterface[]',
    provider: 'AgentProvider',
    version: 'string',
    documentationUrl: 'string?',
    capabilities: 'AgentCapabilities',
    securitySchemes: 'map<SecurityScheme>',
    securityRequirements: 'SecurityRequirement[]',
    defaultInputModes: 'string[]',
    defaultOutputModes: 'string[]',
    skills: 'AgentSkill[]',
    signatures: 'AgentCardSignature[]',
    iconUrl: 'string?',
  }),
  AgentInterface: inOrder({ url: 'string', protocolBinding: 'string', tenant: 'string', protocolVersion: 'string' }),
  AgentCapabilities: inOrder({
    streaming: 'bool?',
    pushNotifications: 'bool?',
    extensions: 'AgentExtension[]',
    extendedAgentCard: 'bool?',
  }),
  AgentSkill: inOrder({ ...SKILL_FIELDS, securityRequirements: 'SecurityRequirement[]' }),
};
