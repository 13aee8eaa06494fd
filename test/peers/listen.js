import { once } from 'node:events';
import { createServer } from 'node:http';
import { promisify } from 'node:util';
import { Server, ServerCredentials } from '@grpc/grpc-js';

/** Starts `listener` on a loopback port. */
export async function listen(listener, port = 0) {
  const server = createServer(listener);
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const { port: boundPort } = server.address();
  const close = async () => {
    server.close();
    server.closeAllConnections();
  };
  return { url: `http://127.0.0.1:${boundPort}`, port: boundPort, server, close };
}

/** Starts a gRPC server on a loopback port. It closes with `httpServer`. */
export async function listenGrpc(httpServer, options) {
  const server = new Server({ 'grpc.max_receive_message_length': -1, ...options });
  const port = await promisify(server.bindAsync.bind(server))('127.0.0.1:0', ServerCredentials.createInsecure());
  httpServer.server.on('close', () => server.forceShutdown());
  return { server, address: `127.0.0.1:${port}` };
}
