import type { AgentCard } from '../model/card.js';
import { withoutMutualTls } from '../server/index.js';

export interface GatewayCapabilities {
  canPush: boolean;
  canGiveExtendedCard: boolean;
  /** What takes the place of the agent's security, where callers' credentials stop at the gateway. */
  security: Pick<AgentCard, 'securitySchemes' | 'securityRequirements'> | undefined;
}

/**
 * The agent's card as the gateway serves it: with streaming, and without what it cannot pass on, such as mutual TLS.
 */
export function gatewayCard(
  card: AgentCard,
  { canPush, canGiveExtendedCard, security }: GatewayCapabilities,
): AgentCard {
  const capabilities = {
    ...card.capabilities,
    streaming: true,
    ...(!canPush && { pushNotifications: false }),
    ...(!canGiveExtendedCard && { extendedAgentCard: false }),
  };
  if (!security) return withoutMutualTls({ ...card, capabilities });
  const skills = card.skills.map(({ securityRequirements: _, ...skill }) => skill);
  return withoutMutualTls({ ...card, capabilities, skills, ...security });
}
