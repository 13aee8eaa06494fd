// a2a-interop/server on Node and Bun, which adds listening, gRPC, mounts, and the check on webhooks' addresses.
import type { Agent } from '../model/agent.js';
import { requireAuthenticationOrConsent } from '../node/exposure.js';
import { type NodeMounts, nodeMounts } from '../node/http/mounts.js';
import { type Listening, type ListenOptions, listen } from '../node/listen.js';
import { NODE_SERVER_PLATFORM } from '../node/server-platform.js';
import { createHost, type FetchAgent, type HostOptions } from '../runtime/to-a2a.js';

export type { NodeRequest, NodeResponse } from '../node/http/exchange.js';
export type { FastifyLike, FastifyReplyLike, NodeMounts } from '../node/http/mounts.js';
export { jwtAuth } from '../node/jwt-auth.js';
export type { Listening, ListenOptions } from '../node/listen.js';
export * from './server.js';

/** What `toA2a` returns on Node and Bun. Start a server with `listen`, or mount it in an application of your own. */
export interface HostedAgent extends FetchAgent, NodeMounts {
  /** Starts a server for this agent, given a port or options. Closing that server closes the agent. */
  listen(options?: ListenOptions | number): Promise<Listening>;
}

/**
 * Hosts an agent for clients of both protocol versions. On runtimes other than Node and Bun, it returns a `FetchAgent`,
 * which has only `fetch` and `close`.
 *
 * @example
 * import { toA2a } from 'a2a-interop/server';
 *
 * const a2a = toA2a({ card: { name: 'Echo', description: 'Says it back' }, run: ({ text }) => text });
 * const server = await a2a.listen(8080);
 * console.log(server.url);
 */
export function toA2a(agent: Agent, options: HostOptions = {}): HostedAgent {
  const { runtime, router, path, fetch, close } = createHost(agent, options, NODE_SERVER_PLATFORM);
  const { handler, fastify } = nodeMounts(router, path, options.waitUntil);
  const servers: Listening[] = [];

  return {
    fetch,
    handler,
    fastify,
    async listen(where = {}) {
      const listenOptions = typeof where === 'number' ? { port: where } : where;
      const isProtected = runtime.authenticate !== undefined || options.allowAnonymous === true;
      requireAuthenticationOrConsent(listenOptions.host, isProtected);
      await runtime.ready;
      const { reconfigure: _, ...server } = await listen(
        () => new Map([[path, runtime]]),
        router.settings,
        listenOptions,
      );
      servers.push(server);
      return { ...server, url: server.url + path };
    },
    async close(drainMs = 0) {
      await Promise.all(servers.map((server) => server.close(drainMs)));
      await close(drainMs);
    },
  };
}
