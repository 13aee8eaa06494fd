import { once } from 'node:events';
import { connect as connectSocket, createServer } from 'node:net';
import { credentials, makeGenericClientConstructor } from '@grpc/grpc-js';
import { SendMessageRequest, StreamResponse, Task } from 'a2a-sdk-1';
import { A2AService } from 'a2a-sdk-1/server/grpc';
import { onTestFinished } from 'vitest';
import { connect } from '../../src/index.ts';
import { listen, listenGrpc } from '../peers/listen.js';
import { message10 } from './http.ts';
import { cardFor, closing, task10 } from './mock-agent.ts';

/** A grpc-js client, with a connection of its own. */
export function stockClient(port, options, service = A2AService) {
  const Client = makeGenericClientConstructor(service, 'Service');
  const all = { 'grpc.use_local_subchannel_pool': 1, 'grpc.max_receive_message_length': -1, ...options };
  return closing(new Client(`127.0.0.1:${port}`, credentials.createInsecure(), all));
}

/** Resolves with the answer or the error. */
export const outcomeOf = (client, method, request) =>
  new Promise((resolve) => client[method](request, (error, value) => resolve(error ?? value)));

export const sendRequest = (text, fields, configuration) =>
  SendMessageRequest.fromJSON({ message: message10(text, fields), configuration });

export const grpcCard = (port) => cardFor('1.0', `http://127.0.0.1:${port}`, 'GRPC');
export const connectGrpc = (port, options) => connect(grpcCard(port), options);

/** A grpc-js agent whose one task works for ever. It holds each send and subscription open. */
export async function stockAgent(options, handlers) {
  const cards = closing(await listen((_request, response) => response.end(JSON.stringify(grpcCard(port)))));
  const { server, address } = await listenGrpc(cards, options);
  const port = Number(address.split(':')[1]);
  const [sends, subscribers] = [[], new Set()];
  server.addService(A2AService, {
    getTask: (_call, respond) => respond(null, Task.fromJSON(task10('WORKING'))),
    cancelTask: (_call, respond) => respond(null, Task.fromJSON(task10('CANCELED'))),
    sendMessage: (call) => sends.push(call),
    subscribeToTask(call) {
      subscribers.add(call.on('cancelled', () => subscribers.delete(call)));
      call.write(StreamResponse.fromJSON({ task: task10('WORKING') }));
    },
    ...handlers,
  });
  return { url: cards.url, port, sends, subscribers };
}

/** Passes TCP on to a port. `freeze` and `cut` act on the connections that are open, and not on later ones. */
export async function tcpRelay(port) {
  const sockets = [];
  const server = createServer((near) => {
    const far = connectSocket(port, '127.0.0.1');
    sockets.push(near, far);
    near
      .on('error', () => {})
      .pipe(far.on('error', () => {}))
      .pipe(near);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const forEach = (act) => () => void sockets.map(act);
  const cut = forEach((socket) => socket.destroy());
  onTestFinished(() => void server.close() || cut());
  return {
    port: server.address().port,
    cut,
    freeze: forEach((socket) => socket.unpipe().pause()),
    count: () => sockets.length / 2,
  };
}
