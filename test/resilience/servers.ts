import { once } from 'node:events';
import { connect as connectSocket } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { ROOT, scratchFolder, startServer } from '../support/cli.ts';
import { message10, rpc, V1 } from '../support/http.ts';

export const MIB = 2 ** 20;
export const UNRULY = join(ROOT, 'test/fixtures/unruly.js');

/** Starts `serve` or `gateway` in a folder of its own, with a heap of so many MiB. */
export async function startCapped(args, heap = 512) {
  const server = await startServer(args, {
    cwd: scratchFolder(),
    env: { NODE_OPTIONS: `--max-old-space-size=${heap}` },
  });
  const call = (method, params) => rpc(server.url, method, params, V1);
  const send = (text, configuration, fields) =>
    call('SendMessage', { message: message10(text, fields), configuration });
  const stateOf = async (id) => (await call('GetTask', { id, historyLength: 0 })).json.result.status.state;
  const expectServing = async () =>
    expect((await send('hi')).json.result.task.status.state).toBe('TASK_STATE_COMPLETED');
  return { ...server, call, send, stateOf, expectServing };
}

/** Sends a POST by hand, which may be only the start of one. Nothing is read until `answer` is called. */
export async function postByHand(url, body, length = body.length) {
  const { port, host } = new URL(url);
  const socket = connectSocket(Number(port), '127.0.0.1').on('error', () => {});
  onTestFinished(() => void socket.destroy());
  const head = `POST / HTTP/1.1\r\nhost: ${host}\r\na2a-version: 1.0\r\ncontent-type: application/json\r\ncontent-length: ${length}`;
  socket.write(`${head}\r\n\r\n`);
  await new Promise((resolve) => socket.write(body, resolve));
  async function status() {
    await once(socket, 'readable');
    return Number(socket.read(12).toString().slice(9));
  }
  return { socket, status };
}
