import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Fields } from '../model/json.js';
import { type A2aService, type CallContext, type HeaderMap, serviceFrom } from '../model/service.js';
import { type Authenticate, enforcing } from '../server/authentication.js';
import { mountsFor } from '../server/mounts.js';
import { Router } from '../server/router.js';
import type { ServedAgent, ServerOptions } from '../server/served-agent.js';
import { settingsFrom } from '../server/settings.js';
import { WebhookSender } from '../server/webhooks/sender.js';
import { readCard } from '../wire/card/read.js';
import { type Executor, evenedOut } from './executor.js';
import { guarded, type SdkCaller, type User } from './guards.js';
import { type Handler, HandlerDispatcher, type ServerContext } from './handler.js';
import type { SdkModules } from './modules.js';
import type { Sdk } from './objects.js';
import type { AgentCard, AgentExecutor, RequestHandler, TaskStore } from './types.js';
import { storePerUser } from './user-stores.js';
import { DialectSender } from './webhooks.js';

/** The part of an Express or Connect application, or of a router, that is used. */
export interface App {
  use(handler: (request: IncomingMessage, response: ServerResponse, next: () => void) => void): unknown;
}

interface CommonOptions extends ServerOptions {
  /** The path to serve under. Default: the application's root. */
  prefix?: string;
  /** Refuses callers that it does not know. The executor sees the others as the SDK's `user`. */
  authenticate?: Authenticate;
  /** As in the SDK's own Express handlers. It names the user, and refuses nobody. */
  userBuilder?(request: never): User | Promise<User>;
  /** Hosts that webhooks may be on although they are loopback, private or link-local. */
  allowWebhookHosts?: readonly string[];
}

export type AttachOptions<M extends SdkModules> = CommonOptions &
  (
    | {
        agentCard: AgentCard<M>;
        agentExecutor: AgentExecutor<M>;
        taskStore?: TaskStore<M>;
        extendedAgentCard?: AgentCard<M>;
        requestHandler?: undefined;
      }
    | { requestHandler: RequestHandler<M>; agentCard?: AgentCard<M> }
  );

export interface HostingHelpers<M extends SdkModules> {
  /** Serves an executor, or an existing request handler, to clients of both protocol versions. */
  attachA2aRoutesToApp(app: App, options: AttachOptions<M>): void;
}

export function hostingHelpers(sdk: Sdk): HostingHelpers<SdkModules> {
  return {
    attachA2aRoutesToApp(app, options) {
      const isBehindProxy = Boolean((app as { settings?: Fields }).settings?.['trust proxy']);
      const settings = settingsFrom({ trustProxy: isBehindProxy, ...options });
      const requests = new WeakMap<HeaderMap, IncomingMessage>();
      const { handler } = mountsFor(
        new Router(new Map([['', new SdkAgent(sdk, { ...options, log: settings.log }, requests)]]), settings),
        options.prefix,
      );
      app.use((request, response, next) => {
        if (options.userBuilder) requests.set(request.headers, request);
        handler(request, response, next);
      });
    },
  };
}

class SdkAgent implements ServedAgent {
  readonly service: A2aService;
  readonly authenticate: ServedAgent['authenticate'];
  readonly #handler: Handler;
  /** Each call's context, by its message's parts. The 0.3 handler gives the executor a copy, whose extensions nobody reads. */
  readonly #contexts = new WeakMap<object, ServerContext>();

  constructor(
    private readonly sdk: Sdk,
    private readonly options: AttachOptions<SdkModules> & Required<Pick<CommonOptions, 'log'>>,
    requests: WeakMap<HeaderMap, IncomingMessage>,
  ) {
    const { requestHandler, authenticate, userBuilder, log } = options;
    const sender = new WebhookSender(options.allowWebhookHosts);
    if (options.agentCard) this.#readCard(options.agentCard);
    if (requestHandler && 'listTasks' in requestHandler !== sdk.isV1) {
      throw new TypeError(
        'The request handler is of the other major of the SDK. Use bindSdk from a2a-interop/sdk/bind with its copy',
      );
    }
    this.#handler = (requestHandler as Handler | undefined) ?? this.#defaultHandler(sender);
    const dispatcher = new HandlerDispatcher(this.#handler, sdk, (context, params) =>
      this.#contextFor(context, params),
    );
    this.service = guarded(
      serviceFrom(sdk.version.towardsAgent(dispatcher)),
      sender,
      requestHandler ? sdk.version.id : undefined,
    );

    const enforce = authenticate && enforcing(authenticate, log);
    if (!enforce && !userBuilder) return;
    this.authenticate = async (request): Promise<SdkCaller> => {
      const caller = await enforce?.(request);
      const user = (await userBuilder?.(requests.get(request.headers) as never)) ?? {
        isAuthenticated: true,
        // The same id from another issuer is another user.
        userName: [caller?.issuer, caller?.id].filter(Boolean).join(' '),
      };
      return { ...caller, id: user.userName, user };
    };
  }

  async card() {
    return { card: this.#readCard(this.options.agentCard ?? (await this.#handler.getAgentCard?.())) };
  }

  #readCard(object: unknown) {
    const { authenticate, userBuilder } = this.options;
    // The server puts its own interfaces in place of the card's, so those need not be valid.
    const supportedInterfaces = [{ url: 'http://localhost/', protocolBinding: 'JSONRPC', protocolVersion: '1.0' }];
    const given = object as Fields;
    const securitySchemes = { ...authenticate?.securitySchemes, ...(given.securitySchemes as Fields) };
    const { card } = readCard({ ...given, securitySchemes, supportedInterfaces });
    if (card.securitySchemes && !authenticate && !userBuilder) {
      throw new TypeError(
        "The card declares security, but nothing authenticates callers. Pass authenticate, or the userBuilder that goes with the application's own middleware",
      );
    }
    return card;
  }

  #defaultHandler(sender: WebhookSender): Handler {
    const { sdk, options } = this;
    const { DefaultRequestHandler, InMemoryPushNotificationStore, InMemoryTaskStore } = sdk.modules.server;
    if (!('agentExecutor' in options) || !options.agentCard)
      throw new TypeError('attachA2aRoutesToApp needs agentCard and agentExecutor, or requestHandler');
    const {
      agentCard,
      agentExecutor,
      taskStore = sdk.isV1 ? new InMemoryTaskStore() : storePerUser(InMemoryTaskStore),
      extendedAgentCard,
      log,
    } = options;
    const even = evenedOut(agentExecutor, sdk, log);
    const executor: Executor = {
      cancelTask: even.cancelTask,
      execute: (request, bus) =>
        even.execute(
          sdk.isV1
            ? request
            : Object.assign(request, { context: this.#contexts.get(request.userMessage.parts as object) }),
          bus,
        ),
    };
    const configs = new InMemoryPushNotificationStore();
    return new DefaultRequestHandler(
      agentCard,
      taskStore,
      executor,
      undefined,
      configs,
      new DialectSender(configs, taskStore, sender, log),
      extendedAgentCard,
    );
  }

  #contextFor({ caller, extensions = [], incoming }: CallContext, params: Fields): ServerContext {
    const { ServerCallContext } = this.sdk.modules.server;
    const user = (caller as SdkCaller | undefined)?.user ?? ANONYMOUS;
    if (this.sdk.isV1) {
      const state = new Map([['headers', incoming?.headers]]);
      return new ServerCallContext({
        requestedExtensions: [...extensions],
        user,
        tenant: params.tenant || undefined,
        requestedVersion: this.sdk.version.id,
        state,
      });
    }
    const declared =
      this.options.agentCard &&
      (this.options.agentCard.capabilities?.extensions ?? []).map(({ uri }: { uri: string }) => uri);
    const context = new ServerCallContext(
      extensions.filter((uri) => declared?.includes(uri) ?? true),
      user,
    );
    if (params.message) this.#contexts.set((params.message as Fields).parts as object, context);
    return context;
  }
}

const ANONYMOUS: User = { isAuthenticated: false, userName: '' };
