// a2a-interop/client on Node and Bun, which adds gRPC and card files, and uses undici.
import { type Connection, type ConnectOptions, openConnection } from '../client/connect.js';
import type { CardSource } from '../client/discovery.js';
import { RemoteA2aAgent as BaseRemoteA2aAgent } from '../client/remote-agent.js';
import { NODE_CLIENT_PLATFORM } from '../node/client-platform.js';

export * from './client.js';
export type { BaseRemoteA2aAgent };

/**
 * Finds an agent's card, chooses the best wire to it, and gives its operations in the shapes of 1.0.
 *
 * @example
 * const agent = await connect('https://agent.example.com');
 * const task = await agent.getTask({ id });
 */
export function connect(source: CardSource, options: ConnectOptions = {}): Promise<Connection> {
  return openConnection(source, options, NODE_CLIENT_PLATFORM);
}

/**
 * One conversation with an agent of any version. Nothing is fetched until the first call.
 *
 * @example
 * const { text } = await new RemoteA2aAgent('https://agent.example.com').send('Hello');
 */
export class RemoteA2aAgent extends BaseRemoteA2aAgent {
  /** @internal */
  protected override readonly platform = NODE_CLIENT_PLATFORM;
}
