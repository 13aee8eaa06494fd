import * as server03 from 'a2a-sdk-0.3/server';
import express from 'express';
import { apiKeyAuth, toA2a } from '../../src/index.ts';
import scripted from '../fixtures/scripted.js';
import { HTTP_WIRES, startStockAgent, WIRES } from '../peers/index.js';
import { listen } from '../peers/listen.js';
import { quiet } from '../support/http.ts';
import { closing, startGateway } from '../support/mock-agent.ts';
import { attachScripted, MAJORS } from '../support/sdk.ts';
import { carelessAgent } from './careless-agent.ts';

export const CALLERS = ['alice', 'bob', 'carol'];
export const keyOf = (caller) => ({ 'x-api-key': `key of ${caller}` });
export const as = (caller) => ({ headers: keyOf(caller) });
export const GUARDED = {
  authenticate: apiKeyAuth(Object.fromEntries(CALLERS.map((caller) => [caller, `key of ${caller}`]))),
  allowWebhookHosts: ['127.0.0.1'],
  log: quiet,
};

const gatewayBefore = (startAgent) => async () =>
  (await startGateway((await startAgent()).url, { ...GUARDED, grpcPort: 0 })).url;

function shim(major, options = () => ({})) {
  return async () => {
    const app = attachScripted(express(), major, { ...GUARDED, ...options() });
    return closing(await listen(app)).url;
  };
}

/** Every kind of server that authenticates callers. `start` gives its URL. */
export const SERVERS = [
  {
    name: 'serve',
    start: async () => (await closing(toA2a(scripted, GUARDED)).listen({ port: 0, grpcPort: 0 })).url,
  },
  { name: 'the shim on SDK 1.x', wires: HTTP_WIRES, start: shim(MAJORS[1]) },
  {
    name: "the shim on SDK 0.3, with the SDK's own store",
    wires: HTTP_WIRES,
    lists: false,
    start: shim(MAJORS[0], () => ({ taskStore: new server03.InMemoryTaskStore() })),
  },
  ...['0.3', '1.0'].map((version) => ({
    name: `a gateway before a stock ${version} agent`,
    start: gatewayBefore(async () => closing(await startStockAgent({ version }))),
  })),
  { name: 'a gateway before an agent that scopes nothing', start: gatewayBefore(carelessAgent) },
].map((server) => ({ wires: WIRES, lists: true, ...server }));
