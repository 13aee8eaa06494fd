import * as a2a from 'a2a-interop';
import { ask, hosted, report } from './round-trip.js';

// A function, since a CommonJS bundle cannot hold a top-level await.
async function main(webhookUrl) {
  const server = await hosted(a2a, { allowWebhookHosts: ['127.0.0.1'] }).listen({ port: 0, grpcPort: 0 });
  const front = await a2a.gateway(server.url, { port: 0 });
  const configuration = { taskPushNotificationConfig: { url: webhookUrl } };
  await new a2a.RemoteA2aAgent(server.url).send('hello', { configuration });
  const answers = {
    http: await ask(a2a, server.url),
    grpc: await ask(a2a, server.url, { binding: 'GRPC' }),
    gateway: await ask(a2a, front.url, { version: '0.3' }),
  };
  report(answers, front, server);
}

main(process.argv[2]);
