import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** A TCP proxy in front of the database at `databaseUrl`, which breaks connections on request. */
export async function startProxy(databaseUrl) {
  const target = new URL(databaseUrl);
  const sockets = new Set();
  const traps = [];
  let isDown = false;

  const server = createServer({ noDelay: true }, (near) => {
    if (isDown) return near.destroy();
    const far = connect({ port: Number(target.port), host: target.hostname, noDelay: true });
    let sprung;
    for (const socket of [near, far]) {
      sockets.add(socket);
      socket.on('error', () => {}).on('close', () => sockets.delete(socket));
    }
    near.on('close', () => sprung || far.destroy());
    far.on('close', () => near.destroy());
    near.on('data', (bytes) => {
      const index = traps.findIndex(({ text }) => bytes.includes(text));
      if (index >= 0 && !sprung) [sprung] = traps.splice(index, 1);
      if (!sprung || sprung.lose === 'answer') return far.write(bytes);
      near.destroy();
      if (sprung.lose === 'time') setTimeout(() => far.end(bytes), 500);
      sprung.resolve();
    });
    far.on('data', (bytes) => {
      if (!sprung) return near.write(bytes);
      far.destroy();
      sprung.resolve();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };

  return {
    url: Object.assign(new URL(target), { port: server.address().port }).href,
    /**
     * Breaks the connection that next sends `text`, and resolves then. What it loses is the server's `answer`, or the
     * `request`, with the server left waiting for it, or only `time`: the request arrives after the client has gone.
     */
    breakAt: (text, lose = 'answer') => new Promise((resolve) => traps.push({ text, lose, resolve })),
    disarm: () => traps.splice(0),
    cut,
    setDown(value) {
      isDown = value;
      if (isDown) cut();
    },
    close() {
      server.close();
      cut();
    },
  };
}
