import type { Fetch } from '../bindings/http/fetch-client.js';
import type { Agent } from '../model/agent.js';
import type { Authenticate, Caller } from '../model/caller.js';
import { A2aError } from '../model/errors.js';
import { type Logger, withLogFields } from '../model/log.js';
import { createHost, type Host, type HostOptions } from '../runtime/to-a2a.js';
import { declaresSecurity, FetchExchange, Router } from '../server/index.js';
import { NODE_SERVER_PLATFORM } from './server-platform.js';

/** Prints only what is a fault of the agent and has no exception to show for it, such as an invalid event. */
const FAULTS_ONLY: Logger = {
  debug() {},
  info() {},
  warn() {},
  error(fields, msg) {
    if (!Object(fields).exception) console.error(JSON.stringify({ level: 'error', ...fields, msg }));
  },
};

/** Stands in for the keys or tokens that the agent's real server checks. */
const refuseAnonymous: Authenticate = () => {
  throw new A2aError(
    'UNAUTHENTICATED',
    "The agent needs to know its caller. Name one, as in testAgent(agent).as('alice')",
  );
};

let hostCount = 0;

/** A hosted agent that is reached by a function in place of a socket. */
export class TestHost {
  /** No two agents share one. Names under `.test` never resolve: https://www.rfc-editor.org/rfc/rfc6761#section-6.2 */
  readonly url = `https://agent-${++hostCount}.test`;
  readonly #host: Host;

  constructor(agent: Agent, options: HostOptions, onException: (error: unknown) => void) {
    const needsCaller = agent?.card && (agent.extendedCard || declaresSecurity(agent.card));
    const authenticate = options.authenticate ?? agent?.authenticate ?? (needsCaller ? refuseAnonymous : undefined);
    const log: Logger = {
      ...withLogFields(options.log ?? FAULTS_ONLY, {}),
      // If the test's function throws, that must fail the test and not the server.
      showException: (error) => queueMicrotask(() => onException(error)),
    };
    const ownAddress = { prefix: undefined, publicUrl: undefined };
    this.#host = createHost(agent, { ...options, ...ownAddress, authenticate, log }, NODE_SERVER_PLATFORM);
  }

  /** With no caller, requests are authenticated as the agent's server would do it. */
  fetchAs(caller: Caller | string | undefined): Fetch {
    const { runtime, router: own } = this.#host;
    if (caller !== undefined && !(typeof caller === 'string' ? caller : typeof caller?.id === 'string' && caller.id))
      throw new TypeError("A caller must be an id such as 'alice', or { id }");
    const router =
      caller === undefined
        ? own
        : new Router(new Map([['', { ...runtime, authenticate: () => caller }]]), own.settings);
    return (url, init) => {
      const exchange = new FetchExchange(new Request(url, init), '', undefined);
      router.handle(exchange);
      return exchange.response;
    };
  }

  close(): Promise<void> {
    return this.#host.close();
  }
}
