import { setMaxListeners } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { agentPlatform, asWebUrl, type CardSource } from '../../client/discovery.js';
import { createGatewayAgent, type RetainedAgentState } from '../../gateway/agent.js';
import type { GatewayAgent } from '../../gateway/agent-options.js';
import { TaskIndex } from '../../gateway/task-index/task-index.js';
import type { WebhookRelayOptions } from '../../gateway/webhooks.js';
import type { Authenticate } from '../../model/caller.js';
import { CALLER_LEFT } from '../../model/errors.js';
import { omit } from '../../model/fields.js';
import { rawReading } from '../../model/json/raw-text.js';
import { isObject } from '../../model/json.js';
import { type Logger, withLogFields } from '../../model/log.js';
import type { AgentsByPath, ServedAgent } from '../../server/served-agent.js';
import type { ServerSettings } from '../../server/settings.js';
import { withStoreErrors } from '../../stores/errors.js';
import type { TaskStore } from '../../stores/store.js';
import { NODE_CLIENT_PLATFORM } from '../client-platform.js';
import { NODE_SERVER_PLATFORM } from '../server-platform.js';
import { relayCipher } from './cipher.js';
import type { Secrets } from './secret.js';

const RELAY_PLATFORM = { ...NODE_CLIENT_PLATFORM, keepsRaw: rawReading(NODE_SERVER_PLATFORM.isUtf8) };

/** What a gateway serves, checked and with its defaults filled in. A reload makes a new one. */
export interface FleetConfig {
  agents: Map<string, GatewayAgent>;
  authenticate: Authenticate | undefined;
  settings: ServerSettings;
  secrets: Secrets;
}

/** Makes a gateway's agents, and keeps what they have learnt from one configuration to the next. */
export class Fleet {
  /** By the agent's id. A removed agent's index stays, since its calls may still be running. */
  readonly #indexes = new Map<string, TaskIndex>();
  #known = new Map<string, { agent: GatewayAgent; retained: RetainedAgentState }>();

  constructor(
    private readonly store: TaskStore | undefined,
    private readonly retainMs: number | undefined,
  ) {}

  /** `ownUrl` is where this machine reaches the gateway. */
  createAgents(config: FleetConfig, ownUrl: string): AgentsByPath {
    const known = new Map(
      [...config.agents].map(([path, agent]) => [path, { agent, retained: this.#retainedStateOf(path, agent) }]),
    );
    const served = new Map(
      [...known].map(([path, { agent, retained }]) => [path, this.#serve(path, agent, retained, config, ownUrl)]),
    );
    this.#known = known;
    return served;
  }

  close(): void {
    for (const index of this.#indexes.values()) index.closing.abort(CALLER_LEFT);
  }

  #retainedStateOf(path: string, agent: GatewayAgent): RetainedAgentState {
    const earlier = this.#known.get(path);
    const connectionOptions = (options: GatewayAgent) => omit(options, 'allow', 'allowMethods', 'interceptors');
    const readsFile = [agent.source, agent.trustedKeys].some((given) => typeof given === 'string' && !asWebUrl(given));
    return earlier && !readsFile && isDeepStrictEqual(connectionOptions(earlier.agent), connectionOptions(agent))
      ? earlier.retained
      : {};
  }

  #serve(
    path: string,
    agent: GatewayAgent,
    retained: RetainedAgentState,
    config: FleetConfig,
    ownUrl: string,
  ): ServedAgent {
    const { settings, authenticate } = config;
    const { publicUrl } = settings;
    // Credentials that cannot be used throw now, and not at the first call.
    agentPlatform(RELAY_PLATFORM, agent);
    const log = path ? withLogFields(settings.log, { agent: path }) : settings.log;
    const relay: WebhookRelayOptions = {
      cipher: relayCipher(config.secrets, path),
      sender: settings.webhookSender,
      publicUrl: publicUrl && publicUrl.replace(/\/+$/, '') + path,
      // A certificate would not name the loopback address.
      localUrl: ownUrl.startsWith('https:') ? undefined : ownUrl + path,
      onLoss: settings.counters.recordLoss,
      onDelivery: (outcome) => settings.counters.recordWebhook(path, outcome),
    };
    const id = agent.id ?? (path || idOf(agent.source));
    const index = this.#indexOf(id, authenticate !== undefined, log);
    const served = createGatewayAgent(agent, { authenticate, index, platform: RELAY_PLATFORM, relay, log, retained });
    return { ...served, usage: { id: `gateway ${id}`, store: this.store?.usage } };
  }

  #indexOf(id: string, isolates: boolean, log: Logger): TaskIndex | undefined {
    if (!this.store || this.#indexes.has(id)) return this.#indexes.get(id);
    const index = new TaskIndex(
      withStoreErrors(this.store, log),
      id,
      isolates,
      NODE_SERVER_PLATFORM.hashLongText,
      this.retainMs,
    );
    // Each send in flight listens to it.
    setMaxListeners(0, index.closing.signal);
    this.#indexes.set(id, index);
    return index;
  }
}

function idOf(source: CardSource): string {
  return isObject(source) && 'name' in source ? String(source.name) : String(source).replace(/\/+$/, '');
}
