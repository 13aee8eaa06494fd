import { webhookNotFound } from '../../model/errors.js';
import { EventStream } from '../../model/event-stream.js';
import type { SendMessageRequest, TaskPushNotificationConfig } from '../../model/requests.js';
import type { A2aService, CallContext } from '../../model/service.js';

export interface WebhookFilter {
  /** The config to give the service in place of the caller's. `path` leads the names of its fields in an error. */
  admit(given: TaskPushNotificationConfig, context: CallContext, path: string): Promise<TaskPushNotificationConfig>;
  /** The config to show a caller in place of the service's, or nothing to hide it. */
  show(held: TaskPushNotificationConfig, context: CallContext): TaskPushNotificationConfig | undefined;
}

/** The service with every push config passing through `filter`, on its way in and on its way out. */
export function withWebhookFilter(service: A2aService, filter: WebhookFilter): A2aService {
  const shown = (held: TaskPushNotificationConfig, context: CallContext) => {
    const config = filter.show(held, context);
    if (!config) throw webhookNotFound();
    return config;
  };
  const admitted = async (
    request: SendMessageRequest,
    push: TaskPushNotificationConfig,
    context: CallContext,
  ): Promise<SendMessageRequest> => {
    const given = { ...push, taskId: request.message.taskId, tenant: request.tenant };
    const taskPushNotificationConfig = await filter.admit(given, context, 'configuration.taskPushNotificationConfig.');
    return { ...request, configuration: { ...request.configuration, taskPushNotificationConfig } };
  };

  return {
    ...service,
    sendMessage(request, context) {
      const push = request.configuration?.taskPushNotificationConfig;
      return push
        ? admitted(request, push, context).then((sent) => service.sendMessage(sent, context))
        : service.sendMessage(request, context);
    },
    sendStreamingMessage(request, context) {
      const push = request.configuration?.taskPushNotificationConfig;
      if (!push) return service.sendStreamingMessage(request, context);
      return new EventStream(
        async (emit, signal) =>
          service.sendStreamingMessage(await admitted(request, push, context), context).pipe(emit, signal),
        context.signal,
      );
    },
    async createTaskPushNotificationConfig(config, context) {
      const given = { ...(await filter.admit(config, context, '')), taskId: config.taskId };
      return shown(await service.createTaskPushNotificationConfig(given, context), context);
    },
    getTaskPushNotificationConfig: async (request, context) =>
      shown(await service.getTaskPushNotificationConfig(request, context), context),
    async listTaskPushNotificationConfigs(request, context) {
      const page = await service.listTaskPushNotificationConfigs(request, context);
      return { ...page, configs: page.configs.flatMap((config) => filter.show(config, context) ?? []) };
    },
  };
}
