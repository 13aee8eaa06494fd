import type { Agent } from '../model/agent.js';
import type { A2aService } from '../model/service.js';
import { requireAuthenticationOrConsent } from '../server/exposure.js';
import { type Listening, type ListenOptions, listen } from '../server/listen.js';
import { asMountPath, type Mounts, mountsFor } from '../server/mounts.js';
import { Router } from '../server/router.js';
import type { ServerOptions } from '../server/served-agent.js';
import { settingsFrom } from '../server/settings.js';
import { createRuntime, type RuntimeOptions } from './runtime.js';
import { memoryStore } from './stores/memory.js';

export interface HostOptions extends ServerOptions, Partial<RuntimeOptions> {
  /** The path to serve under, such as `/agents/weather`. Express and Fastify tell it themselves. */
  prefix?: string;
  /** Lets `listen` take an address other than loopback although nothing authenticates callers. */
  allowAnonymous?: boolean;
}

export interface HostedAgent extends Mounts {
  /** Starts a server of its own. Closing that closes the agent. */
  listen(options?: ListenOptions | number): Promise<Listening>;
  /** The agent's operations, to call with no network between. */
  service: A2aService;
  /** Lets running tasks go on for up to `drainMs`, fails those that are left, and closes any server and the store. */
  close(drainMs?: number): Promise<void>;
}

/** Hosts an agent for clients of every version. */
export function toA2a(agent: Agent & Pick<HostOptions, 'authenticate'>, given: HostOptions = {}): HostedAgent {
  const options = { ...given, authenticate: given.authenticate ?? agent?.authenticate };
  const { store = memoryStore(), prefix = '' } = options;
  const path = asMountPath(prefix);
  const settings = settingsFrom(options);
  const runtime = createRuntime(agent, { ...options, store }, (outcome) =>
    settings.metrics?.recordWebhook(path, outcome),
  );
  let closing: Promise<void> | undefined;
  const served = {
    ...runtime,
    close: (deadline: number) => (closing ??= runtime.close(deadline).then(() => store.close())),
  };
  const servers: Listening[] = [];

  return {
    ...mountsFor(new Router(new Map([['', served]]), settings), prefix),
    service: runtime.service,
    async listen(where = {}) {
      const listenOptions = typeof where === 'number' ? { port: where } : where;
      requireAuthenticationOrConsent(
        listenOptions.host,
        options.authenticate !== undefined || options.allowAnonymous === true,
      );
      await runtime.ready;
      const server = await listen(new Map([[path, served]]), settings, listenOptions);
      servers.push(server);
      return { ...server, url: server.url + path };
    },
    async close(drainMs = 0) {
      await Promise.all(servers.map((server) => server.close(drainMs)));
      await served.close(Date.now() + drainMs);
    },
  };
}
