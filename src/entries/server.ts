// a2a-interop/server, wherever there is no Node.
import type { Agent } from '../model/agent.js';
import { createHost, type FetchAgent, type HostOptions } from '../runtime/to-a2a.js';
import { WEB_SERVER_PLATFORM } from '../server/web-platform.js';

export { type AdkEvent, type AdkOptions, type AdkRunner, fromAdk, type GenAiPart } from '../adapters/adk.js';
export * from '../adapters/ai-sdk/index.js';
export { artifact, authRequired, completed, failed, inputRequired, rejected, reply, working } from '../model/agent.js';
export type { WaitUntil } from '../model/call.js';
export type { Logger, LogLevel, LogMethod } from '../model/log.js';
export type { FetchAgent, FetchContext, HostOptions } from '../runtime/to-a2a.js';
export { anyAuth, apiKeyAuth, type JwtOptions, jwtAuth } from '../server/authenticators.js';
export type { ServerOptions } from '../server/settings.js';
export { type MemoryStoreOptions, memoryStore } from '../stores/memory.js';
export type * from '../stores/store.js';
export * from './common.js';

/**
 * Hosts an agent for clients of both protocol versions. Pass the result's `fetch` to the runtime's own server.
 *
 * @example
 * import { toA2a } from 'a2a-interop/server';
 *
 * const a2a = toA2a({ card: { name: 'Echo', description: 'Says it back' }, run: ({ text }) => text });
 * export default { fetch: a2a.fetch };
 */
export function toA2a(agent: Agent, options: HostOptions = {}): FetchAgent {
  const { fetch, close } = createHost(agent, options, WEB_SERVER_PLATFORM);
  // Left out of the type, and here for a program that was written for Node.
  const listen = () =>
    Promise.reject(
      new TypeError("listen needs Node or Bun. On this runtime, hand the agent's fetch to its own server"),
    );
  return Object.assign({ fetch, close }, { listen });
}
