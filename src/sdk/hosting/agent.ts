import type { Call, CallContext, Handler, Interceptor } from '../../model/call.js';
import { createCall } from '../../model/call.js';
import { type CallOrigin, originOf } from '../../model/call-record.js';
import type { Authenticate, Caller } from '../../model/caller.js';
import type { AgentCard, SecurityRequirement } from '../../model/card.js';
import { PLACEHOLDER_INTERFACES } from '../../model/card.js';
import type { Fields } from '../../model/json.js';
import { runsTask } from '../../model/operations.js';
import { withInterceptors } from '../../pipeline/compose.js';
import { Ownership } from '../../pipeline/ownership.js';
import type { WebhookPolicy } from '../../pipeline/webhooks/interceptor.js';
import type { ServedAgent, ServedCard, ServerSettings } from '../../server/index.js';
import { AgentReporter, describeSecurity, TurnReport } from '../../server/index.js';
import { readCard } from '../../wire/card/read.js';
import type { SdkModules } from '../loading/modules.js';
import type { Sdk } from '../objects.js';
import type { AgentExecutor, RequestHandler, SdkAgentCard, SdkPushNotificationStore, SdkTaskStore } from '../types.js';
import type { Executor } from './executor.js';
import { normalizeExecutor } from './executor.js';
import type { SdkRequestHandler, ServerContext } from './handler.js';
import { sdkHandler } from './handler.js';
import { withOwners } from './user-stores.js';
import { ownVersionOnly, versionInToken } from './webhook-versions.js';
import { VersionedPushSender } from './webhooks.js';

/** The SDK's `User`, which is how an executor sees its caller. */
export interface SdkUser {
  readonly isAuthenticated: boolean;
  readonly userName: string;
}

/**
 * What `attachA2aRoutesToApp` serves: either an `agentCard` and an `agentExecutor`, or an existing `requestHandler`.
 */
export type SdkAgentOptions<M extends SdkModules, Request> = {
  /**
   * Identifies each caller, and rejects unknown ones. The executor sees the caller as the SDK's `user`. Default: none.
   */
  authenticate?: Authenticate;
  /** Names the user of a request, as in the SDK's own Express handlers. It rejects nobody. Default: none. */
  userBuilder?(request: Request): SdkUser | Promise<SdkUser>;
} & (
  | {
      /** The agent's card, such as one from `buildAgentCard`. */
      agentCard: SdkAgentCard<M>;
      /** The agent's code, as the SDK's `AgentExecutor`. */
      agentExecutor: AgentExecutor<M>;
      /** Where tasks are kept, as the SDK's `TaskStore`. Default: memory. */
      taskStore?: SdkTaskStore<M>;
      /** Where webhooks are kept. Only a task's owner reaches them. Default: memory. */
      pushNotificationStore?: SdkPushNotificationStore<M>;
      /** The card for authenticated callers. Default: none. */
      extendedAgentCard?: SdkAgentCard<M>;
      /** Leave it out when you pass an executor. */
      requestHandler?: undefined;
    }
  | {
      /** An existing request handler of the SDK, such as a `DefaultRequestHandler`. */
      requestHandler: RequestHandler<M>;
      /** The card to serve. Default: the request handler's. */
      agentCard?: SdkAgentCard<M>;
    }
);

const ANONYMOUS: SdkUser = { isAuthenticated: false, userName: '' };

/** An executor, or an existing request handler, as an agent that a server can serve. */
export class SdkAgent implements ServedAgent {
  readonly handler: Handler;
  readonly authenticate: Authenticate | undefined;
  readonly identify: ServedAgent['identify'];
  readonly prepare: Interceptor | undefined;
  readonly webhooks: WebhookPolicy;
  readonly reportsTasks: boolean;
  readonly #requestHandler: SdkRequestHandler;
  /** What `userBuilder` made of each request, and the caller that this stands for. */
  readonly #users = new WeakMap<object, { user: SdkUser; caller: Caller | undefined }>();
  /** Each call's context, by its message's parts. The 0.3 handler gives the executor a copy, whose extensions nobody reads. */
  readonly #contexts = new WeakMap<object, ServerContext>();
  /** The call that each context was made for. */
  readonly #origins = new WeakMap<object, CallOrigin | undefined>();

  constructor(
    private readonly sdk: Sdk,
    private readonly options: SdkAgentOptions<SdkModules, unknown>,
    private readonly settings: ServerSettings,
  ) {
    const { requestHandler, agentCard, userBuilder } = options;
    if (agentCard) this.#readCard(agentCard);
    if (requestHandler && 'listTasks' in requestHandler !== sdk.isV1) {
      throw new TypeError(
        'The request handler is of the other major of the SDK. Use bindSdk from a2a-interop/sdk/bind with its copy',
      );
    }
    if (requestHandler && Object(options).pushNotificationStore)
      throw new TypeError(
        'A requestHandler has a push store of its own. Give pushNotificationStore to its constructor',
      );
    this.#requestHandler = (requestHandler as SdkRequestHandler | undefined) ?? this.#defaultHandler();
    this.handler = withInterceptors(
      [sdk.version.agentAdapter],
      sdkHandler(this.#requestHandler, sdk, (call, params) => {
        const context = this.#contextFor(call, params);
        if (runsTask(call.operation) || call.operation === 'cancelTask')
          this.#origins.set(context, originOf(call.incoming?.record));
        return context;
      }),
    );
    this.reportsTasks = !requestHandler;
    this.authenticate = options.authenticate;
    const identify =
      userBuilder &&
      (async (call: CallContext) => {
        const known = call.incoming && this.#users.get(call.incoming);
        if (known) return known.caller;
        const user = (await userBuilder(call.incoming?.native)) ?? userOf(call.caller);
        const caller = call.caller ?? (user.isAuthenticated ? { id: user.userName } : undefined);
        if (call.incoming) this.#users.set(call.incoming, { user, caller });
        return caller;
      });
    this.identify = identify;
    this.prepare = identify && (async (call, next) => next({ ...call, caller: await identify(call) }));
    this.webhooks = requestHandler
      ? ownVersionOnly(sdk.version)
      : { requireSupport() {}, ...versionInToken(sdk.version) };
  }

  async card(): Promise<ServedCard> {
    return { card: this.#readCard(await this.#ownCard()) };
  }

  readonly securityRequirements = async () => {
    const own = await this.#ownCard();
    if (own !== this.#latest?.own) this.#latest = { own, requirements: this.#readCard(own).securityRequirements };
    return this.#latest?.requirements;
  };

  /** Reading a card costs more than the rest of a call, and a handler gives the same object each time. */
  #latest: { own: unknown; requirements: SecurityRequirement[] | undefined } | undefined;

  /** The handler's store knows whose each task is, and GetTask is how to ask it. */
  readonly ownership = new Ownership(async (id, call) => {
    if (call.operation === 'getTask' || !this.tellsCallerApart(call)) return true;
    const request = { id, tenant: call.request.tenant, historyLength: 0 };
    return this.handler(createCall('getTask', request, { ...call, onReply: undefined }));
  });

  readonly tellsCallerApart = (call: Call) => this.#userFor(call).isAuthenticated;

  #ownCard(): unknown {
    return this.options.agentCard ?? this.#requestHandler.getAgentCard?.();
  }

  #readCard(own: unknown): AgentCard {
    const { authenticate, userBuilder } = this.options;
    const { card } = readCard({ ...(own as Fields), supportedInterfaces: PLACEHOLDER_INTERFACES });
    if (card.securitySchemes && !authenticate && !userBuilder) {
      throw new TypeError(
        "The card declares security, but nothing authenticates callers. Pass authenticate, or the userBuilder that goes with the application's own middleware",
      );
    }
    return authenticate?.securitySchemes ? { ...card, ...describeSecurity(authenticate, card) } : card;
  }

  #defaultHandler(): SdkRequestHandler {
    const { sdk, options, settings } = this;
    const { DefaultRequestHandler, InMemoryPushNotificationStore, InMemoryTaskStore } = sdk.modules.server;
    if (!('agentExecutor' in options) || !options.agentCard)
      throw new TypeError('attachA2aRoutesToApp needs agentCard and agentExecutor, or requestHandler');
    const { taskStore: given = new InMemoryTaskStore(), authenticate, userBuilder } = options;
    const taskStore = !sdk.isV1 && (authenticate || userBuilder) ? withOwners(given) : given;
    const reporter = new AgentReporter('', settings);
    const originIn = (context: unknown) => this.#origins.get(context as object);
    const normalized = normalizeExecutor(
      options.agentExecutor,
      sdk,
      settings,
      ({ taskId, context }) => new TurnReport(reporter, taskId, originIn(context)),
    );
    const executor: Executor = {
      cancelTask: normalized.cancelTask,
      execute: (request, bus) =>
        normalized.execute(
          sdk.isV1
            ? request
            : Object.assign(request, { context: this.#contexts.get(request.userMessage.parts as object) }),
          bus,
        ),
    };
    const { pushNotificationStore: own } = options;
    if (own && ['save', 'load', 'delete'].some((method) => typeof own[method] !== 'function'))
      throw new TypeError('The option pushNotificationStore must have the methods save, load and delete');
    const configs = own ?? new InMemoryPushNotificationStore();
    return new DefaultRequestHandler(
      options.agentCard,
      taskStore,
      executor,
      undefined,
      configs,
      new VersionedPushSender(sdk, configs, taskStore, settings.webhookSender, reporter, originIn),
      options.extendedAgentCard,
    );
  }

  #userFor({ incoming, caller }: Call): SdkUser {
    const built = incoming && this.#users.get(incoming);
    // An interceptor may have named another caller since.
    return built && built.caller === caller ? built.user : userOf(caller);
  }

  #contextFor(call: Call, params: Fields): ServerContext {
    const { headers, extensions = [] } = call;
    const { ServerCallContext } = this.sdk.modules.server;
    const user = this.#userFor(call);
    if (this.sdk.isV1) {
      return new ServerCallContext({
        requestedExtensions: [...extensions],
        user,
        tenant: params.tenant || undefined,
        requestedVersion: this.sdk.version.id,
        state: new Map([['headers', headers]]),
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

function userOf(caller: Caller | undefined): SdkUser {
  // The same id from another issuer is another user.
  return caller ? { isAuthenticated: true, userName: [caller.issuer, caller.id].filter(Boolean).join(' ') } : ANONYMOUS;
}
