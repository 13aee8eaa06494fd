import { invalidField, webhookNotFound } from '../../model/errors.js';
import type {
  ListPushConfigsRequest,
  ListPushConfigsResponse,
  PushConfigRequest,
  TaskPushNotificationConfig,
} from '../../model/requests.js';
import type { CallContext } from '../../model/service.js';
import type { WebhookSender } from '../../server/webhooks/sender.js';
import { VERSIONS } from '../../wire/versions.js';
import type { HostedCard } from '../card.js';
import type { Ownership } from '../ownership.js';
import { keyOf, type TaskRecord } from '../records.js';
import type { Webhook } from '../stores/store.js';
import type { Tasks } from '../tasks.js';

const MAX_WEBHOOKS = 32;
const MAX_ID_CHARS = 256;

/** The operations on a task's webhooks. */
export class WebhookRegistry {
  constructor(
    private readonly card: HostedCard,
    private readonly tasks: Tasks,
    private readonly ownership: Ownership,
    private readonly sender: WebhookSender,
  ) {}

  async check(config: TaskPushNotificationConfig, path: string): Promise<void> {
    this.card.require('createTaskPushNotificationConfig');
    if ((config.id?.length ?? 0) > MAX_ID_CHARS)
      throw invalidField(`${path}id`, `must be at most ${MAX_ID_CHARS} characters`);
    await this.sender.check(config, path);
  }

  /** A webhook for the events after number `delivered`. */
  async prepare(
    given: TaskPushNotificationConfig,
    taskId: string,
    delivered: number,
    context: CallContext,
  ): Promise<Webhook> {
    // Clients repeat an inline config with each message. With a new id each time, it would get each event twice.
    const earlier = delivered === 0 ? [] : await this.tasks.store.webhooks(taskId);
    const id =
      given.id ??
      earlier.find(({ config }) => config.url === given.url)?.config.id ??
      (earlier.length === 0 ? taskId : crypto.randomUUID());
    if (earlier.length >= MAX_WEBHOOKS && !earlier.some(({ config }) => config.id === id))
      throw invalidField('taskId', `already has ${MAX_WEBHOOKS} webhooks, which is the limit`);
    return {
      id: keyOf(id),
      config: { ...given, id, taskId },
      version: context.incoming?.version ?? VERSIONS[0].id,
      delivered,
    };
  }

  async create(
    config: TaskPushNotificationConfig & { taskId: string },
    context: CallContext,
  ): Promise<TaskPushNotificationConfig> {
    const { task, count } = await this.#taskOf(config, context);
    await this.check(config, '');
    const webhook = await this.prepare(config, task.id, count, context);
    await this.tasks.store.putWebhook(task.id, webhook);
    this.tasks.watchForWebhooks(task.id);
    return webhook.config;
  }

  async get(request: PushConfigRequest, context: CallContext): Promise<TaskPushNotificationConfig> {
    const { configs } = await this.list({ tenant: request.tenant, taskId: request.taskId }, context);
    const config = configs.find(({ id }) => id === request.id);
    if (!config) throw webhookNotFound();
    return config;
  }

  async list(request: ListPushConfigsRequest, context: CallContext): Promise<ListPushConfigsResponse> {
    const { task } = await this.#taskOf(request, context);
    const configs = (await this.tasks.store.webhooks(task.id)).map(({ config }) => config);
    if (!/^\d{0,3}$/.test(request.pageToken ?? '')) throw invalidField('pageToken', 'is not one that this server gave');
    const start = Number(request.pageToken ?? 0);
    const end = start + (request.pageSize || configs.length);
    return end < configs.length
      ? { configs: configs.slice(start, end), nextPageToken: String(end) }
      : { configs: configs.slice(start) };
  }

  async delete(request: PushConfigRequest & { id: string }, context: CallContext): Promise<void> {
    const { task } = await this.#taskOf(request, context);
    await this.tasks.store.deleteWebhook({ taskId: task.id, id: keyOf(request.id) });
  }

  #taskOf(request: PushConfigRequest, context: CallContext): Promise<TaskRecord> {
    this.card.require('getTaskPushNotificationConfig');
    return this.ownership.load(request.taskId, this.ownership.scopeOf(request, context));
  }
}
