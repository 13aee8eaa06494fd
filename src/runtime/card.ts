import type { Agent, AgentCardInput } from '../model/agent.js';
import type { Authenticate, Caller } from '../model/caller.js';
import type { AgentCard } from '../model/card.js';
import { PLACEHOLDER_INTERFACES } from '../model/card.js';
import { A2aError } from '../model/errors.js';
import type { Logger } from '../model/log.js';
import { declaresSecurity, describeSecurity } from '../server/index.js';
import { readCard } from '../wire/card/read.js';

export const ANY_TYPE = '*/*';

export interface HostedCardOptions {
  authenticate: Authenticate | undefined;
  /** Whether this server can post to webhooks at all. */
  canPush: boolean;
  log: Logger;
}

/** A hosted agent's card: what its author wrote, with the rest filled in. */
export class HostedCard {
  readonly card: AgentCard;
  #extended: AgentCard | undefined;

  /** It throws if the card promises what nothing would enforce. */
  constructor(
    private readonly agent: Agent,
    private readonly options: HostedCardOptions,
  ) {
    const { authenticate, canPush, log } = options;
    const { card, repairs } = this.#complete({});
    const warn = (message: string) => log.warn({ agent: card.name }, message);
    for (const repair of repairs) warn(`In the card, ${repair}`);
    if (!authenticate && (declaresSecurity(card) || agent.extendedCard)) {
      const promise = declaresSecurity(card)
        ? 'declares security'
        : 'has an extended card, which is for authenticated callers';
      throw new TypeError(
        `The agent ${card.name} ${promise}, but nothing authenticates its callers. Give it an authenticate hook, API keys or a JWKS URL`,
      );
    }
    if (authenticate && !card.securitySchemes)
      warn('The card has no securitySchemes, so callers cannot tell how to authenticate');
    if (!canPush && agent.card.capabilities?.pushNotifications)
      warn("Push is off: this runtime cannot check a webhook's address. Name the hosts in allowWebhookHosts");
    this.card = card;
  }

  async current(): Promise<AgentCard> {
    return this.agent.resolveCard ? this.#complete(await this.agent.resolveCard()).card : this.card;
  }

  async extendedFor(caller: Caller | undefined): Promise<AgentCard> {
    const { extendedCard } = this.agent;
    if (!extendedCard || !caller)
      throw new A2aError('EXTENDED_AGENT_CARD_NOT_CONFIGURED', 'The agent has no extended card');
    if (typeof extendedCard === 'function') return this.#complete(await extendedCard(caller)).card;
    this.#extended ??= this.#complete(extendedCard).card;
    return this.#extended;
  }

  #complete(overlay: Partial<AgentCardInput>) {
    const given = { ...this.agent.card, ...overlay };
    const { authenticate, canPush } = this.options;
    const { card, repairs, unknownFields } = readCard({
      version: '1.0.0',
      defaultInputModes: given.skills?.some((skill) => skill.inputModes) ? ['text/plain'] : ['text/plain', ANY_TYPE],
      defaultOutputModes: ['text/plain'],
      skills: [{ id: 'default', name: given.name, description: given.description, tags: ['default'] }],
      ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
      ...describeSecurity(authenticate, given),
      capabilities: {
        streaming: true,
        pushNotifications: true,
        extendedAgentCard: this.agent.extendedCard && true,
        ...this.agent.card.capabilities,
        ...overlay.capabilities,
        ...(!canPush && { pushNotifications: false }),
      },
      supportedInterfaces: PLACEHOLDER_INTERFACES,
    });
    return {
      card,
      repairs: [...repairs, ...Object.keys(unknownFields).map((key) => `${key} is not part of A2A, and is left out`)],
    };
  }
}
