import type { ClientPlatform } from '../bindings/transport.js';
import type { CardSource, ConnectOptions } from '../client/index.js';
import type { Interceptor } from '../model/call.js';
import { withTenant } from '../model/call.js';
import type { Authenticate } from '../model/caller.js';
import type { AgentCard } from '../model/card.js';
import { A2aError } from '../model/errors.js';
import { lowerCaseNames } from '../model/headers.js';
import type { Logger } from '../model/log.js';
import { userInterceptors, withInterceptors } from '../pipeline/compose.js';
import type { ServedAgent } from '../server/index.js';
import { describeSecurity, withoutMutualTls } from '../server/index.js';
import { checkForwardedName } from './header-rules.js';
import { messageChecks } from './message-checks.js';
import { relayHandler } from './relay.js';
import type { UpstreamState } from './upstream.js';
import { Upstream } from './upstream.js';
import type { WebhookRelayOptions } from './webhooks.js';
import { WebhookRelay } from './webhooks.js';

/** An agent to stand before. Its `headers` are the gateway's own credentials for it. */
export interface GatewayAgent extends Omit<ConnectOptions, 'signal' | 'onWarning'> {
  source: CardSource;
  /** Headers that pass both ways, whatever the card says and whoever checks credentials. */
  forwardHeaders?: readonly string[];
}

export interface GatewayAgentOptions {
  /** Makes the gateway itself check the agent's callers. */
  authenticate: Authenticate | undefined;
  platform: ClientPlatform;
  relay: WebhookRelayOptions;
  log: Logger;
}

export function holdsCredentials({ headers = {} }: GatewayAgent): boolean {
  return Object.keys(headers).length > 0;
}

/** A remote agent as an agent that a server can serve. */
export function createGatewayAgent(agent: GatewayAgent, options: GatewayAgentOptions): ServedAgent {
  const { authenticate, platform, log } = options;
  // A caller's credentials are either the agent's business or the gateway's, never both.
  const passesCredentials = !authenticate && !holdsCredentials(agent);
  const knowsCallers = passesCredentials || authenticate !== undefined;
  const named = [agent.forwardHeaders ?? []].flat().map(checkForwardedName);
  const held = Object.keys(lowerCaseNames(agent.headers));
  const upstream = new Upstream(agent.source, agent, platform, { passesCredentials, named, held }, log);
  const webhooks = new WebhookRelay(upstream, options.relay);
  const ownSecurity = describeSecurity(authenticate);
  upstream.isUp();

  /** The card with what the gateway makes up for, and less what it cannot honour, such as a caller's TLS certificate. */
  function servedCard(card: AgentCard): AgentCard {
    const capabilities = {
      ...card.capabilities,
      streaming: true,
      ...(!webhooks.baseUrl && { pushNotifications: false }),
      ...(!knowsCallers && { extendedAgentCard: false }),
    };
    if (passesCredentials) return withoutMutualTls({ ...card, capabilities });
    const skills = card.skills.map(({ securityRequirements: _, ...skill }) => skill);
    return withoutMutualTls({ ...card, capabilities, skills, ...ownSecurity });
  }

  /** Leaves the call with only what may go on to the agent. */
  const prepare: Interceptor = (call, next) => {
    const forward = (state: UpstreamState) => {
      const { incoming } = call;
      if (incoming) incoming.onAgentHeaders = (headers) => state.passBack(headers, incoming.answerHeaders);
      const forwarded = { ...call, ...state.forward(call) };
      // The agent sees one caller, the gateway, so nobody may pick a tenant with its authority.
      const dropsTenant = !passesCredentials && forwarded.operation !== 'extensionMethod';
      return next(dropsTenant ? withTenant(forwarded, undefined) : forwarded);
    };
    const { current } = upstream;
    return current ? forward(current) : upstream.fresh(call.headers).then(forward);
  };

  const serveExtendedCard: Interceptor = (call, next) => {
    if (call.operation !== 'getExtendedAgentCard') return next(call);
    if (knowsCallers) return next(call).then(servedCard);
    throw new A2aError(
      'UNSUPPORTED_OPERATION',
      'The extended card is for authenticated callers, and this gateway authenticates none',
    );
  };

  return {
    handler: withInterceptors([serveExtendedCard, messageChecks(upstream, agent.headers)], relayHandler(upstream)),
    authenticate,
    securityRequirements: () => ownSecurity.securityRequirements,
    prepare,
    interceptors: userInterceptors(agent.interceptors),
    tellsCallerApart: () => passesCredentials,
    webhooks,
    relayWebhook: webhooks.deliver,
    relays: true,
    async card(headers) {
      const { discovery, wires, isPrivate } = await upstream.fresh(headers);
      const versions = wires.all.map(({ version }) => version.id);
      return { card: servedCard(discovery.card), unknown: { fields: discovery.unknownFields, versions }, isPrivate };
    },
    isReady: () => upstream.isUp(),
  };
}
