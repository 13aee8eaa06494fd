// a2a-interop/testing, on Node and Bun.
import type { RemoteAgentOptions } from '../client/remote-agent.js';
import type { Agent } from '../model/agent.js';
import type { Caller } from '../model/caller.js';
import { TestHost } from '../node/test-host.js';
import type { HostOptions } from '../runtime/to-a2a.js';
import { RemoteA2aAgent } from './client.node.js';

export type * from './client.node.js';
export type * from './server.js';

/** The options of `testAgent`. */
export interface TestAgentOptions extends Omit<RemoteAgentOptions, 'fetch'> {
  /**
   * Who is calling: an id, or `{ id, issuer, claims }`. It replaces the agent's `authenticate`. Default: the agent's
   * `authenticate` decides, if it has one.
   */
  caller?: Caller | string;
  /** The options of `toA2a`, such as `store`. */
  server?: Omit<HostOptions, 'prefix' | 'publicUrl'>;
  /** Called with each exception from the agent, its hooks or the server's interceptors. Default: `console.error`. */
  onException?(error: unknown): void;
}

/** One conversation with an agent under test. It is a `RemoteA2aAgent` with two more methods, `as` and `close`. */
export interface TestAgent extends RemoteA2aAgent {
  /** Starts a new conversation with the same agent and store, as this caller. */
  as(caller: Caller | string, options?: Omit<RemoteAgentOptions, 'fetch'>): TestAgent;
  /** Fails the tasks that are still running, for every caller, and closes the store. */
  close(): Promise<void>;
}

/**
 * Hosts an agent in this process, and returns a client for it. Calls go through the real client and server, but use no
 * socket.
 *
 * @example
 * import assert from 'node:assert';
 * import { testAgent } from 'a2a-interop/testing';
 *
 * const greeter = testAgent({ card: { name: 'Greeter', description: 'Greets' }, run: ({ caller }) => `Hi, ${caller?.id}` });
 * assert.equal((await greeter.as('alice').send('Hello')).text, 'Hi, alice');
 * await greeter.close();
 */
export function testAgent(agent: Agent, options: TestAgentOptions = {}): TestAgent {
  const { caller, server = {}, onException = (error) => console.error(error), ...shared } = options;
  const host = new TestHost(agent, server, onException);

  function open(who: Caller | string | undefined, own?: RemoteAgentOptions): TestAgent {
    const remote = new RemoteA2aAgent(host.url, { ...shared, ...own, fetch: host.fetchAs(who) });
    remote.card = { name: agent.card.name, description: agent.card.description };
    return Object.assign(remote, { as: open, close: () => host.close() });
  }
  return open(caller);
}
