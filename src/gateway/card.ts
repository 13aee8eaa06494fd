import type { AgentCard } from '../model/card.js';
import { withoutMutualTls } from '../server/index.js';

export interface GatewayAbilities {
  canPush: boolean;
  canGiveExtendedCard: boolean;
  /** What takes the place of the agent's security, where callers' credentials stop at the gateway. */
  security: Pick<AgentCard, 'securitySchemes' | 'securityRequirements'> | undefined;
}

/** The card with what the gateway makes up for, and less what it cannot honour, such as a caller's TLS certificate. */
export function gatewayCard(card: AgentCard, { canPush, canGiveExtendedCard, security }: GatewayAbilities): AgentCard {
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
