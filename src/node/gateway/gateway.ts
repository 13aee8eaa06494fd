import type { CardSource } from '../../client/discovery.js';
import type { GatewayAgent } from '../../gateway/agent.js';
import { createGatewayAgent, holdsCredentials } from '../../gateway/agent.js';
import type { WebhookRelayOptions } from '../../gateway/webhooks.js';
import type { Authenticate } from '../../model/caller.js';
import { withLogFields } from '../../model/log.js';
import type { ServedAgent } from '../../server/served-agent.js';
import type { ServerOptions } from '../../server/settings.js';
import { resolveSettings } from '../../server/settings.js';
import { NODE_CLIENT_PLATFORM } from '../client-platform.js';
import { requireAuthenticationOrConsent } from '../exposure.js';
import type { Listening, ListenOptions } from '../listen.js';
import { listen } from '../listen.js';
import { NODE_SERVER_PLATFORM } from '../server-platform.js';
import { AesRelayCipher } from './cipher.js';
import type { SecretOptions } from './secret.js';
import { secretFrom } from './secret.js';

/** What concerns an agent applies to each that does not say otherwise. */
export interface GatewayOptions extends ServerOptions, ListenOptions, SecretOptions, Omit<GatewayAgent, 'source'> {
  /** Makes the gateway itself check its callers. Their credentials then stop here. */
  authenticate?: Authenticate;
  /** Lets a gateway that holds credentials listen beyond loopback although nothing authenticates its callers. */
  allowAnonymous?: boolean;
}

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
  const given: [string, GatewayAgent][] = source instanceof Map ? [...source] : [['', { source }]];
  const agents = given.map(([path, agent]) => ({ path, agent: withDefaults(agent, options) }));
  const { authenticate, allowAnonymous, publicUrl, tls } = options;
  requireAuthenticationOrConsent(
    options.host,
    !agents.some(({ agent }) => holdsCredentials(agent)) || Boolean(authenticate || allowAnonymous),
  );
  const settings = resolveSettings(options, NODE_SERVER_PLATFORM);
  const secret = secretFrom(options);

  function serve(path: string, agent: GatewayAgent, ownUrl: string): ServedAgent {
    const log = path ? withLogFields(settings.log, { agent: path }) : settings.log;
    const relay: WebhookRelayOptions = {
      cipher: new AesRelayCipher(secret, path),
      sender: settings.webhookSender,
      publicUrl: publicUrl && publicUrl.replace(/\/+$/, '') + path,
      // A certificate would not name the loopback address.
      localUrl: tls ? undefined : ownUrl + path,
      log: settings.log,
      onLoss: settings.counters.recordLoss,
      onDelivery(outcome) {
        settings.counters.recordWebhook(path, outcome);
        if (outcome === 'dropped') log.warn({}, 'a webhook did not take a notification; the agent is told');
      },
    };
    return createGatewayAgent(agent, { authenticate, platform: NODE_CLIENT_PLATFORM, relay, log });
  }

  return listen((url) => new Map(agents.map(({ path, agent }) => [path, serve(path, agent, url)])), settings, options);
}

/** The gateway's `interceptors` are not a default: they run before each agent's own. */
function withDefaults(agent: GatewayAgent, shared: GatewayOptions): GatewayAgent {
  return {
    source: agent.source,
    interceptors: agent.interceptors,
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
    maxDepth: agent.maxDepth ?? shared.maxDepth,
    base64Twice: agent.base64Twice ?? shared.base64Twice,
    fetch: agent.fetch ?? shared.fetch,
    onTraffic: agent.onTraffic ?? shared.onTraffic,
  };
}
