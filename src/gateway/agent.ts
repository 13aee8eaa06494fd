import type { ClientPlatform } from '../bindings/transport.js';
import { needsStreamToCancel } from '../client/index.js';
import type { Call, Interceptor, OperationCall } from '../model/call.js';
import { withTenant } from '../model/call.js';
import type { Authenticate } from '../model/caller.js';
import type { AgentCard } from '../model/card.js';
import { fixedHeaders } from '../model/credentials.js';
import { A2aError } from '../model/errors.js';
import type { Logger } from '../model/log.js';
import { userInterceptors, withInterceptors } from '../pipeline/compose.js';
import type { ServedAgent } from '../server/index.js';
import { describeSecurity, FailedTasks } from '../server/index.js';
import type { GatewayAgent } from './agent-options.js';
import { holdsCredentials, ownHeaderNames } from './agent-options.js';
import { gatewayCard } from './card.js';
import { checkForwardedName } from './header-rules.js';
import { createProbe, recordOutcomes } from './health.js';
import { messageChecks } from './message-checks.js';
import { addCallerHeader, reportAsGatewayFault, restrictMethods } from './own-credentials.js';
import { relayHandler } from './relay.js';
import { indexing, withoutIndex } from './task-index/interceptor.js';
import type { TaskIndex } from './task-index/task-index.js';
import { withKeyCache } from './trusted-keys.js';
import type { UpstreamState } from './upstream.js';
import { Upstream } from './upstream.js';
import { Upstreams } from './upstreams.js';
import type { WebhookRelayOptions } from './webhooks.js';
import { WebhookRelay } from './webhooks.js';

export interface GatewayAgentOptions {
  /** Makes the gateway itself check the agent's callers. It then needs an index that isolates. */
  authenticate: Authenticate | undefined;
  index: TaskIndex | undefined;
  platform: ClientPlatform;
  relay: WebhookRelayOptions;
  log: Logger;
  retained: RetainedAgentState;
}

/** What has been learnt of an agent. It outlives a reload that leaves the agent's options as they were. */
export interface RetainedAgentState {
  upstreams?: Upstreams;
  failedTasks?: FailedTasks;
}

/** A remote agent as an agent that a server can serve. */
export function createGatewayAgent(agent: GatewayAgent, options: GatewayAgentOptions): ServedAgent {
  const { authenticate, index, log, retained } = options;
  const platform = withKeyCache(options.platform);
  const { source, callerHeader, allowMethods = [] } = agent;
  // Either the agent or the gateway authenticates callers, never both.
  const passesCredentials = !authenticate && !holdsCredentials(agent);
  const knowsCallers = passesCredentials || authenticate !== undefined;
  const named = [agent.forwardHeaders ?? []].flat().map(checkForwardedName);
  const rules = { passesCredentials, named, held: ownHeaderNames(agent) };
  const open = (authorization?: string) => new Upstream(source, agent, platform, rules, log, authorization);
  retained.upstreams ??= new Upstreams(open, passesCredentials);
  const { upstreams } = retained;
  const webhooks = new WebhookRelay(upstreams, index?.isolates ? index : undefined, options.relay);
  const relay = relayHandler(upstreams);
  const ownSecurity = describeSecurity(authenticate);
  const stateFor = (call: Call) => upstreams.of(call.incoming?.headers).current;
  upstreams.shared.readIfDue();
  retained.failedTasks ??= new FailedTasks();
  const { failedTasks } = retained;

  /** Where the agent checks credentials, the gateway knows a caller only by those. */
  function callerOf(call: Call) {
    if (!passesCredentials) return call.caller;
    const id = stateFor(call)?.credentialsOf(call);
    return id === undefined ? undefined : { id };
  }
  const scopeOf = (call: OperationCall) => index?.scopeOf(callerOf(call), call.request.tenant) ?? '';
  const { ownership, interceptor: updateIndex } = index ? indexing(index, scopeOf, passesCredentials) : withoutIndex;

  function servedCard(card: AgentCard, state: UpstreamState | undefined): AgentCard {
    return gatewayCard(card, {
      canPush: webhooks.baseUrlFor(state) !== undefined,
      canGiveExtendedCard: knowsCallers,
      security: passesCredentials ? undefined : ownSecurity,
    });
  }

  /** Strips the headers, query and tenant that must not reach the agent. */
  const prepare: Interceptor = (call, next) => {
    const forward = (state: UpstreamState) => {
      const { incoming } = call;
      if (incoming) incoming.onAgentHeaders = (headers) => state.passBack(headers, incoming.answerHeaders);
      const forwarded = { ...call, ...state.forward(call) };
      // The agent sees one caller, the gateway, so nobody may pick a tenant with its authority.
      const dropsTenant = !passesCredentials && forwarded.operation !== 'extensionMethod';
      return next(dropsTenant ? withTenant(forwarded, undefined) : forwarded);
    };
    const state = stateFor(call);
    return state ? forward(state) : upstreams.fresh(call.headers).then(forward);
  };

  const serveExtendedCard: Interceptor = (call, next) => {
    if (call.operation !== 'getExtendedAgentCard') return next(call);
    if (knowsCallers) return next(call).then((card) => servedCard(card, stateFor(call)));
    throw new A2aError(
      'UNSUPPORTED_OPERATION',
      'The extended card is for authenticated callers, and this gateway authenticates none',
    );
  };

  return {
    handler: withInterceptors(
      [
        serveExtendedCard,
        messageChecks(upstreams, fixedHeaders(agent.headers)),
        updateIndex,
        webhooks.trackDeletions,
        passesCredentials ? undefined : restrictMethods(allowMethods),
        recordOutcomes(failedTasks),
        passesCredentials ? undefined : reportAsGatewayFault(callerHeader !== undefined),
      ],
      relay,
    ),
    authenticate,
    allow: agent.allow,
    securityRequirements: () => ownSecurity.securityRequirements,
    prepare,
    interceptors: userInterceptors(agent.interceptors),
    admit: callerHeader === undefined ? undefined : addCallerHeader(callerHeader.toLowerCase()),
    ownership,
    tellsCallerApart: (call) => (index ? callerOf(call) !== undefined : passesCredentials),
    webhooks,
    relayWebhook: webhooks.deliver,
    relays: true,
    takesRaw: true,
    vouchesForIds: !passesCredentials,
    async card(headers) {
      const state = await upstreams.fresh(headers);
      const { discovery, wires, isPrivate } = state;
      const unknown = { fields: discovery.unknownFields, versions: wires.all.map(({ version }) => version.id) };
      const streamToCancel = needsStreamToCancel(wires, discovery);
      return { card: servedCard(discovery.card, state), unknown, isPrivate, streamToCancel };
    },
    hasPrivateCard: () => passesCredentials && upstreams.shared.isLocked,
    isReady: index && (() => index.isReady()),
    probe: createProbe(relay, passesCredentials),
    describe: () => ({ ...upstreams.shared.describe(), failedTasks }),
  };
}
