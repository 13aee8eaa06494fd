import type { Call, Interceptor, Next, OperationCall } from '../../model/call.js';
import { webhookNotFound } from '../../model/errors.js';
import type { TaskPushNotificationConfig } from '../../model/requests.js';
import { MODEL_VERSION, requireVersion } from '../../wire/versions.js';
import type { WebhookRegistration, WebhookSender } from './sender.js';

/** How one kind of server keeps a webhook's dialect until there is something to post. */
export interface WebhookPolicy {
  /** Throws if the server can take no webhook from this caller. */
  requireSupport(call: Call): void;
  /** The config to give the handler in place of the caller's. `path` leads the names of its fields in an error. */
  wrap?(registration: WebhookRegistration, call: Call, path: string): TaskPushNotificationConfig;
  /** The config to show a caller in place of the handler's, or nothing to hide it. */
  unwrap?(held: TaskPushNotificationConfig, call: Call): TaskPushNotificationConfig | undefined;
}

export const INLINE_CONFIG_PATH = 'configuration.taskPushNotificationConfig.';

/** Checks each webhook on its way in, ties it to its caller's dialect, and shows callers only their own form of it. */
export function webhookDialects(sender: WebhookSender, policy: WebhookPolicy): Interceptor {
  async function admit(config: TaskPushNotificationConfig, call: Call, path: string) {
    policy.requireSupport(call);
    await sender.check(config, path);
    return policy.wrap?.({ config, version: requireVersion(call.version ?? MODEL_VERSION.id) }, call, path) ?? config;
  }

  function show(held: TaskPushNotificationConfig, call: Call): TaskPushNotificationConfig[] {
    const config = policy.unwrap ? policy.unwrap(held, call) : held;
    return config ? [config] : [];
  }

  function showOrRefuse(held: TaskPushNotificationConfig, call: Call): TaskPushNotificationConfig {
    const [config] = show(held, call);
    if (!config) throw webhookNotFound();
    return config;
  }

  return (call, next) => {
    switch (call.operation) {
      case 'sendMessage':
      case 'sendStreamingMessage': {
        const { request } = call;
        const inline = request.configuration?.taskPushNotificationConfig;
        if (!inline) return next(call);
        const given = { ...inline, taskId: request.message.taskId };
        return admit(given, call, INLINE_CONFIG_PATH).then((taskPushNotificationConfig) =>
          next({
            ...call,
            request: { ...request, configuration: { ...request.configuration, taskPushNotificationConfig } },
          }),
        );
      }
      case 'createTaskPushNotificationConfig':
        return admit(call.request, call, '')
          .then((config) => next({ ...call, request: { ...config, taskId: call.request.taskId } }))
          .then((held) => showOrRefuse(held, call));
      case 'getTaskPushNotificationConfig':
        return getConfig(call, next).then((held) => showOrRefuse(held, call));
      case 'listTaskPushNotificationConfigs':
        return next(call).then((page) => ({ ...page, configs: page.configs.flatMap((held) => show(held, call)) }));
      default:
        return next(call);
    }
  };

  /** A get may name no config, to mean the one made with no id. SDKs give that the task's id, or a random one. */
  async function getConfig(call: OperationCall<'getTaskPushNotificationConfig'>, next: Next) {
    const { request } = call;
    if (request.id !== undefined) return next(call);
    try {
      return await next({ ...call, request: { ...request, id: request.taskId } });
    } catch (error) {
      const listed = await next({ ...call, operation: 'listTaskPushNotificationConfigs' }).catch(() => undefined);
      const first = listed?.configs.find((held) => show(held, call).length > 0);
      if (!first) throw error;
      return first;
    }
  }
}
