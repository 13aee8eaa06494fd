import type { CardSource } from '../client/discovery.js';
import type { Logger } from '../model/log.js';
import type { Authenticate } from '../server/authentication.js';
import { requireAuthenticationOrConsent } from '../server/exposure.js';
import { type Listening, type ListenOptions, listen } from '../server/listen.js';
import type { ServerOptions } from '../server/served-agent.js';
import { settingsFrom } from '../server/settings.js';
import { WebhookSender } from '../server/webhooks/sender.js';
import { type FrontedAgent, front, holdsCredentials } from './front.js';
import { Seal, type SecretOptions, secretFrom } from './seal.js';

/** What concerns an agent applies to each that does not say otherwise. */
export interface GatewayOptions extends ServerOptions, ListenOptions, SecretOptions, Omit<FrontedAgent, 'source'> {
  /** Makes the gateway itself check its callers. Their credentials then stop here. */
  authenticate?: Authenticate;
  /** Lets a gateway that holds credentials listen beyond loopback although nothing authenticates its callers. */
  allowAnonymous?: boolean;
  /** Hosts that webhooks may be on although they are loopback, private or link-local. */
  allowWebhookHosts?: readonly string[];
}

/** Serves an agent, or several by their paths, on every wire. It starts whether or not they are up. */
export async function gateway(
  source: CardSource | Map<string, FrontedAgent>,
  options: GatewayOptions = {},
): Promise<Listening> {
  const given: [string, FrontedAgent][] = source instanceof Map ? [...source] : [['', { source }]];
  const agents = given.map(([path, agent]): [string, FrontedAgent] => [path, { ...options, ...agent }]);
  const { authenticate, allowAnonymous, publicUrl, tls } = options;
  requireAuthenticationOrConsent(
    options.host,
    !agents.some(([, agent]) => holdsCredentials(agent)) || Boolean(authenticate || allowAnonymous),
  );

  const settings = settingsFrom(options);
  const secret = secretFrom(options);
  const sender = new WebhookSender(options.allowWebhookHosts);
  let server: Listening | undefined;
  const fronted = agents.map(([path, agent]) => {
    const log = path ? tagged(settings.log, { agent: path }) : settings.log;
    // A certificate would not name the loopback address.
    const addresses = () => ({
      public: publicUrl && publicUrl.replace(/\/+$/, '') + path,
      local: server && !tls ? server.url + path : undefined,
    });
    const onDelivery = (outcome: 'delivered' | 'dropped') => {
      settings.metrics?.recordWebhook(path, outcome);
      if (outcome === 'dropped') log.warn({}, 'a webhook did not take a notification; the agent is told');
    };
    return [
      path,
      front(
        agent,
        authenticate,
        { log },
        { seal: new Seal(secret, path), sender, addresses, onLoss: settings.onLoss, onDelivery },
      ),
    ] as const;
  });
  server = await listen(new Map(fronted), settings, options);
  return server;
}

function tagged(log: Logger, tags: object): Logger {
  const at = (level: keyof Logger) => (fields: object, message: string) => log[level]({ ...tags, ...fields }, message);
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
