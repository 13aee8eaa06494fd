import { LegacyA2AService, legacyGrpcService } from 'a2a-sdk-1/compat/v0_3/server/grpc';
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from 'a2a-sdk-1/server/express';
import { A2AService, grpcService } from 'a2a-sdk-1/server/grpc';
import express from 'express';
import { listen, listenGrpc } from '../../test/peers/listen.js';

/** Serves the request handler that `makeHandler(interfaces)` gives on every wire of SDK 1.3.0, and prints the URL. */
export async function serveOnEveryWire(makeHandler) {
  const app = express();
  const server = await listen(app);
  const grpc = await listenGrpc(server);
  const requestHandler = makeHandler(
    ['1.0', '0.3'].flatMap((protocolVersion) =>
      ['JSONRPC', 'HTTP+JSON', 'GRPC'].map((protocolBinding) => ({
        url: protocolBinding === 'GRPC' ? grpc.address : server.url,
        protocolBinding,
        protocolVersion,
      })),
    ),
  );
  const legacyCompat = { enabled: true };
  const options = { requestHandler, userBuilder: UserBuilder.noAuthentication, legacyCompat };
  const [jsonRpc, rest] = [jsonRpcHandler(options), restHandler(options)];
  app.use(express.json({ limit: '40mb' }));
  app.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler, legacyCompat }));
  app.use((request, response, next) => (request.path === '/' ? jsonRpc : rest)(request, response, next));
  grpc.server.addService(A2AService, grpcService(options));
  grpc.server.addService(LegacyA2AService, legacyGrpcService(options));
  console.log(server.url);
}
