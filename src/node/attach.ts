import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Fields } from '../model/json.js';
import type { SdkAgentOptions } from '../sdk/hosting/agent.js';
import { SdkAgent } from '../sdk/hosting/agent.js';
import type { SdkModules } from '../sdk/loading/modules.js';
import type { Sdk } from '../sdk/objects.js';
import { Router } from '../server/http/router.js';
import type { ServerOptions } from '../server/settings.js';
import { resolveSettings } from '../server/settings.js';
import { nodeMounts } from './http/mounts.js';
import { NODE_SERVER_PLATFORM } from './server-platform.js';

/** The part of an Express or Connect application, or of a router, that is used. */
export interface App {
  use(handler: (request: IncomingMessage, response: ServerResponse, next: () => void) => void): unknown;
}

/** The request that an application gives its handlers: Express's own, for an Express application or router. */
export type AppRequest<A> = A extends { request: infer Request }
  ? Request
  : A extends (request: infer Request, ...rest: never[]) => unknown
    ? Request
    : IncomingMessage;

/** The options of `attachA2aRoutesToApp`. */
export type AttachOptions<M extends SdkModules, Request = IncomingMessage> = ServerOptions &
  SdkAgentOptions<M, Request> & {
    /** The path to serve under. Default: the application's root. */
    prefix?: string;
  };

/** The shim's functions for serving an agent. */
export interface HostingHelpers<M extends SdkModules> {
  /**
   * Adds routes to an Express application that serve an SDK executor, or an existing request handler, to clients of
   * both protocol versions. `AttachOptions` lists the options.
   *
   * @example
   * import { attachA2aRoutesToApp, buildAgentCard, makeMessage, makeTextPart } from 'a2a-interop/sdk';
   * import express from 'express';
   *
   * const app = express();
   * attachA2aRoutesToApp(app, {
   *   agentCard: buildAgentCard({ name: 'Greeter', description: 'Says hello', url: 'http://localhost:8080' }),
   *   agentExecutor: {
   *     async execute({ contextId }, eventBus) {
   *       eventBus.publish(makeMessage({ role: 'agent', parts: [makeTextPart('Hello')], contextId }));
   *     },
   *     async cancelTask() {},
   *   },
   * });
   * app.listen(8080, '127.0.0.1');
   */
  attachA2aRoutesToApp<A extends App>(app: A, options: AttachOptions<M, AppRequest<A>>): void;
}

export function hostingHelpers(sdk: Sdk): HostingHelpers<SdkModules> {
  return {
    attachA2aRoutesToApp(app: App, options: AttachOptions<SdkModules, unknown>) {
      const trustProxy = options.trustProxy ?? Boolean((app as { settings?: Fields }).settings?.['trust proxy']);
      const settings = { ...resolveSettings(options, NODE_SERVER_PLATFORM), trustProxy };
      const router = new Router(new Map([['', new SdkAgent(sdk, options, settings)]]), settings);
      app.use(nodeMounts(router, options.prefix).handler);
    },
  };
}
