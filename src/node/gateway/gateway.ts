import type { CardSource } from '../../client/discovery.js';
import type { GatewayAgent } from '../../gateway/agent-options.js';
import { checkAgentOptions, holdsCredentials } from '../../gateway/agent-options.js';
import type { Authenticate } from '../../model/caller.js';
import type { ServerOptions } from '../../server/settings.js';
import { resolveSettings } from '../../server/settings.js';
import { throwCannotOpen } from '../../stores/errors.js';
import { checkRetainMs } from '../../stores/retention.js';
import { retainStore } from '../../stores/sharing.js';
import type { TaskStore } from '../../stores/store.js';
import { requireAuthenticationOrConsent } from '../exposure.js';
import type { Listening, ListenOptions } from '../listen.js';
import { listen } from '../listen.js';
import { NODE_SERVER_PLATFORM } from '../server-platform.js';
import { sqliteStore } from '../stores/sqlite.js';
import { Fleet, type FleetConfig } from './fleet.js';
import type { SecretOptions } from './secret.js';
import { secretsFrom } from './secret.js';

/**
 * The options of `gateway`. With several agents, an option of `GatewayAgent` given here is the default for each of
 * them. The exceptions are `id`, and `interceptors`, which run before each agent's own.
 */
export interface GatewayOptions
  extends ServerOptions,
    ListenOptions,
    SecretOptions,
    Omit<GatewayAgent, 'source' | 'tls'> {
  /**
   * TLS settings for calling the agent: a private certificate authority, or a client certificate. The option `tls` is
   * for listening.
   */
  agentTls?: GatewayAgent['tls'];
  /**
   * Makes the gateway authenticate its callers, whose credentials are then not forwarded. Default: the agent checks
   * them.
   */
  authenticate?: Authenticate;
  /**
   * Where to keep the index of tasks and their owners. It is closed with the gateway. Default:
   * `.a2a-interop/gateway.db` with `authenticate`, and otherwise none.
   */
  store?: TaskStore;
  /** Deletes a finished task's entry in the index this long after its last change. Default: the store keeps it. */
  retainMs?: number;
  /**
   * Lets a gateway that holds credentials listen beyond loopback although it does not authenticate its callers. Default
   * false.
   */
  allowAnonymous?: boolean;
}

/** What `gateway` resolves with. */
export interface RunningGateway extends Listening {
  /**
   * Replaces the agents and options from the next call on, without disturbing calls in progress. If it throws, nothing
   * has changed. It cannot change the addresses, the store or the limits on the whole process.
   */
  reload(source: CardSource | Map<string, GatewayAgent>, options?: GatewayOptions): void;
}

const DEFAULT_STORE_FILE = '.a2a-interop/gateway.db';

/**
 * Starts a proxy that lets clients of both protocol versions call an agent of either. To serve several agents, pass a
 * map from paths to agents. It starts even if the agents are down.
 *
 * @example
 * import { gateway } from 'a2a-interop';
 *
 * const one = await gateway('http://localhost:9999', { port: 8080 });
 * console.log(one.url);
 *
 * const agents = new Map([
 *   ['/a2a/weather', { source: 'http://localhost:9001' }],
 *   ['/a2a/billing', { source: 'http://localhost:9002' }],
 * ]);
 * await gateway(agents, { port: 8081 });
 */
export async function gateway(
  source: CardSource | Map<string, GatewayAgent>,
  options: GatewayOptions = {},
): Promise<RunningGateway> {
  const { host, authenticate, retainMs } = options;
  checkRetainMs(retainMs);
  let config = toFleetConfig(source, options);
  const store = options.store ?? (authenticate && sqliteStore(DEFAULT_STORE_FILE));
  const fleet = new Fleet(store, retainMs);
  const releaseStore = store && retainStore(store);
  const release = async () => {
    fleet.close();
    await releaseStore?.();
  };

  try {
    await store?.load('').catch(throwCannotOpen);
    const { reconfigure, ...server } = await listen((url) => fleet.createAgents(config, url), config.settings, options);
    let closing: Promise<void> | undefined;
    return {
      ...server,
      close: (drainMs) => (closing ??= server.close(drainMs).then(release)),
      reload(nextSource, nextOptions = options) {
        // That would change every task's owner, and a truncated configuration file could open the gateway to all.
        if (!nextOptions.authenticate !== !authenticate)
          throw new TypeError('Authentication cannot be turned on or off without a restart');
        const next = toFleetConfig(nextSource, { ...nextOptions, host, store }, config);
        reconfigure((url) => fleet.createAgents(next, url), next.settings, nextOptions.tls);
        config = next;
      },
    };
  } catch (error) {
    await release();
    throw error;
  }
}

function toFleetConfig(
  source: CardSource | Map<string, GatewayAgent>,
  options: GatewayOptions,
  earlier?: FleetConfig,
): FleetConfig {
  const given: [string, GatewayAgent][] = source instanceof Map ? [...source] : [['', { source, id: options.id }]];
  const agents = new Map(given.map(([path, agent]) => [path, withDefaults(agent, options)]));
  const { authenticate, allowAnonymous } = options;
  for (const agent of agents.values()) checkAgentOptions(agent, authenticate !== undefined);
  requireAuthenticationOrConsent(
    options.host,
    ![...agents.values()].some(holdsCredentials) || Boolean(authenticate || allowAnonymous),
  );
  const settings = resolveSettings(options, NODE_SERVER_PLATFORM, earlier?.settings);
  return { agents, authenticate, settings, secrets: secretsFrom(options, earlier?.secrets) };
}

/** The gateway's `interceptors` are not a default: they run before each agent's own. */
function withDefaults(agent: GatewayAgent, shared: GatewayOptions): GatewayAgent {
  return {
    source: agent.source,
    interceptors: agent.interceptors,
    id: agent.id,
    allow: agent.allow ?? shared.allow,
    allowMethods: agent.allowMethods ?? shared.allowMethods,
    callerHeader: agent.callerHeader ?? shared.callerHeader,
    // An agent whose own credentials came out undefined must not be sent the others'.
    headers: 'headers' in agent ? agent.headers : shared.headers,
    oauth: 'oauth' in agent ? agent.oauth : shared.oauth,
    tls: 'tls' in agent ? agent.tls : shared.agentTls,
    forwardHeaders: agent.forwardHeaders ?? shared.forwardHeaders,
    version: agent.version ?? shared.version,
    binding: agent.binding ?? shared.binding,
    endpoint: agent.endpoint ?? shared.endpoint,
    tenant: agent.tenant ?? shared.tenant,
    allowOrigins: agent.allowOrigins ?? shared.allowOrigins,
    trustedKeys: agent.trustedKeys ?? shared.trustedKeys,
    timeoutMs: agent.timeoutMs ?? shared.timeoutMs,
    maxBodyBytes: agent.maxBodyBytes ?? shared.maxBodyBytes,
    maxAnswerBytes: agent.maxAnswerBytes ?? shared.maxAnswerBytes,
    maxValues: agent.maxValues ?? shared.maxValues,
    maxDepth: agent.maxDepth ?? shared.maxDepth,
    base64Twice: agent.base64Twice ?? shared.base64Twice,
    fetch: agent.fetch ?? shared.fetch,
    onTraffic: agent.onTraffic ?? shared.onTraffic,
  };
}
