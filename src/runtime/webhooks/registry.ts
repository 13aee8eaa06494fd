import type { OperationCall } from '../../model/call.js';
import { invalidField, webhookNotFound } from '../../model/errors.js';
import type { ListPushConfigsResponse, TaskPushNotificationConfig } from '../../model/requests.js';
import type { Ownership } from '../../pipeline/ownership.js';
import { INLINE_CONFIG_PATH } from '../../pipeline/webhooks/interceptor.js';
import { toStoreKey } from '../../stores/keys.js';
import type { TaskSummary, Webhook } from '../../stores/store.js';
import { MODEL_VERSION } from '../../wire/versions.js';
import type { ActiveTasks } from '../active-tasks.js';

const MAX_WEBHOOKS = 32;
const MAX_ID_CHARS = 256;

/** The operations on a task's webhooks. */
export class WebhookRegistry {
  constructor(
    private readonly tasks: ActiveTasks,
    private readonly ownership: Ownership<TaskSummary>,
  ) {}

  /** A webhook for the events after number `delivered`. */
  async prepare(
    given: TaskPushNotificationConfig,
    taskId: string,
    delivered: number,
    call: OperationCall,
  ): Promise<Webhook> {
    const path = call.operation === 'createTaskPushNotificationConfig' ? '' : INLINE_CONFIG_PATH;
    if ((given.id?.length ?? 0) > MAX_ID_CHARS)
      throw invalidField(`${path}id`, `must be at most ${MAX_ID_CHARS} characters`);
    // Clients repeat an inline config with each message. With a new id each time, it would get each event twice.
    const earlier = delivered === 0 ? [] : await this.tasks.store.webhooks(taskId);
    const id =
      given.id ??
      earlier.find(({ config }) => config.url === given.url)?.config.id ??
      (earlier.length === 0 ? taskId : crypto.randomUUID());
    if (earlier.length >= MAX_WEBHOOKS && !earlier.some(({ config }) => config.id === id))
      throw invalidField('taskId', `already has ${MAX_WEBHOOKS} webhooks, which is the limit`);
    return {
      id: toStoreKey(id),
      config: { ...given, id, taskId },
      version: call.version ?? MODEL_VERSION.id,
      delivered,
    };
  }

  async create(call: OperationCall<'createTaskPushNotificationConfig'>): Promise<TaskPushNotificationConfig> {
    const { taskId } = call.request;
    const { count } = await this.ownership.load(taskId, call);
    const webhook = await this.prepare(call.request, taskId, count, call);
    await this.tasks.store.putWebhook(taskId, webhook);
    this.tasks.watchForWebhook({ taskId, id: webhook.id }, call.incoming?.waitUntil);
    return webhook.config;
  }

  async get(call: OperationCall<'getTaskPushNotificationConfig'>): Promise<TaskPushNotificationConfig> {
    const config = (await this.#configsOf(call.request.taskId, call)).find(({ id }) => id === call.request.id);
    if (!config) throw webhookNotFound();
    return config;
  }

  async list(call: OperationCall<'listTaskPushNotificationConfigs'>): Promise<ListPushConfigsResponse> {
    const { taskId, pageToken, pageSize } = call.request;
    const configs = await this.#configsOf(taskId, call);
    if (!/^\d{0,3}$/.test(pageToken ?? '')) throw invalidField('pageToken', 'is not one that this server gave');
    const start = Number(pageToken ?? 0);
    const end = start + (pageSize || configs.length);
    return end < configs.length
      ? { configs: configs.slice(start, end), nextPageToken: String(end) }
      : { configs: configs.slice(start) };
  }

  async delete(call: OperationCall<'deleteTaskPushNotificationConfig'>): Promise<void> {
    const { taskId, id } = call.request;
    await this.ownership.load(taskId, call);
    await this.tasks.store.deleteWebhook({ taskId, id: toStoreKey(id) });
  }

  async #configsOf(taskId: string, call: OperationCall): Promise<TaskPushNotificationConfig[]> {
    await this.ownership.load(taskId, call);
    return (await this.tasks.store.webhooks(taskId)).map(({ config }) => config);
  }
}
