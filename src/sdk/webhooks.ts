import { setTimeout as delay } from 'node:timers/promises';
import type { Fields } from '../model/json.js';
import type { Logger } from '../model/log.js';
import type { TaskPushNotificationConfig } from '../model/requests.js';
import type { StreamResponse } from '../model/task.js';
import { isWorthRetrying, type WebhookSender } from '../server/webhooks/sender.js';
import { requireVersion } from '../wire/versions.js';
import { fromObject, unwrapped } from './objects.js';

// The SDK's store has no field for the version that a webhook was registered in, so that leads its token.

export function tagged(config: TaskPushNotificationConfig, version: string): TaskPushNotificationConfig {
  return { ...config, token: `${version} ${config.token ?? ''}` };
}

export function untagged({ token: tag = '', ...config }: TaskPushNotificationConfig): {
  config: TaskPushNotificationConfig;
  version: string;
} {
  const [, version = '', token] = /^(\S*) (.*)$/.exec(tag) ?? [];
  return { config: token ? { ...config, token } : config, version };
}

interface Loads {
  load(taskId: string, context: unknown): Promise<unknown>;
}

const RETRIES_MS = [250, 1000, 4000];

/** A push sender for either major that posts to each webhook in its own dialect, in order. */
export class DialectSender {
  readonly #queues = new Map<string, Promise<void>>();

  constructor(
    private readonly configs: Loads,
    private readonly tasks: Loads,
    private readonly sender: WebhookSender,
    private readonly log: Logger,
  ) {}

  /** 0.3 gives the task, and 1.x the event. */
  async send(published: object, context: unknown): Promise<void> {
    const [{ id, taskId = id } = {}] = (
      'payload' in published ? Object.values(unwrapped(published) as Fields) : [published]
    ) as { id?: string; taskId?: string }[];
    const configs = ((taskId && (await this.configs.load(taskId, context))) || []) as unknown[];
    if (!taskId || configs.length === 0) return;
    const event = fromObject('event', published);
    for (const stored of configs) {
      const { config, version } = untagged(fromObject('pushConfig', stored));
      const key = `${taskId} ${config.id}`;
      const queue = (this.#queues.get(key) ?? Promise.resolve())
        .then(() => this.#post(config, version, event, () => this.tasks.load(taskId, context)))
        .catch(() => this.log.warn({ taskId }, 'a webhook did not take a notification, which is dropped'))
        .finally(() => this.#queues.get(key) === queue && this.#queues.delete(key));
      this.#queues.set(key, queue);
    }
  }

  async #post(
    config: TaskPushNotificationConfig,
    version: string,
    event: StreamResponse,
    loadTask: () => Promise<unknown>,
  ): Promise<void> {
    const { webhookGetsTask, jsonRpc } = requireVersion(version);
    const body = jsonRpc.codec.writers.event(
      webhookGetsTask && !event.task ? { task: fromObject('task', await loadTask()) } : event,
      {},
    );
    let delivery = await this.sender.post(config, body);
    for (const ms of RETRIES_MS) {
      if (isWorthRetrying(delivery))
        delivery = await delay(ms, undefined, { ref: false }).then(() => this.sender.post(config, body));
    }
    if (!delivery.ok) throw new Error('Not delivered');
  }
}
