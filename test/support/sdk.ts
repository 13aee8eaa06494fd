import * as core03 from 'a2a-sdk-0.3';
import * as client03 from 'a2a-sdk-0.3/client';
import * as server03 from 'a2a-sdk-0.3/server';
import * as core1 from 'a2a-sdk-1';
import * as client1 from 'a2a-sdk-1/client';
import * as server1 from 'a2a-sdk-1/server';
import { bindSdk } from '../../src/sdk/bind.ts';
import { executor as executor03 } from '../peers/agent-0.3.js';
import { executor as executor10 } from '../peers/agent-1.0.js';
import { quiet } from './http.ts';

/** Each major of the SDK, with the scripted agent as an executor of its own. */
export const MAJORS = [
  { major: '0.3', modules: { core: core03, server: server03, client: client03 }, native: executor03 },
  { major: '1.x', modules: { core: core1, server: server1, client: client1 }, native: executor10 },
];

/** Has the shim serve the scripted agent in `app`. */
export function attachScripted(app, { modules, native }, options) {
  const shim = bindSdk(modules);
  const agentCard = shim.buildAgentCard({
    name: 'Scripted',
    description: 'Tests',
    url: 'http://localhost',
    capabilities: { pushNotifications: true },
  });
  shim.attachA2aRoutesToApp(app, { agentCard, agentExecutor: native(), log: quiet, ...options });
  return app;
}
