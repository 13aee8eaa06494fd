import type { Socket } from 'node:net';
import type { SecureContext } from 'node:tls';
import { raceSignal } from '../../model/async.js';
import { openTunnel } from '../proxy/connect.js';
import { proxyFor } from '../proxy/environment.js';
import { addressOf, openSocket } from '../sockets.js';
import { Connection, MAX_STREAMS } from './connection.js';

const sharedChannels = new Map<string, Channel>();
const channelsByContext = new WeakMap<SecureContext, Map<string, Channel>>();

/** Calls to one address with the same certificates share connections. Every gRPC connection to an agent is made here. */
export function channelTo(url: URL, secureContext?: SecureContext): Channel {
  const channels = secureContext
    ? (channelsByContext.get(secureContext) ?? new Map<string, Channel>())
    : sharedChannels;
  const known = channels.get(url.origin);
  if (known) return known;
  const channel = new Channel(url.origin, async () => {
    const proxy = proxyFor(url.origin);
    const socket = proxy && (await openTunnel(proxy, addressOf(url)));
    return openSocket(url, { socket, secureContext, ALPNProtocols: ['h2'] });
  });
  channels.set(url.origin, channel);
  if (secureContext) channelsByContext.set(secureContext, channels);
  return channel;
}

/** As many connections to one address as its calls need, so that no call waits for another to end. */
export class Channel {
  /** Oldest first, so that the connections that a burst added become idle and close. */
  readonly #connections = new Set<Connection>();
  #maxStreams = MAX_STREAMS;
  /** The next connection, while its socket is being made. */
  #adding: Promise<void> | undefined;

  constructor(
    private readonly origin: string,
    private readonly openSocket: () => Promise<Socket>,
  ) {}

  /** Reserves a stream on an open connection, if one has room. */
  acquireIfOpen(): Connection | undefined {
    return this.#acquire(false);
  }

  /** Reserves a stream, and opens a connection if need be. If it rejects, nothing has been sent. */
  async acquire(signal: AbortSignal): Promise<Connection> {
    for (let closed = 0; ; ) {
      const connection = this.#acquire(true);
      if (!connection) {
        this.#adding ??= this.#add().finally(() => {
          this.#adding = undefined;
        });
        await raceSignal(this.#adding, signal);
        continue;
      }
      try {
        if (connection.opening) await raceSignal(connection.opening, signal);
      } catch (error) {
        connection.release();
        throw error;
      }
      this.#maxStreams = connection.maxStreams;
      // If the server closes a second connection at once too, the call goes ahead and fails, so that this loop ends.
      if (connection.acceptsCalls ? connection.reservedStreams <= connection.maxStreams : ++closed > 1)
        return connection;
      connection.release();
    }
  }

  #acquire(mayWait: boolean): Connection | undefined {
    for (const connection of this.#connections) {
      if (
        connection.reservedStreams >= connection.maxStreams ||
        (connection.opening && !mayWait) ||
        !connection.acceptsCalls
      )
        continue;
      connection.acquire();
      return connection;
    }
    return undefined;
  }

  async #add(): Promise<void> {
    const socket = await this.openSocket();
    const onRetired = () => this.#connections.delete(connection);
    const connection: Connection = new Connection(this.origin, socket, this.#maxStreams, onRetired);
    this.#connections.add(connection);
    // Only a call keeps the process alive, and those that waited may have left.
    socket.unref();
  }
}
