import { A2aError } from '../model/errors.js';
import { EventStream } from '../model/event-stream.js';
import type { SendMessageRequest, TaskPushNotificationConfig } from '../model/requests.js';
import type { A2aService, CallContext, Caller } from '../model/service.js';
import { confinedToContext } from '../runtime/listing.js';
import type { WebhookSender } from '../runtime/webhooks/sender.js';
import { tagged, untagged } from './webhooks.js';

export interface User {
  readonly isAuthenticated: boolean;
  readonly userName: string;
}

export type SdkCaller = Caller & { user: User };

/**
 * The safe defaults that the SDK's handler lacks: webhooks are checked, and strangers do not list each other's tasks.
 * `onlyVersion` is set when the handler has a push sender of its own, which knows one dialect.
 */
export function guarded(service: A2aService, sender: WebhookSender, onlyVersion: string | undefined): A2aService {
  const admit = async <Config extends TaskPushNotificationConfig>(
    config: Config,
    { incoming }: CallContext,
    path = '',
  ): Promise<Config> => {
    const version = incoming?.version ?? '';
    if ((onlyVersion ?? version) !== version)
      throw new A2aError('PUSH_NOTIFICATION_NOT_SUPPORTED', `This agent posts to webhooks only in A2A ${onlyVersion}`);
    await sender.check(config, path);
    return onlyVersion ? config : (tagged(config, version) as Config);
  };
  const shown = (config: TaskPushNotificationConfig) => (onlyVersion ? config : untagged(config).config);
  const admitted = async (request: SendMessageRequest, context: CallContext): Promise<SendMessageRequest> => {
    const push = request.configuration?.taskPushNotificationConfig;
    if (!push) return request;
    return {
      ...request,
      configuration: {
        ...request.configuration,
        taskPushNotificationConfig: await admit(push, context, 'configuration.taskPushNotificationConfig.'),
      },
    };
  };

  return {
    ...service,
    sendMessage: async (request, context) => service.sendMessage(await admitted(request, context), context),
    sendStreamingMessage: (request, context) =>
      new EventStream(
        async (emit, signal) =>
          service.sendStreamingMessage(await admitted(request, context), context).pipe(emit, signal),
        context.signal,
      ),
    createTaskPushNotificationConfig: async (config, context) =>
      shown(await service.createTaskPushNotificationConfig(await admit(config, context), context)),
    getTaskPushNotificationConfig: async (request, context) =>
      shown(await service.getTaskPushNotificationConfig(request, context)),
    async listTaskPushNotificationConfigs(request, context) {
      const page = await service.listTaskPushNotificationConfigs(request, context);
      return { ...page, configs: page.configs.map(shown) };
    },
    async listTasks(request, context) {
      const isKnown = (context.caller as SdkCaller | undefined)?.user.isAuthenticated;
      return service.listTasks(isKnown ? request : confinedToContext(request), context);
    },
  };
}
