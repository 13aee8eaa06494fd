import { once } from 'node:events';
import { createServer } from 'node:http';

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
