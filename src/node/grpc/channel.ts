import { connect as connectTcp, isIP, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { raceSignal } from '../../model/async.js';
import { Connection, MAX_STREAMS } from './connection.js';

const KEEP_ALIVE_MS = 60_000;
const channels = new Map<string, Channel>();

/** Calls to one address share its connections. Whatever changes how a socket is made must be part of the key. */
export function channelTo(url: URL): Channel {
  const channel = channels.get(url.origin) ?? new Channel(url.origin, () => openSocket(url));
  channels.set(url.origin, channel);
  return channel;
}

/** Every gRPC connection to an agent is made here. */
function openSocket({ protocol, hostname, port }: URL): Socket {
  const host = hostname.replace(/^\[|\]$/g, '');
  const socket =
    protocol === 'https:'
      ? connectTls({
          host,
          port: Number(port || 443),
          servername: isIP(host) ? undefined : host,
          ALPNProtocols: ['h2'],
        })
      : connectTcp({ host, port: Number(port || 80) });
  return socket.setNoDelay(true).setKeepAlive(true, KEEP_ALIVE_MS);
}

/** As many connections to one address as its calls need, so that no call waits for another to end. */
export class Channel {
  /** Oldest first, so that those of a burst fall idle. */
  readonly #connections = new Set<Connection>();
  #maxStreams = MAX_STREAMS;

  constructor(
    private readonly origin: string,
    private readonly openSocket: () => Socket,
  ) {}

  /** Takes a place on a connection that is open, if one has room. */
  enterOpen(): Connection | undefined {
    return this.#enter(false);
  }

  /** Takes a place on a connection, once that is open. If it rejects, nothing has been sent. */
  async enter(signal: AbortSignal): Promise<Connection> {
    for (let closed = 0; ; ) {
      const connection = this.#enter(true) ?? this.#open();
      try {
        if (connection.opening) await raceSignal(connection.opening, signal);
      } catch (error) {
        connection.leave();
        throw error;
      }
      this.#maxStreams = connection.maxStreams;
      // A server that closes each connection at once is left to fail the call.
      if (connection.takesCalls ? connection.places <= connection.maxStreams : ++closed > 1) return connection;
      connection.leave();
    }
  }

  #enter(mayWait: boolean): Connection | undefined {
    for (const connection of this.#connections) {
      if (connection.places >= connection.maxStreams || (connection.opening && !mayWait) || !connection.takesCalls)
        continue;
      connection.enter();
      return connection;
    }
    return undefined;
  }

  #open(): Connection {
    const onRetired = () => this.#connections.delete(connection);
    const connection: Connection = new Connection(this.origin, this.openSocket(), this.#maxStreams, onRetired);
    this.#connections.add(connection);
    connection.enter();
    return connection;
  }
}
