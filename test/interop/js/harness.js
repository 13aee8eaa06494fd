// What the JavaScript peers share. The protocol is described in ../peers.js.
import { createHash } from 'node:crypto';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import grpc from '@grpc/grpc-js';
import express from 'express';
import { listen } from '../../peers/listen.js';

export const digest = (content) => createHash('sha256').update(content).digest('hex');

export async function collect(events, convert = (event) => event) {
  const all = [];
  for await (const event of events) all.push(convert(event));
  return all;
}

export function serveRequests(operations) {
  // The SDKs log to stdout, which carries the answers.
  console.log = console.info = console.error;
  createInterface(process.stdin)
    .on('close', () => process.exit())
    .on('line', async (line) => {
      const { id, op, args } = JSON.parse(line);
      const outcome = await operations[op](args).then(
        (result) => ({ result }),
        (error) => ({ error: { type: error.constructor.name, message: error.message } }),
      );
      process.stdout.write(`${JSON.stringify({ id, ...outcome })}\n`);
    });
}

function keyCheck(key) {
  return (_method, call) => {
    const onReceiveMetadata = (metadata, next) =>
      !key || metadata.get('x-api-key').includes(key)
        ? next(metadata)
        : call.sendStatus({ code: grpc.status.UNAUTHENTICATED, details: 'No key' });
    return new grpc.ServerInterceptingCall(call, { start: (next) => next({ onReceiveMetadata }) });
  };
}

/** Serves `handlerFor(card)` on one binding, with the SDK's Express and gRPC modules. */
export async function serveAgent({ binding, card, key }, expressModule, grpcModule, handlerFor) {
  const app = express();
  const { url } = await listen(app);
  const grpcServer = binding === 'GRPC' && new grpc.Server({ interceptors: [keyCheck(key)] });
  const bind = () =>
    promisify(grpcServer.bindAsync).call(grpcServer, '127.0.0.1:0', grpc.ServerCredentials.createInsecure());
  const address = grpcServer ? `127.0.0.1:${await bind()}` : url;
  const published = JSON.parse(JSON.stringify(card).replaceAll('{address}', address));
  const options = { requestHandler: handlerFor(published), userBuilder: expressModule.UserBuilder.noAuthentication };

  app.use(
    '/.well-known/agent-card.json',
    expressModule.agentCardHandler({ agentCardProvider: options.requestHandler }),
  );
  app.use((request, response, next) =>
    !key || request.get('x-api-key') === key ? next() : response.status(401).json({ message: 'No key' }),
  );
  if (grpcServer) grpcServer.addService(grpcModule.A2AService, grpcModule.grpcService(options));
  else app.use((binding === 'JSONRPC' ? expressModule.jsonRpcHandler : expressModule.restHandler)(options));
  return url;
}

/** Discovers the agent with only `binding` registered, so that the SDK cannot fall back on another. */
export function createClient({ url, binding }, clientModule, GrpcTransportFactory) {
  const Transport = {
    JSONRPC: clientModule.JsonRpcTransportFactory,
    'HTTP+JSON': clientModule.RestTransportFactory,
    GRPC: GrpcTransportFactory,
  }[binding];
  return new clientModule.ClientFactory({ transports: [new Transport()] }).createFromUrl(url);
}
