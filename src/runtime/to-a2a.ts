import type { Agent } from '../model/agent.js';
import type { WaitUntil } from '../model/call.js';
import type { Authenticate } from '../model/caller.js';
import type { ServerOptions, ServerPlatform } from '../server/index.js';
import { asMountPath, FetchExchange, Router, resolveSettings } from '../server/index.js';
import { memoryStoreWithin } from '../stores/default.js';
import { retainStore } from '../stores/sharing.js';
import type { TaskStore } from '../stores/store.js';
import type { Runtime } from './runtime.js';
import { createRuntime } from './runtime.js';

export interface HostOptions extends ServerOptions {
  /** Where tasks are kept. It is closed with the last agent that uses it. Default: memory. */
  store?: TaskStore;
  /** Deletes a finished task this long after its last event. Default: the store keeps it. */
  retainMs?: number;
  /** Names the agent in the store, so that agents can share one. Default: the card's name. */
  id?: string;
  /** Default: the agent's own. */
  authenticate?: Authenticate;
  /** The path to serve under, such as `/agents/weather`. Express and Fastify tell it themselves. */
  prefix?: string;
  /** Lets `listen` take an address other than loopback although nothing authenticates callers. */
  allowAnonymous?: boolean;
  /** On a serverless platform, its way to keep a task running after the answer. Default: that of `fetch`'s context. */
  waitUntil?: WaitUntil;
}

/** The third argument of a Worker's `fetch`. */
export interface FetchContext {
  waitUntil?: WaitUntil;
}

/** A hosted agent, as far as every runtime can have it. */
export interface FetchAgent {
  /** For Workers, Deno, Bun, Hono, Next.js and anything else that speaks `Request` and `Response`. */
  fetch(request: Request, environment?: unknown, context?: FetchContext): Promise<Response>;
  /** Lets running tasks go on for up to `drainMs`, fails those that are left, and closes any server and the store. */
  close(drainMs?: number): Promise<void>;
}

/** The parts of a hosted agent, for an entry point to add its platform's own ways of serving to. */
export interface Host extends FetchAgent {
  runtime: Runtime;
  /** It serves the agent at its root. */
  router: Router;
  path: string;
}

export function createHost(agent: Agent, options: HostOptions, platform: ServerPlatform): Host {
  const { store = memoryStoreWithin(platform.budget()), retainMs, id, authenticate = agent?.authenticate } = options;
  const path = asMountPath(options.prefix ?? '');
  const settings = resolveSettings(options, platform);
  const own = createRuntime(agent, { store, retainMs, id, path, authenticate }, settings);
  const releaseStore = retainStore(store);
  let closing: Promise<void> | undefined;
  const runtime: Runtime = {
    ...own,
    close: (deadline) =>
      (closing ??= own
        .close(deadline)
        .then(releaseStore)
        .finally(() => settings.callLog.flush())),
  };
  const router = new Router(new Map([['', runtime]]), settings);

  return {
    runtime,
    router,
    path,
    fetch(request, _environment, context) {
      const waitUntil = options.waitUntil ?? context?.waitUntil?.bind(context);
      const exchange = new FetchExchange(request, path, waitUntil);
      const handling = router.handle(exchange);
      // A stream's call outlives its Response, and must get to clean up after a caller that leaves.
      waitUntil?.(handling);
      return exchange.response;
    },
    close: (drainMs = 0) => runtime.close(Date.now() + drainMs),
  };
}
