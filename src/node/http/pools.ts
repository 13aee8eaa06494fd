import type { Socket } from 'node:net';
import type { Agent, buildConnector, Client, Dispatcher } from 'undici';
import { connectToProxy, openTunnel } from '../proxy/connect.js';
import { proxyFor } from '../proxy/environment.js';
import { addressOf } from '../sockets.js';

type Undici = typeof import('undici');

/** Servers close idle connections after as little as 1 s, often unannounced. A request that crosses the close is lost. */
const SAFE_IDLE_MS = 600;
const TICK_MS = 100;

export interface PoolOptions {
  connect?: buildConnector.BuildOptions;
  /** The most to one origin. Default: no limit. */
  connections?: number;
  /** Gives the address that a proxy must tunnel to, even for plain HTTP. Default: the proxy looks up the name. */
  pinAddress?(host: string): Promise<string>;
}

export interface DispatchOptions extends Dispatcher.DispatchOptions {
  /** A connection that has been idle this long is replaced. Default: short enough for a request that cannot be repeated. */
  maxIdleMs?: number;
}

/** It is slow to load, so that waits for the first request. Under the bare name, Bun gives a stub of its own. */
export async function loadUndici(): Promise<Undici> {
  return (await import('undici/index.js')).default;
}

/** Every outgoing HTTP connection is in a pool that is made here. Plain HTTP through a proxy also needs `toForwarded`. */
export function createPool(undici: Undici, { connect, connections, pinAddress }: PoolOptions = {}): Agent {
  const Connection = connectionClass(undici);
  const factory = (origin: URL, options: object) => new Connection(origin, options as ConnectionOptions);
  return new undici.Agent({
    // One connector for all, so that a new connection can resume a TLS session.
    connect: withProxy(undici.buildConnector(connect ?? {}), pinAddress),
    connections,
    // With the default of 2 s, no connection is kept to a server that announces a time-out of 1 or 2 s.
    keepAliveTimeoutThreshold: 1000 - SAFE_IDLE_MS,
    factory: (origin, options) => new undici.Pool(origin, { ...options, factory }),
  });
}

function withProxy(direct: buildConnector.connector, pinAddress: PoolOptions['pinAddress']): buildConnector.connector {
  return (target, done) => {
    const origin = `${target.protocol}//${target.host}`;
    const proxy = proxyFor(origin);
    if (!proxy) return direct(target, done);
    const isTls = target.protocol === 'https:';
    const open = async () => {
      if (!isTls && !pinAddress) return connectToProxy(proxy);
      const { host, port } = addressOf(new URL(origin));
      return openTunnel(proxy, { host: pinAddress ? await pinAddress(host) : host, port });
    };
    open()
      .then((httpSocket) => (isTls ? direct({ ...target, httpSocket }, done) : done(null, httpSocket)))
      .catch((error) => done(error, null));
  };
}

type ConnectionOptions = Client.Options & { connect: buildConnector.connector };

/**
 * undici closes idle connections by a timer, which fires late when the event loop is blocked. This class checks the
 * clock before each request instead.
 */
function connectionClass({ Client }: Undici) {
  return class Connection extends Client {
    #socket: Socket | undefined;
    #idleSince = 0;
    #isBusy = false;

    constructor(origin: URL, options: ConnectionOptions) {
      const connect: buildConnector.connector = (target, done) =>
        options.connect(target, (...result) => {
          this.#socket = result[1] ?? undefined;
          this.#idleSince = performance.now();
          done(...result);
        });
      super(origin, { ...options, connect });
      this.on('drain', () => {
        if (!this.#isBusy) return;
        this.#isBusy = false;
        this.#idleSince = Math.max(this.#idleSince, polls.unwatch());
      });
    }

    override dispatch(options: DispatchOptions, handler: Dispatcher.DispatchHandler): boolean {
      const socket = this.#socket;
      const now = performance.now();
      const staleAt = this.#idleSince + (options.maxIdleMs ?? SAFE_IDLE_MS);
      if (socket && !this.#isBusy) {
        // undici connects again for a request that it has not yet written.
        if (now >= staleAt) socket.destroy();
        // It writes in an immediate that follows this one, and the event loop may be blocked until then.
        else if (staleAt < Infinity) setImmediate(this.#dropIfStale, socket, staleAt);
      }
      const isFree = super.dispatch(options, handler);
      // A request that undici refuses leaves the connection as it was.
      if (!this.#isBusy && this.stats.size > 0) {
        this.#isBusy = true;
        this.#idleSince = now;
        polls.watch(now);
      }
      return isFree;
    }

    readonly #dropIfStale = (socket: Socket, staleAt: number): void => {
      if (performance.now() >= staleAt && this.stats.running === 0) socket.destroy();
    };
  };
}

/** An answer may lie unread while the event loop is blocked, though the server already counts the connection as idle. */
class PollClock {
  #watchers = 0;
  #timer: NodeJS.Timeout | undefined;
  #lastTick = 0;
  /** Sockets have been polled since then, as they are between any two ticks. */
  #tickBefore = 0;

  watch(now: number): void {
    this.#watchers++;
    if (this.#timer) return;
    this.#lastTick = now;
    this.#timer = setInterval(() => this.#tick(), TICK_MS).unref();
  }

  /** Gives the earliest time at which what has just been read can have arrived. */
  unwatch(): number {
    this.#watchers--;
    return this.#tickBefore;
  }

  #tick(): void {
    this.#tickBefore = this.#lastTick;
    this.#lastTick = performance.now();
    if (this.#watchers > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}

const polls = new PollClock();
