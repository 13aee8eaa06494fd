import type { ConnectOptions } from '../client/connect.js';
import type { CardSource } from '../client/discovery.js';
import type { AgentCard } from '../model/card.js';
import { A2aError } from '../model/errors.js';
import { consoleLogger, type Logger } from '../model/log.js';
import type { SendMessageRequest } from '../model/requests.js';
import type { A2aService } from '../model/service.js';
import { withoutMutualTls } from '../server/cards.js';
import { type Listening, type ListenOptions, listen } from '../server/listen.js';
import type { ServedAgent, ServerOptions } from '../server/served-agent.js';
import { relayTo } from './relay.js';
import { Upstream } from './upstream.js';

export type GatewayOptions = ServerOptions & ListenOptions & Omit<ConnectOptions, 'signal' | 'onWarning' | 'headers'>;

/** Serves the agent at `source` on every wire. It starts whether or not the agent is up. */
export function gateway(source: CardSource, options: GatewayOptions = {}): Promise<Listening> {
  return listen(new Map([['', frontAgent(source, options, options.log ?? consoleLogger)]]), options);
}

function frontAgent(source: CardSource, options: ConnectOptions, log: Logger): ServedAgent {
  const upstream = new Upstream(source, options, log);
  const { service, extension } = relayTo(upstream);
  upstream.isUp();

  return {
    relays: true,
    extension,
    service: {
      ...refusingWebhooks(service),
      getExtendedAgentCard: async (request, context) =>
        honourable(await service.getExtendedAgentCard(request, context)),
    },
    async card(headers) {
      const { discovery, remote, isPrivate } = await upstream.fresh(headers);
      const versions = remote.wires.all.map(({ version }) => version.id);
      return { card: honourable(discovery.card), unknown: { fields: discovery.unknownFields, versions }, isPrivate };
    },
    isReady: () => upstream.isUp(),
  };
}

/** The card less what cannot pass through a gateway, such as a caller's TLS certificate. */
function honourable(card: AgentCard): AgentCard {
  return withoutMutualTls({ ...card, capabilities: { ...card.capabilities, pushNotifications: false } });
}

/** An agent would post to a webhook in its own version, not the caller's. */
function refusingWebhooks(service: A2aService): A2aService {
  const refuse = (): never => {
    throw new A2aError('PUSH_NOTIFICATION_NOT_SUPPORTED', 'The gateway does not relay webhooks');
  };
  const checked = (request: SendMessageRequest) =>
    request.configuration?.taskPushNotificationConfig ? refuse() : request;
  return {
    ...service,
    sendMessage: (request, context) => service.sendMessage(checked(request), context),
    sendStreamingMessage: (request, context) => service.sendStreamingMessage(checked(request), context),
    createTaskPushNotificationConfig: refuse,
  };
}
