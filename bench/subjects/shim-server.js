// The SDK's executor and task store on Express, behind attachA2aRoutesToApp. Usage: <0.3 | 1>
import express from 'express';
import { bindSdk } from '../../dist/sdk/bind.js';
import { listen } from '../../test/peers/listen.js';
import { CARD, executor03, executor10 } from './executors.js';

const [core, server, client] = await Promise.all(
  ['', '/server', '/client'].map((path) => import(`a2a-sdk-${process.argv[2]}${path}`)),
);
const shim = bindSdk({ core, server, client });
const app = express();
const agentCard = shim.buildAgentCard({
  ...CARD,
  url: 'http://localhost',
  capabilities: { streaming: true, pushNotifications: true },
});
shim.attachA2aRoutesToApp(app, {
  agentCard,
  agentExecutor: shim.IS_A2A_V1 ? executor10 : executor03,
  allowWebhookHosts: ['127.0.0.1'],
});
console.log((await listen(app)).url);
