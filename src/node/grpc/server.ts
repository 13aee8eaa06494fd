import { once } from 'node:events';
import { createSecureServer, createServer, type Http2Session, type ServerHttp2Stream } from 'node:http2';
import type { AddressInfo } from 'node:net';
import type { SecureContextOptions, Server as TlsServer } from 'node:tls';
import { deferred } from '../../model/async.js';
import { Reservation } from '../../model/budget.js';
import { CALLER_LEFT, ownError } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import { getHeader } from '../../model/headers.js';
import { REQUEST_ID_HEADER } from '../../model/request-id.js';
import type { Router } from '../../server/http/router.js';
import { recordOfRequest } from '../../server/other-requests.js';
import { MODEL_VERSION } from '../../wire/versions.js';
import type { DrainingListener } from '../drain.js';
import type { ListenOptions } from '../listen.js';
import type { GrpcServing } from './call.js';
import { A2A_METHODS, serveGrpcCall } from './call.js';
import { GrpcStream, readGrpcTimeout } from './server-stream.js';
import type { StandardServices } from './standard-services.js';
import { errorTrailers } from './trailers.js';

export interface GrpcListener extends DrainingListener {
  port: number;
  /** Calls wait until this is called. `httpUrl` gives the HTTP address on a host name, for the extended card. */
  serve(router: Router, httpUrl: (hostname: string) => string): void;
  /** For new connections, on a port that has TLS. */
  setCertificate(tls: SecureContextOptions): void;
}

const DEADLINE_PASSED = ownError('TIMEOUT', "The call's deadline has passed");
/** In megabytes. Node's default resets streams on a connection that is relaying a few large files. */
const SESSION_MEMORY = 1024;
const MAX_SPARES = 64;
/** Most gRPC clients have one connection, and make the calls past this limit wait. */
const MAX_STREAMS = 10_000;
// Half of what nghttp2 allows, since it also counts resets of streams that have ended, which Node does not show.
const RESET_BURST = 500;
const RESETS_PER_MS = 0.016;

/** Serves every version's gRPC service on one port. */
export async function listenGrpc(host: string, port: number, tls: ListenOptions['tls']): Promise<GrpcListener> {
  const sessions = new Set<Http2Session>();
  const open = new Set<AbortController>();
  const ready = deferred();
  const stopping = new AbortController();
  let served: GrpcServing | undefined;
  let standard: Promise<StandardServices> | undefined;

  async function serveOther({ router }: GrpcServing, stream: GrpcStream, signal: AbortSignal): Promise<void> {
    if (String(stream.headers[':path']).startsWith('/grpc.')) {
      standard ??= import('./standard-services.js').then(
        (loaded) => new loaded.StandardServices(router, stopping.signal),
      );
      if (await (await standard).serve(stream, signal)) return;
    }
    const { callLog, trustProxy } = router.settings;
    const record = recordOfRequest(stream, trustProxy, { binding: 'GRPC' });
    record.error = ownError('METHOD_NOT_FOUND', 'Unknown service or method');
    callLog.callEnded(record);
    stream.replyHeaders[REQUEST_ID_HEADER] = record.requestId;
    stream.fail(errorTrailers(record.error, MODEL_VERSION));
  }

  async function accept(stream: ServerHttp2Stream, headers: HeaderMap, spares: AbortController[]): Promise<void> {
    const controller = spares.pop() ?? newController();
    let isOver = false;
    const timeoutMs = readGrpcTimeout(headers);
    const deadline =
      timeoutMs === undefined ? undefined : setTimeout(() => controller.abort(DEADLINE_PASSED), timeoutMs);
    open.add(controller);
    stream.on('close', () => isOver || controller.abort(CALLER_LEFT));
    let call: GrpcStream | undefined;
    try {
      if (!served) await ready.promise;
      const serving = served as GrpcServing;
      const method = A2A_METHODS.get(String(headers[':path']));
      call = new GrpcStream(stream, headers, new Reservation(serving.router.settings.budget));
      await (method
        ? serveGrpcCall(serving, method, call, controller.signal)
        : serveOther(serving, call, controller.signal));
    } finally {
      call?.reservation.release();
      isOver = true;
      open.delete(controller);
      clearTimeout(deadline);
      if (!controller.signal.aborted && spares.length < MAX_SPARES) spares.push(controller);
    }
  }

  const options = {
    maxSessionMemory: SESSION_MEMORY,
    settings: { maxConcurrentStreams: MAX_STREAMS },
    noDelay: true,
    keepAlive: true,
    keepAliveInitialDelay: 60_000,
    ...tls,
  };
  const server = tls ? createSecureServer(options) : createServer(options);
  server.on('session', (session) => {
    sessions.add(session);
    session.once('close', () => sessions.delete(session));
    // An AbortController is costly to create, so one that was not aborted is reused for the next call.
    const spares: AbortController[] = [];
    const onReset = resetWatcher(session);
    session.on('stream', (stream: ServerHttp2Stream, headers: HeaderMap) => {
      // A stream that fails also closes, which is what ends its call.
      stream.on('error', () => {}).on('aborted', onReset);
      // A web page cannot send this content type to another origin without a CORS preflight.
      if (getHeader(headers, 'content-type')?.startsWith('application/grpc'))
        accept(stream, headers, spares).catch(() => stream.destroy());
      else if (!stream.destroyed) stream.respond({ ':status': 415 }, { endStream: true });
    });
  });
  await once(server.listen({ host, port }), 'listening');

  return {
    port: (server.address() as AddressInfo).port,
    serve(router, httpUrl) {
      served = { router, httpUrl };
      ready.resolve();
    },
    setCertificate: (next) => (server as unknown as TlsServer).setSecureContext(next),
    get isBusy() {
      return sessions.size > 0;
    },
    async stopListening() {
      stopping.abort();
      server.close();
      for (const session of sessions) session.close();
    },
    // A session that has been told to go away closes by itself after its last call.
    closeIdle() {},
    abort(reason) {
      for (const controller of open) controller.abort(reason);
      return open.size;
    },
    destroy() {
      server.close();
      for (const session of sessions) session.destroy();
    },
  };
}

/**
 * After 1,000 resets in a burst, nghttp2 fails a connection and all its calls, unless it has been told to go away. So
 * that is done first, and gracefully: open calls go on, and new ones take a new connection. A flood still has to reconnect.
 * https://nghttp2.org/documentation/nghttp2_option_set_stream_reset_rate_limit.html
 */
function resetWatcher(session: Http2Session): () => void {
  let resets = 0;
  let lastAt = 0;
  return () => {
    const now = performance.now();
    resets = Math.max(0, resets - (now - lastAt) * RESETS_PER_MS) + 1;
    lastAt = now;
    if (resets >= RESET_BURST) session.close();
  };
}

function newController(): AbortController {
  const controller = new AbortController();
  // Keeps one listener. Otherwise the signal would rebuild its listener table on each call.
  controller.signal.addEventListener('abort', () => {});
  return controller;
}
