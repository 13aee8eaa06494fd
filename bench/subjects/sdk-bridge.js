// The gateway that SDK 1.3.0 can be made into: its server's transport layer calling its client, with no task store.
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from 'a2a-sdk-1/client';
import { jsonRpcHandler, UserBuilder } from 'a2a-sdk-1/server/express';
import express from 'express';
import { listen } from '../../test/peers/listen.js';

const legacyCompat = { enabled: true };
const factory = new ClientFactory({
  transports: [new JsonRpcTransportFactory({ legacyCompat })],
  cardResolver: new DefaultAgentCardResolver({ legacyCompat }),
});
const client = await factory.createFromUrl(process.argv[2]);

const app = express();
const { url } = await listen(app);
const supportedInterfaces = ['1.0', '0.3'].map((protocolVersion) => ({
  url,
  protocolBinding: 'JSONRPC',
  protocolVersion,
}));
const card = { ...(await client.getAgentCard()), supportedInterfaces };
const requestHandler = {
  getAgentCard: async () => card,
  sendMessage: (params) => client.sendMessage(params),
  sendMessageStream: (params) => client.sendMessageStream(params),
};
app.use(
  express.json({ limit: '40mb' }),
  jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication, legacyCompat }),
);
console.log(url);
