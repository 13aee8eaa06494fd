// a2a-interop/client on Node and Bun, which adds gRPC and card files, and uses undici.
import { type Connection, type ConnectOptions, openConnection } from '../client/connect.js';
import type { CardSource } from '../client/discovery.js';
import { RemoteA2aAgent as BaseRemoteA2aAgent } from '../client/remote-agent.js';
import { NODE_CLIENT_PLATFORM } from '../node/client-platform.js';

export * from './client.js';
export type { BaseRemoteA2aAgent };

/**
 * Fetches an agent's card, chooses a protocol version and binding, and returns a method for each A2A operation.
 * Requests and results are in the JSON of 1.0, whichever version the agent speaks. For a conversation, `RemoteA2aAgent`
 * is simpler.
 *
 * @example
 * import { connect } from 'a2a-interop/client';
 *
 * const agent = await connect('https://agent.example.com');
 * const { task } = await agent.sendMessage({
 *   message: { messageId: crypto.randomUUID(), role: 'ROLE_USER', parts: [{ text: 'Hello' }] },
 * });
 * if (task) console.log((await agent.getTask({ id: task.id })).status.state);
 */
export function connect(source: CardSource, options: ConnectOptions = {}): Promise<Connection> {
  return openConnection(source, options, NODE_CLIENT_PLATFORM);
}

/**
 * One conversation with a remote agent of either protocol version. It makes no request until the first call. It is also
 * an `Agent`, so it can be hosted or delegated to, and then it keeps each caller's conversation separate.
 *
 * @example
 * import { RemoteA2aAgent } from 'a2a-interop/client';
 *
 * const agent = new RemoteA2aAgent('https://agent.example.com', { token: 'my-token' });
 * const { text, task } = await agent.send('What is the weather?');
 * console.log(text);
 * if (task?.status.state === 'TASK_STATE_INPUT_REQUIRED') console.log((await agent.send('Lisbon')).text);
 */
export class RemoteA2aAgent extends BaseRemoteA2aAgent {
  /** @internal */
  protected override readonly platform = NODE_CLIENT_PLATFORM;
}
