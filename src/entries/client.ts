// a2a-interop/client, wherever there is no Node.
import { FETCH_PLATFORM } from '../bindings/http/fetch-client.js';
import { type Connection, type ConnectOptions, openConnection } from '../client/connect.js';
import type { CardSource } from '../client/discovery.js';

export type { Fetch } from '../bindings/http/fetch-client.js';
export type { TokenProvider } from '../client/bearer-auth.js';
export type { Connection, ConnectOptions } from '../client/connect.js';
export type { CardSource, DiscoveryOptions } from '../client/discovery.js';
export {
  type Input,
  type Outcome,
  RemoteA2aAgent,
  type RemoteAgentOptions,
  type SendOptions,
} from '../client/remote-agent.js';
export type { TrustedKeys } from '../client/verification.js';
export type { WireChoice } from '../client/wires.js';
export type {
  CredentialOptions,
  FileValue,
  HeaderFile,
  HeaderOptions,
  OAuthOptions,
  TlsOptions,
} from '../model/credentials.js';
export type { Step } from '../model/steps.js';
export * from './common.js';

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
  return openConnection(source, options, FETCH_PLATFORM);
}
