import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { type AddressInfo, Server as NetServer, type Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { SecureContextOptions, Server as TlsServer } from 'node:tls';
import type { Router } from '../../server/http/router.js';
import type { DrainingListener } from '../drain.js';
import type { ListenOptions } from '../listen.js';
import { controllerOf, NodeExchange } from './exchange.js';

export interface HttpListener extends DrainingListener {
  port: number;
  /** Call it in the turn of the event loop in which the port opened. */
  serve(router: Router): void;
  /** For new connections, on a port that has TLS. */
  setCertificate(tls: SecureContextOptions): void;
}

/** The longest wait for the queue of new connections to empty. */
const BACKLOG_WAIT_MS = 250;

/** Serves both HTTP bindings, the card and the health checks on one port. */
export async function listenHttp(host: string, port: number, tls: ListenOptions['tls']): Promise<HttpListener> {
  // A load balancer commonly keeps an idle connection for 60 s, and must be the one to close it.
  const options = { keepAliveTimeout: 65_000, keepAlive: true, keepAliveInitialDelay: 60_000, ...tls };
  const server: Server = tls ? (await import('node:https')).createServer(options) : createServer(options);
  const sockets = new Set<Socket>();
  let accepted = 0;
  server.on('connection', () => accepted++);
  server.on(tls ? 'secureConnection' : 'connection', (socket: Socket) => {
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
  });
  await once(server.listen({ host, port, backlog: 4096 }), 'listening');

  function closeIdle(): void {
    server.closeIdleConnections();
    // Node does not count a connection as idle before its first request.
    for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
  }

  return {
    port: (server.address() as AddressInfo).port,
    serve(router) {
      server.on('request', (request, response) => {
        const exchange = new NodeExchange(request, response);
        exchange.ownsResponse = true;
        router.handle(exchange);
      });
    },
    setCertificate: (next) => (server as unknown as TlsServer).setSecureContext(next),
    get isBusy() {
      return sockets.size > 0;
    },
    async stopListening() {
      // Closing resets the connections that wait to be accepted, so it follows a turn in which none came.
      await nextTurn();
      for (let seen = -1, until = Date.now() + BACKLOG_WAIT_MS; seen !== accepted && Date.now() < until; ) {
        seen = accepted;
        await nextTurn();
      }
      // The HTTP server's own `close` would also drop idle connections at once.
      NetServer.prototype.close.call(server);
      server.prependListener('request', (_request, response) => response.setHeader('connection', 'close'));
    },
    closeIdle,
    abort(reason) {
      closeIdle();
      const busy = [...sockets].filter(({ destroyed }) => !destroyed);
      for (const socket of busy) controllerOf(socket).abort(reason);
      return busy.length;
    },
    destroy() {
      server.close();
      server.closeAllConnections();
    },
  };
}
