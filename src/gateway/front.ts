import type { ConnectOptions } from '../client/connect.js';
import type { CardSource } from '../client/discovery.js';
import type { AgentCard } from '../model/card.js';
import { A2aError } from '../model/errors.js';
import type { TenantRequest } from '../model/requests.js';
import { type A2aService, type CallContext, invoke, serviceFrom } from '../model/service.js';
import { confinedToContext } from '../runtime/listing.js';
import { type Authenticate, enforcing } from '../server/authentication.js';
import { withoutMutualTls } from '../server/cards.js';
import type { ServedAgent, ServerSettings } from '../server/served-agent.js';
import { withWebhookFilter } from '../server/webhooks/filter.js';
import { relayTo } from './relay.js';
import { Upstream } from './upstream.js';
import { type RelayParts, WebhookRelay } from './webhooks.js';

/** An agent to stand before. Its `headers` are the gateway's own credentials for it. */
export interface FrontedAgent extends Omit<ConnectOptions, 'signal' | 'onWarning'> {
  source: CardSource;
}

export function holdsCredentials({ headers = {} }: FrontedAgent): boolean {
  return Object.keys(headers).length > 0;
}

export function front(
  agent: FrontedAgent,
  authenticate: Authenticate | undefined,
  { log }: Pick<ServerSettings, 'log'>,
  relayParts: Omit<RelayParts, 'upstream'>,
): ServedAgent {
  // A caller's credentials are either the agent's business or the gateway's, never both.
  const passesCredentials = !authenticate && !holdsCredentials(agent);
  const knowsCallers = passesCredentials || authenticate !== undefined;
  const upstream = new Upstream(agent.source, agent, passesCredentials, log);
  const webhooks = new WebhookRelay({ ...relayParts, upstream });
  const { service: remote, extension } = relayTo(upstream);
  const relayed = withWebhookFilter(remote, webhooks);
  const service = passesCredentials ? relayed : asOneCaller(relayed);
  upstream.isUp();

  /** The card less what the gateway cannot honour, such as a caller's TLS certificate. */
  const honourable = (card: AgentCard): AgentCard => {
    const canRelay = webhooks.baseFor(upstream.current?.remote.wires.pick().url ?? 'http://localhost') !== undefined;
    const capabilities = {
      ...card.capabilities,
      ...(!canRelay && { pushNotifications: false }),
      ...(!knowsCallers && { extendedAgentCard: false }),
    };
    return withoutMutualTls({
      ...card,
      capabilities,
      ...(passesCredentials ? undefined : securedBy(authenticate, card)),
    });
  };

  return {
    relays: true,
    extension,
    relayWebhook: webhooks.deliver,
    authenticate: authenticate && enforcing(authenticate, log),
    service: {
      ...service,
      async getExtendedAgentCard(request, context) {
        if (knowsCallers) return honourable(await service.getExtendedAgentCard(request, context));
        throw new A2aError(
          'UNSUPPORTED_OPERATION',
          'The extended card is for authenticated callers, and this gateway authenticates none',
        );
      },
    },
    async card(headers) {
      const { discovery, remote, isPrivate } = await upstream.fresh(headers);
      const versions = remote.wires.all.map(({ version }) => version.id);
      return { card: honourable(discovery.card), unknown: { fields: discovery.unknownFields, versions }, isPrivate };
    },
    isReady: () => upstream.isUp(),
  };
}

/** The agent sees one caller, the gateway. So nobody may list the others' tasks, or pick a tenant with its authority. */
function asOneCaller(service: A2aService): A2aService {
  const call = (operation: keyof A2aService, { tenant: _, ...request }: TenantRequest, context: CallContext) =>
    invoke(
      service,
      operation,
      (operation === 'listTasks' ? confinedToContext(request) : request) as never,
      context,
    ) as never;
  return serviceFrom<CallContext>({ unary: call, stream: call });
}

function securedBy(authenticate: Authenticate | undefined, { skills }: AgentCard): Partial<AgentCard> {
  const securitySchemes = authenticate?.securitySchemes;
  return {
    securitySchemes,
    securityRequirements:
      securitySchemes && Object.keys(securitySchemes).map((name) => ({ schemes: { [name]: { list: [] } } })),
    skills: skills.map(({ securityRequirements: _, ...skill }) => skill),
  };
}
