import { setMaxListeners } from 'node:events';
import type { CardSource } from '../../client/discovery.js';
import { createGatewayAgent } from '../../gateway/agent.js';
import type { GatewayAgent } from '../../gateway/agent-options.js';
import { checkAgentOptions, holdsCredentials } from '../../gateway/agent-options.js';
import { TaskIndex } from '../../gateway/task-index/task-index.js';
import type { WebhookRelayOptions } from '../../gateway/webhooks.js';
import type { Authenticate } from '../../model/caller.js';
import { rawReading } from '../../model/json/raw-text.js';
import { isObject } from '../../model/json.js';
import { withLogFields } from '../../model/log.js';
import type { ServedAgent } from '../../server/served-agent.js';
import type { ServerOptions } from '../../server/settings.js';
import { resolveSettings } from '../../server/settings.js';
import { withStoreErrors } from '../../stores/errors.js';
import { checkRetainMs } from '../../stores/retention.js';
import { retainStore } from '../../stores/sharing.js';
import type { TaskStore } from '../../stores/store.js';
import { NODE_CLIENT_PLATFORM } from '../client-platform.js';
import { requireAuthenticationOrConsent } from '../exposure.js';
import type { Listening, ListenOptions } from '../listen.js';
import { listen } from '../listen.js';
import { NODE_SERVER_PLATFORM } from '../server-platform.js';
import { sqliteStore } from '../stores/sqlite.js';
import { AesRelayCipher } from './cipher.js';
import type { SecretOptions } from './secret.js';
import { secretFrom } from './secret.js';

/** What concerns an agent applies to each that does not say otherwise. */
export interface GatewayOptions extends ServerOptions, ListenOptions, SecretOptions, Omit<GatewayAgent, 'source'> {
  /** Makes the gateway itself check its callers. Their credentials then stop here. */
  authenticate?: Authenticate;
  /** Where the index of tasks is kept. It is closed with the gateway. Default: with `authenticate`, a SQLite file; else none. */
  store?: TaskStore;
  /** Deletes a finished task's entry in the index this long after its last change. Default: the store keeps it. */
  retainMs?: number;
  /** Lets a gateway that holds credentials listen beyond loopback although nothing authenticates its callers. */
  allowAnonymous?: boolean;
}

const RELAY_PLATFORM = { ...NODE_CLIENT_PLATFORM, keepsRaw: rawReading(NODE_SERVER_PLATFORM.isUtf8) };
const DEFAULT_STORE_FILE = '.a2a-interop/gateway.db';

/**
 * Serves an agent, or several by their paths, on every wire. It starts whether or not they are up.
 *
 * @example
 * const { url, close } = await gateway('http://localhost:9999', { port: 8080 });
 */
export async function gateway(
  source: CardSource | Map<string, GatewayAgent>,
  options: GatewayOptions = {},
): Promise<Listening> {
  const given: [string, GatewayAgent][] = source instanceof Map ? [...source] : [['', { source, id: options.id }]];
  const agents = given.map(([path, agent]) => ({ path, agent: withDefaults(agent, options) }));
  const { authenticate, allowAnonymous, publicUrl, tls, retainMs } = options;
  checkRetainMs(retainMs);
  for (const { agent } of agents) checkAgentOptions(agent, authenticate !== undefined);
  requireAuthenticationOrConsent(
    options.host,
    !agents.some(({ agent }) => holdsCredentials(agent)) || Boolean(authenticate || allowAnonymous),
  );
  const settings = resolveSettings(options, NODE_SERVER_PLATFORM);
  const secret = secretFrom(options);
  const store = options.store ?? (authenticate && sqliteStore(DEFAULT_STORE_FILE));

  function serve(path: string, agent: GatewayAgent, ownUrl: string): ServedAgent {
    const log = path ? withLogFields(settings.log, { agent: path }) : settings.log;
    const relay: WebhookRelayOptions = {
      cipher: new AesRelayCipher(secret, path),
      sender: settings.webhookSender,
      publicUrl: publicUrl && publicUrl.replace(/\/+$/, '') + path,
      // A certificate would not name the loopback address.
      localUrl: tls ? undefined : ownUrl + path,
      onLoss: settings.counters.recordLoss,
      onDelivery: (outcome) => settings.counters.recordWebhook(path, outcome),
    };
    const id = agent.id ?? (path || idOf(agent.source));
    const index =
      store &&
      new TaskIndex(
        withStoreErrors(store, log),
        id,
        authenticate !== undefined,
        settings.platform.hashLongText,
        retainMs,
      );
    // Each send in flight listens to it.
    if (index) setMaxListeners(0, index.closing.signal);
    return createGatewayAgent(agent, { authenticate, index, platform: RELAY_PLATFORM, relay, log });
  }

  const releaseStore = store && retainStore(store);
  try {
    await store?.load('').catch((error) => {
      throw new Error(`The task store cannot be opened: ${error.message || error.code}`);
    });
    const createAgents = (url: string) => new Map(agents.map(({ path, agent }) => [path, serve(path, agent, url)]));
    const server = await listen(createAgents, settings, options);
    let closing: Promise<void> | undefined;
    return { ...server, close: (drainMs) => (closing ??= server.close(drainMs).then(releaseStore)) };
  } catch (error) {
    await releaseStore?.();
    throw error;
  }
}

function idOf(source: CardSource): string {
  return isObject(source) && 'name' in source ? String(source.name) : String(source).replace(/\/+$/, '');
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
