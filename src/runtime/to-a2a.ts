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

/** The options of `toA2a`. */
export interface HostOptions extends ServerOptions {
  /**
   * Where tasks are kept: `memoryStore()`, `sqliteStore(file)` or `postgresStore(url)`. It is closed with the last
   * agent that uses it. Default: memory.
   */
  store?: TaskStore;
  /**
   * Deletes a finished task this long after its last event. Default: a SQL store keeps tasks forever, and a memory
   * store has its own limits.
   */
  retainMs?: number;
  /** Names the agent in the store, so that agents can share one. Default: the card's name. */
  id?: string;
  /** Identifies each caller, for example `apiKeyAuth(keys)`. Default: the agent's own `authenticate`, if it has one. */
  authenticate?: Authenticate;
  /**
   * The path to serve under, such as `/agents/weather`. Express and Fastify supply it themselves. Default: the root.
   */
  prefix?: string;
  /** Lets `listen` use an address other than loopback although callers are not authenticated. Default false. */
  allowAnonymous?: boolean;
  /**
   * A serverless platform's function that keeps a task running after the response. Default: the one in the third
   * argument of `fetch`.
   */
  waitUntil?: WaitUntil;
}

/** The third argument of a Cloudflare Worker's `fetch`. */
export interface FetchContext {
  /** Keeps the Worker running after the response, so that the task can finish. */
  waitUntil?: WaitUntil;
}

/** What `toA2a` returns on every runtime. Node and Bun add the other members of `HostedAgent`. */
export interface FetchAgent {
  /** A request handler for Workers, Deno, Bun, Hono, Next.js and anything else that uses `Request` and `Response`. */
  fetch(request: Request, environment?: unknown, context?: FetchContext): Promise<Response>;
  /**
   * Waits up to `drainMs` (default 0) for running tasks, fails those that are left, and closes any server and the
   * store.
   */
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
